"""Finds a repository, and reads what git has stored."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from specflow_ls.workspace.git.command import GitError, GitMissing, Output, failure, fields, git, joined, said

GITLINK = "160000"

# What git keeps in its folder while an operation waits for the user.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer/todo": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class Difference(NamedTuple):
    """`path` is from the top of the repository."""

    path: str
    before: str | None
    after: str | None
    old_path: str | None
    old_mode: str
    new_mode: str


@dataclass(frozen=True)
class Repository:
    """One working tree. With `snapshots`, an object folder, git also reads from there, and writes only there."""

    top: Path
    prefix: str  # the workspace's folder, from the top
    common: Path  # the git folder that holds the objects and branches
    hash_name: str
    snapshots: Path | None = None

    def git(
        self, *arguments: str | Path, input: bytes = b"", env: Mapping[str, str] = {}, codes: Iterable[int] = (0,)
    ) -> Output:
        if self.snapshots:
            own = _quoted(str(self.common / "objects"))
            env = {"GIT_OBJECT_DIRECTORY": str(self.snapshots), "GIT_ALTERNATE_OBJECT_DIRECTORIES": own, **env}
        return git(self.top, *arguments, input=input, env=env, codes=codes)

    def relative(self, path: str) -> str:
        """From the workspace, and fit to store."""
        return storable(Path(os.path.relpath(f"/{path}", f"/{self.prefix}")).as_posix())

    def differences(self, before: str, after: str, *, renames: bool = True) -> list[Difference]:
        if before == after:
            return []
        options = ("-r", "-z", "--ignore-submodules=none", "-M" if renames else "--no-renames")
        parts = iter(fields(self.git("diff-tree", *options, before, after)))
        found = []
        for line in parts:
            old_mode, new_mode, old, new, status = line.removeprefix(":").split()
            old_path = next(parts) if status.startswith("R") else None
            blobs = (old if old.strip("0") else None, new if new.strip("0") else None)
            found.append(Difference(next(parts), *blobs, old_path, old_mode, new_mode))
        return found

    def patch(self, before: str, after: str, without: Iterable[str] = ()) -> str:
        """The plumbing command, which no `diff.*` setting bends."""
        options = ("-r", "-p", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "-M", "-U3")
        others = (f":(exclude,literal){path}" for path in without)
        return self.git("diff-tree", *options, before, after, "--", *others).stdout.decode(errors="replace")

    def blob(self, oid: str) -> bytes:
        return self.git("cat-file", "blob", oid).stdout

    def ignores(self, path: Path) -> bool:
        return git(self.top, "check-ignore", "-q", "--", path, codes=(0, 1, 128)).returncode == 0

    def ignored_among(self, paths: list[str]) -> list[str]:
        """The list ends early at a path that git cannot judge, such as one beyond a link."""
        asked = joined(f"./{path}" for path in paths)  # so that a colon is no magic
        found = git(self.top, "check-ignore", "-z", "--stdin", input=asked, codes=(0, 1, 128))
        return [path.removeprefix("./") for path in fields(found)]

    def keeps_modes(self) -> bool:
        return said(git(self.top, "config", "--type=bool", "--default=true", "core.fileMode")) == "true"

    def is_sparse(self) -> bool:
        return said(git(self.top, "config", "--type=bool", "--default=false", "core.sparseCheckout")) == "true"

    def git_folder(self) -> Path:
        """This tree's own, with its HEAD and its index."""
        return Path(said(git(self.top, "rev-parse", "--absolute-git-dir")))

    def unfinished_operation(self) -> str | None:
        """The git command whose `--abort` or `reset` would take uncommitted work with it."""
        folder = self.git_folder()
        return next((name for marker, name in _OPERATIONS.items() if (folder / marker).exists()), None)


def find_repository(root: Path) -> Repository | None:
    """None without git or a repository, or if that ignores the workspace. Any other fault of git's is raised."""
    asked = ("--show-toplevel", "--show-prefix", "--path-format=absolute", "--git-common-dir", "--show-object-format")
    try:
        result = git(root, "rev-parse", *asked, codes=(0, 128))
    except GitMissing:
        return None
    if result.returncode:
        if b"not a git repository (or any" not in result.stderr:
            raise failure(result)
        if damaged := _damaged_git_folder(root, result):
            raise GitError(f"Git does not take {damaged} for a repository. Repair it, or move it away.")
        return None
    if len(lines := said(result).split("\n")) != 4:
        raise GitError(f"Git is older than 2.31, or the path of {root} has a line break.")
    top, prefix, common, hash_name = lines
    if prefix and git(Path(top), "check-ignore", "-q", "--", f"./{prefix}", codes=(0, 1)).returncode == 0:
        return None
    return Repository(Path(top), prefix, Path(common), hash_name)


def _damaged_git_folder(root: Path, result: Output) -> Path | None:
    """Git has the same words for a repository that has lost its HEAD as for none."""
    is_bounded = b"mount point" in result.stderr or os.environ.get("GIT_CEILING_DIRECTORIES")
    folders = (folder / ".git" for folder in (root, *(() if is_bounded else root.parents)))
    return next((folder for folder in folders if os.path.isdir(folder / "objects")), None)


def storable(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8, and JSON cannot."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
