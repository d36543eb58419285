"""A session's worktree: a byte-for-byte copy of the main tree, made whole or not at all, and removed file by file."""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from specflow_ls.workspace.git import git_folders
from specflow_ls.workspace.git.checkouts import note_restoring, reconnect
from specflow_ls.workspace.git.command import GitError, fields, git, joined, said
from specflow_ls.workspace.git.contents import EXECUTABLE, Disk, holds, is_unreadable, placeholders, real_files
from specflow_ls.workspace.git.ignored import forget_beginning, walk
from specflow_ls.workspace.git.repository import GITLINK, Repository
from specflow_ls.workspace.git.store import Entry, Files, Store
from specflow_ls.workspace.git.writer import remove_tree


@dataclass(frozen=True)
class Worktree:
    main: Repository
    store: Store
    path: Path

    @property
    def name(self) -> str:
        """Unique in the store, which runs that continue one another share."""
        return self.path.name

    @property
    def repository(self) -> Repository:
        self.connect()
        if not (self.path / ".git").exists():  # or git would take the folder for a part of the tree around it
            raise GitError(f"{self.path} is no longer a working tree of git.")
        common = said(git(self.path, "rev-parse", "--path-format=absolute", "--git-common-dir"))
        return replace(self.main, top=self.path, common=Path(common))

    @property
    def kept(self) -> Path:
        return self.store.kept / self.name

    def connect(self) -> None:
        """The link to its git folder is an absolute path, and the project may have moved."""
        if self._git_folder.exists():
            git_folders.connect(self.store, self.name, self.path)
        elif (self.path / ".git").is_file():  # a linked worktree, as the first release made them
            reconnect(self.main, self.path)

    def make(self, view: str, head: str | None) -> str:
        """From the main tree, whose view that is. Gives the commit that it begins on."""
        if self.store.note("setup", self.name).exists():
            self.remove(view)  # a journal that was cut short no longer knows it, but an agent may have been in it
        self.discard()
        forget_beginning(self.store, self.name)
        files, stand_ins = self.store.files(view), placeholders(self.store)
        staging, disk, keeps_modes = self._begin(), Disk(self.main.top), self.main.keeps_modes()
        absent = [path for path, entry in files.items() if not copy_entry(disk, path, entry, staging, keeps_modes)]
        stored = {path: entry for path, entry in files.items() if entry.oid not in stand_ins}
        tree = view if len(stored) == len(files) else self.store.tree(stored)
        commit = self._commit(tree, head)
        git_folders.create(self.main, self.store, self.name, commit, hidden=files.keys() - stored)
        self._index(staging, commit, [path for path in absent if path in stored])
        # A file that was saved after the view belongs in the commit too, or the agent's `git reset` would undo it.
        git(staging, "-c", "core.sparseCheckout=false", "add", "--update")
        if (copied := said(git(staging, "write-tree"))) != tree:
            self.store.keep(replace(self.main, top=staging, common=self._git_folder), copied, view)
            git(staging, "update-ref", "HEAD", commit := self._commit(copied, head))
        if commit != head:
            git_folders.forbid_pushes(self.store, self.name)
        staging.rename(self.path)
        return commit

    def restore(self, commit: str, exact: str) -> None:
        """Brings back one that is gone."""
        files, stand_ins, staging = self.store.files(exact), placeholders(self.store), self._begin()
        with self.store.scratch() as scratch:
            env = {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_WORK_TREE": str(staging)}
            self.store.git("read-tree", exact, env=env)
            stored = joined(path for path, entry in files.items() if entry.oid not in stand_ins)
            self.store.git("checkout-index", "-z", "--stdin", input=stored, env=env)
        lost, disk = [], Disk(self.main.top)
        for path, entry in files.items():
            if entry.oid in stand_ins:  # the main tree's takes its place, or a merge would see a deletion
                copy_entry(disk, path, entry, staging, keeps_modes=False)
                lost += [path] * (not holds(self.store, staging / path, entry))
        for path in self._note("private"):
            with suppress(FileNotFoundError):
                (staging / path).chmod((staging / path).stat().st_mode & 0o700)
        if not self._git_folder.exists():
            self._forget_link()
            git_folders.create(self.main, self.store, self.name, commit, hidden=())
            git_folders.forbid_pushes(self.store, self.name)
            self._index(staging, commit, [])
        git_folders.connect(self.store, self.name, staging)
        note_restoring(self.store, self.name, lost)
        staging.rename(self.path)

    def is_on_top_of(self, commit: str) -> bool:
        return git(self.path, "merge-base", "--is-ancestor", commit, "HEAD", codes=(0, 1, 128)).returncode == 0

    def note_setup(self, exact: str) -> None:
        """What is on disk now and in no snapshot was made by `setup`, and can be made again."""
        stamps = {path: _stamp(self.path / path) for path in self._beside(self.store.files(exact))}
        self._set_note("setup", stamps)

    def note_private(self, origin: str, now: str) -> None:
        """A tree has no room for permissions, and a key must not come back readable."""
        changes, disk = self.store.attach(self.main).differences(origin, now, renames=False), Disk(self.path)
        statuses = (
            (one.path, disk.file_status(one.path)) for one in changes if not is_unreadable(self.store, one.after)
        )
        self._set_note("private", {path: [] for path, status in statuses if status and not status.st_mode & 0o077})

    def leftovers(self, exact: str) -> list[str]:
        """The files that are neither in the snapshot nor disposable. A folder that cannot be read ends in a slash."""
        by_setup = self._note("setup")
        others = self._beside(self.store.files(exact))
        return sorted(path for path in others if path.endswith("/") or by_setup.get(path) != _stamp(self.path / path))

    def remove(self, merged: str) -> None:
        """`merged` is the exact tree that the main tree has. Every other file is kept, unless it is disposable."""
        self._remove_doomed(merged)
        if self.path.exists():
            tracked = self._in_submodules(self.store.files(merged))
            self._set_note("submodules", {path: _stamp(self.path / path) for path in tracked})
            self.path.rename(self._doomed)
            self._remove_doomed(merged)
        self._forget_link()

    def discard(self) -> None:
        """Keeps nothing. It is for one that no agent has been in, or at a person's word."""
        for path in (self._staging, self._doomed, self.path):
            if path.exists():
                remove_tree(path, lambda _: True, self.kept)
                self._forget_link()

    @property
    def _git_folder(self) -> Path:
        return git_folders.git_folder_of(self.store, self.name)

    @property
    def _staging(self) -> Path:
        return self.path.with_name(f"{self.path.name}..new")

    @property
    def _doomed(self) -> Path:
        """It is renamed first, so that a kill leaves no half of a worktree where a whole one is looked for."""
        return self.path.with_name(f"{self.path.name}.old")

    def _forget_link(self) -> None:
        """Git has an entry for a worktree of the first release."""
        if not self._git_folder.exists():
            git(self.main.top, "worktree", "remove", "--force", "--force", self.path, codes=(0, 128))

    def _begin(self) -> Path:
        if self._staging.exists():
            remove_tree(self._staging, lambda _: True, self.kept)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.parents[2].chmod(0o700)
        (self.path.parent / ".gitignore").write_text("*\n")  # a home folder may be a repository
        self._staging.mkdir(mode=0o700)
        return self._staging

    def _commit(self, tree: str, head: str | None) -> str:
        if head:
            self.store.keep(self.main, head)
            if said(self.store.git("rev-parse", f"{head}^{{tree}}")) == tree:
                return head
        return self.store.commit(tree, *filter(None, [head]))

    def _index(self, staging: Path, commit: str, absent: list[str]) -> None:
        git_folders.connect(self.store, self.name, staging)
        git(staging, "-c", "core.sparseCheckout=false", "read-tree", "--reset", commit)
        if absent:
            git(staging, "update-index", "--skip-worktree", "-z", "--stdin", input=joined(absent))

    def _remove_doomed(self, merged: str) -> None:
        if self._doomed.exists():
            top, files, by_setup = self._doomed, self.store.files(merged), self._note("setup")
            in_submodules = self._note("submodules")

            def may_go(path: str) -> bool:
                if path in files:
                    return holds(self.store, top / path, files[path])
                return path == ".git" or _stamp(top / path) in (by_setup.get(path), in_submodules.get(path))

            remove_tree(top, may_go, self.kept)

    def _beside(self, files: Files) -> Iterator[str]:
        """What is on disk and not among `files`, leaving out disposable folders and what a submodule tracks."""
        known = {".git", *files, *self._in_submodules(files)}
        for path in walk(self.path):
            if path not in known and not (path.endswith("/") and os.access(self.path / path, os.R_OK | os.X_OK)):
                yield path

    def _in_submodules(self, files: Files) -> Iterator[str]:
        """Their history is in the worktree's git folder, and a snapshot tells whether these files differ from it."""
        for path in (path for path, entry in files.items() if entry.mode == GITLINK):
            if (self.path / path / ".git").is_file():
                entries = fields(git(self.path / path, "ls-files", "-v", "-z", codes=(0, 128)))
                yield from (f"{path}/{entry[2:]}" for entry in ("H .git", *entries) if entry.startswith("H "))

    def _note(self, kind: str) -> dict[str, list[int]]:
        note = self.store.note(kind, self.name)
        return json.loads(note.read_bytes()) if note.exists() else {}

    def _set_note(self, kind: str, value: dict[str, list[int]]) -> None:
        self.store.write(self.store.note(kind, self.name), json.dumps(value).encode())


def exact_from_view(main: Repository, store: Store, view: str) -> str:
    """Migrates a snapshot of the first release, whose worktrees held what git checks out."""
    if not (note := store.note("exact", view)).exists():
        seen = store.files(view)
        with store.scratch() as scratch:
            env = {"GIT_INDEX_FILE": str(scratch / "index")}
            store.attach(main).git("-c", "core.sparseCheckout=false", "read-tree", view, env=env)
            store.attach(main).git("checkout-index", "--all", f"--prefix={scratch.as_posix()}/files/", env=env)
            files = real_files(store, scratch / "files", seen, seen)
        store.write(note, store.tree(files | {path: one for path, one in seen.items() if one.mode == GITLINK}).encode())
    return note.read_text()


def copy_entry(disk: Disk, path: str, entry: Entry, folder: Path, keeps_modes: bool) -> bool:
    """False if the main tree has no such file to read."""
    source, target = disk.top / path, folder / path
    with suppress(FileNotFoundError, PermissionError):
        if status := disk.status(path) if entry.mode == GITLINK else disk.file_status(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry.mode == GITLINK:
                target.mkdir()
            elif stat.S_ISLNK(status.st_mode):
                target.symlink_to(os.readlink(source))
            else:
                shutil.copyfile(source, target)
                mode = stat.S_IMODE(status.st_mode) & 0o777 | 0o600
                if not keeps_modes:
                    mode = mode & 0o666 | ((mode & 0o444) >> 2 if entry.mode == EXECUTABLE else 0)
                target.chmod(mode)
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            return True
    return False


def _stamp(file: Path) -> list[int]:
    with suppress(OSError):
        status = os.lstat(file)
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []
