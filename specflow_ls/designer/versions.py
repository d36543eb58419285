"""A project's own git history. Nothing that the project names is run: no hook, monitor or filter."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from itertools import pairwise

from specflow_ls.designer.masking import known_secrets
from specflow_ls.designer.projects import DesignProject
from specflow_ls.refusal import Refusal
from specflow_ls.text import listed, one_line, quoted
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.git.command import IDENTITY, fields, git, said
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import replace_file

_ORIGINALS_SUBJECT = re.compile(r"version: \d{4}-\S+(?: \[(.*)\])?")
_EARLIER_SUBJECT = re.compile("Unsaved work, kept (before .*)")  # of an automatic version, in an earlier release
_AUTOMATIC = "Saved-automatically"  # a trailer, which has the occasion
_MOST_VERSIONS, _MOST_FILES = 500, 20
_NEVER_SAVED = ("node_modules/", ".env", ".env.local", ".env.*.local", ".npmrc")  # packages, and the homes of keys


@dataclass(frozen=True)
class Version:
    id: str
    parents: list[str]
    at: int
    note: str
    branches: list[str]
    is_current: bool
    occasion: str  # on which it was saved automatically, if it was
    files: list[str]  # the first of those that it changes
    file_count: int


class History:
    def __init__(self, project: DesignProject) -> None:
        self._workspace, self._top = project.workspace, project.folder
        self._store = project.folder / ".git"
        left_out = [*_NEVER_SAVED, *["/dist/"] * project.is_react]
        self._unwanted = ["--exclude-standard", *(f"--exclude={name}" for name in left_out)]
        # Files that another version ignored, and this one does not. Saved here, they would go on the way back.
        self._still_ignored = self._store / "specflow-ignored"
        self._told = self._store / "specflow-told"  # how many of HEAD's moves the conversations know of
        if os.path.lexists(self._store) and (self._store.is_symlink() or not self._store.is_dir()):
            raise Refusal("The project's .git is no folder, so its history would lie outside it.")

    def begin(self) -> None:
        if not self._store.exists():
            git(self._top, "init", "--quiet", "--initial-branch=main", "--template=")
            self.mark_told()

    def versions(self) -> list[Version]:
        """The newest first."""
        if not (found := self._read("--branches", f"--max-count={_MOST_VERSIONS}")):
            return []
        files, names = {version.id: list[str]() for version in found}, list[str]()
        listing = ("diff-tree", "--stdin", "--root", "-r", "-z", "--name-only", "--no-renames")
        for entry in fields(self._git(*listing, input="".join(f"{commit}\n" for commit in files).encode())):
            if entry in files:
                names = files[entry]
            else:
                names.append(one_line(entry))
        return [replace(one, files=files[one.id][:_MOST_FILES], file_count=len(files[one.id])) for one in found]

    def current(self) -> Version | None:
        """Without its files."""
        return next(iter(self._read("--max-count=1")), None)

    def arrived_at(self) -> float:
        """When the current version was saved, or gone to."""
        return max(path.stat().st_mtime for name in ("HEAD", "logs/HEAD") if (path := self._store / name).exists())

    def named(self, version_id: str) -> Version:
        if (found := next((version for version in self.versions() if version.id == version_id), None)) is None:
            raise Refusal(f"The project has no version {quoted(version_id)}.")
        return found

    def unsaved(self) -> list[str]:
        """The files that a save would take. It changes nothing, and takes no lock."""
        if not self._store.exists():
            return sorted(path.name for path in self._top.iterdir() if not path.name.startswith("."))
        status = ("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
        changed = [entry[3:] for entry in fields(self._git("--no-optional-locks", *status))]
        new = map(os.fsdecode, self._untracked())
        return sorted(
            {*changed, *(name for name in new if not name.endswith("/") or os.listdir(self._top / name) != [".git"])}
        )

    def save(self, note: str, *, occasion: str = "", even_unchanged: bool = False) -> bool:
        """False if nothing has changed. With `even_unchanged`, a new note counts as a change."""
        self.begin()
        added = b"".join(name + b"\0" for name in self._new_files())
        self._git("add", "--update")
        self._git("update-index", "--add", "--replace", "-z", "--stdin", input=added)
        note = one_line(known_secrets(self._workspace).mask(note), 500) or "A version"
        differs = self._git("diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv", codes=(0, 1)).returncode
        if not differs and not (even_unchanged and (current := self.current()) and current.note != note):
            return False
        if self._git("symbolic-ref", "--quiet", "HEAD", codes=(0, 1)).returncode:  # or going elsewhere would lose it
            self._git("checkout", "--quiet", "-b", free_name("kept", self._tips()))
        identity = IDENTITY if self._git("var", "GIT_COMMITTER_IDENT", codes=(0, 128)).returncode else {}
        message = f"{note}\n\n{_AUTOMATIC}: {occasion}\n" if occasion else note
        committing = ("commit", "--quiet", "--no-verify", "--allow-empty", "--cleanup=verbatim", "--file=-")
        self._git(*committing, input=message.encode(), env=identity)
        return True

    def left_untold(self) -> str | None:
        """The version that git was used to leave since `mark_told`. A commit leaves none, for it changes no file."""
        if not self._told.exists() or not (told := read_bytes(self._told)).isdigit():
            return None
        steps = pairwise(self._moves()[max(int(told) - 1, 0) :])
        return next((was for (was, _), (now, how) in steps if was != now and not how.startswith("commit")), None)

    def mark_told(self) -> None:
        if self._store.exists():
            replace_file(self._top, self._told, str(len(self._moves())).encode())

    def changes_to(self, version_id: str, start: str = "HEAD") -> dict[str, str]:
        """What going there does to each file: A, D or M."""
        entries = fields(self._git("diff-tree", "-r", "-z", "--name-status", "--no-renames", start, version_id))
        return {name: how.replace("T", "M") for how, name in zip(entries[::2], entries[1::2], strict=True)}

    def go_to(self, version_id: str) -> None:
        """Save first. An older version gets a branch of its own, so that all after it stays."""
        tips = self._tips()
        branch = next((name for name, tip in tips.items() if tip == version_id and not name.startswith("-")), None)
        target = [branch] if branch else ["-b", free_name(f"from-{version_id[:7]}", tips), version_id]
        self._check_nothing_is_overwritten(version_id)
        self._git("checkout", "--quiet", "--no-overwrite-ignore", *target, "--")
        replace_file(self._top, self._still_ignored, b"\0".join(self._unignored()))  # all else was saved a moment ago

    def _read(self, *which: str) -> list[Version]:
        if not self._store.exists():
            return []
        head, tips, found = self._head(), self._tips(), []
        if not head and "--branches" not in which:
            return []
        shape = f"--format=%H%x00%P%x00%ct%x00%(trailers:key={_AUTOMATIC},valueonly,unfold,separator=%x20)%x00%s"
        listing = self._git("rev-list", *which, *filter(None, [head]), "--date-order", "--no-commit-header", shape)
        for line in listing.stdout.decode(errors="replace").split("\n")[:-1]:
            commit, parents, at, occasion, subject = line.split("\0", 4)
            note = (theirs[1] or "") if (theirs := _ORIGINALS_SUBJECT.fullmatch(subject)) else subject
            if earlier := _EARLIER_SUBJECT.fullmatch(subject):
                note, occasion = "Unsaved work", earlier[1]
            names = [name for name, tip in tips.items() if tip == commit]
            note, occasion = one_line(note, 500), one_line(occasion)
            found.append(Version(commit, parents.split(), int(at), note, names, commit == head, occasion, [], 0))
        return found

    def _check_nothing_is_overwritten(self, version_id: str) -> None:
        coming = [name for name, how in self.changes_to(version_id).items() if how == "A"]
        if in_the_way := [name for name in coming if (self._top / name).is_file()]:
            raise Refusal(
                f"That version would overwrite {listed(in_the_way)}, which is ignored here, and so is in no version "
                "as it is now. Move it away first."
            )

    def _unignored(self) -> list[bytes]:
        return self._git("ls-files", "-z", "--others", *self._unwanted).stdout.split(b"\0")[:-1]

    def _untracked(self) -> list[bytes]:
        left_out = {*read_bytes(self._still_ignored).split(b"\0")} if self._still_ignored.exists() else set()
        return [name for name in self._unignored() if name not in left_out]

    def _new_files(self) -> list[bytes]:
        """Git looks into a nested repository once the index has a file in it. `add --update` drops that stand-in."""
        while True:
            names = self._untracked()
            if not (nested := [name for name in names if name.endswith(b"/")]):
                return names
            empty = self._git("hash-object", "-w", "--stdin").stdout.strip()
            entries = b"".join(b"100644 %b\t%b.specflow-stand-in\0" % (empty, name) for name in nested)
            self._git("update-index", "--add", "--replace", "-z", "--index-info", input=entries)
            if self._untracked() == names:
                raise Refusal(f"Git cannot save the folder {quoted(os.fsdecode(nested[0]))}.")

    def _moves(self) -> list[tuple[str, str]]:
        """HEAD's log, the oldest first: where it went, and how."""
        listing = self._git("log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %gs", codes=(0, 128))
        return [entry.partition(" ")[::2] for entry in reversed(fields(listing))]

    def _head(self) -> str:
        return said(self._git("rev-parse", "--verify", "--quiet", "HEAD", codes=(0, 1)))

    def _tips(self) -> dict[str, str]:
        lines = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/").stdout
        return dict(line.split(" ") for line in lines.decode(errors="replace").split("\n") if line)

    def _git(
        self, *arguments: str, input: bytes = b"", env: dict[str, str] | None = None, codes: tuple[int, ...] = (0,)
    ) -> subprocess.CompletedProcess[bytes]:
        # Named outright, or git would turn to the repository around the project.
        place = (f"--git-dir={self._store}", f"--work-tree={self._top}")
        filters = said(
            git(self._top, *place, "config", "--name-only", "--get-regexp", r"^filter\.", codes=(0, 1))
        ).split("\n")
        settings = {"gc.auto": "0", "maintenance.auto": "false", "core.autocrlf": "false"} | dict.fromkeys(
            filter(None, filters), ""
        )
        given = {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
        for number, (key, value) in enumerate(settings.items()):
            given |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return git(self._top, *place, *arguments, input=input, env=given | (env or {}), codes=codes)
