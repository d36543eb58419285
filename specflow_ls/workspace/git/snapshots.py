"""A working tree as git would commit it, taken through a copy of its index.

Git only says which paths to look at. What each one is, and whether it can be read, is asked of the disk, so that
nothing is passed over in silence. Filters apply here, so a snapshot is for comparing, never for replacing a file.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from specflow_ls.workspace.git.answers import Answers, answers_about
from specflow_ls.workspace.git.command import DiskFull, GitError, Output, fields, git, joined, said
from specflow_ls.workspace.git.contents import LARGE_BYTES, Disk, entry_of, placeholder_for, real_files, unreadable
from specflow_ls.workspace.git.ignored import (
    Beginning,
    ignored_now,
    is_in_disposable_folder,
    read_beginning,
    record_beginning,
    walk,
)
from specflow_ls.workspace.git.repository import GITLINK, Repository
from specflow_ls.workspace.git.store import Entry, Files, Store, index_info, temporary_store
from specflow_ls.workspace.git.versions import first_index

_TRIES = 4  # a file may vanish or change while git reads it
_MOST_UNSORTED = 1000
_NOT_SPARSE = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false")
_DENIED = re.compile(r"(?m)^(?:warning: could not open directory '(.*)/'|(?!warning: )(.*)): Permission denied$")
# Specflow's own local files stay out, whatever has become of the rules that ignore them.
_OWN = [f"--exclude=**/.aflow/.specflow/{name}" for name in ("agent-servers.local.json", "agentflow/run*/")]


@dataclass(frozen=True)
class View:
    tree: str
    head: str  # the commit and the branch. It is empty before the first commit
    unreadable: list[str]
    withheld: list[str]  # ignored at the start, and now staged or no longer ignored
    nested: dict[str, str]  # a digest of what git cannot store of a submodule or nested repository
    dirty: frozenset[str]  # the files that git had to read, since its index did not vouch for them


def take_view(
    repository: Repository,
    store: Store,
    name: str,
    base: str | None = None,
    wanted: Collection[str] = (),
    worked: tuple[float, float] | None = None,
) -> View:
    """All that git tracks or does not ignore, and what is left of `base` and `wanted`.

    `name` is the tree's in the store. Its first view fixes which ignored files stay out for good. So do those that a
    person has put there since: `worked` says between which times nodes have, and is given after a pause.
    """
    beginning = read_beginning(store, name)
    if base is None or not store.can_read(repository, base):  # in a new git folder, only a diff or an audit fails
        base = beginning.tree if beginning else None
    view, included = _look(repository, store, base, beginning, wanted, keeps_index=not (name or beginning))
    store.keep(repository, view.tree, *filter(None, [base]))
    if beginning is None or worked:
        ignored = ignored_now(repository.top, worked if beginning else None) - included
        first = beginning or Beginning(view.tree, frozenset())
        record_beginning(store, name, Beginning(first.tree, first.ignored | ignored))
    return view


def exact_tree(repository: Repository, store: Store, view: View) -> str:
    """The real bytes of the view's files. It lacks those outside a sparse checkout."""
    seen = store.files(view.tree)
    files = real_files(store, repository.top, (path for path, entry in seen.items() if entry.mode != GITLINK), seen)
    files |= {path: entry for path, entry in seen.items() if entry.mode == GITLINK}
    files |= {path: Entry(GITLINK, digest) for path, digest in view.nested.items()}
    return view.tree if files == seen else store.tree(files)


def uncommitted(repository: Repository) -> list[str]:
    with temporary_store(repository) as store:
        view, _ = _look(repository, store, None, None, ())
        return [change.path for change in store.attach(repository).differences("HEAD", view.tree, renames=False)]


def _look(
    repository: Repository,
    store: Store,
    base: str | None,
    beginning: Beginning | None,
    wanted: Collection[str],
    *,
    keeps_index: bool = False,
) -> tuple[View, set[str]]:
    for tries_left in reversed(range(_TRIES)):
        try:
            with store.scratch() as scratch:
                answers = answers_about(repository.top, store.path) if beginning else Answers()
                scan = _Scan(store.attach(repository), store, scratch / "index", beginning, answers)
                view = scan.run(base, wanted)
                if keeps_index:
                    scan.keep_index(first_index(store))
                return view, scan.untracked
        except GitError as error:
            if not tries_left or isinstance(error, DiskFull):
                raise
    raise AssertionError("the last try returns or raises")


class _Scan:
    def __init__(
        self, repository: Repository, store: Store, index: Path, beginning: Beginning | None, answers: Answers
    ) -> None:
        self.untracked = set[str]()
        self._repository = repository
        self._store = store
        self._index = index
        self._digest = b""  # of the index as it was copied
        self._beginning = beginning
        self._answers = answers
        self._disk = Disk(repository.top)
        self._unreadable = set[str]()
        self._nested: dict[str, str] = {}
        self._gone = set[str]()
        self._given = Files()  # entries that are not git's to make
        self._to_add = set[str]()
        self._may_be_split = False

    def run(self, base: str | None, wanted: Collection[str]) -> View:
        head = self._copy_index()
        submodules = self._reveal(self._answers.to("entries", self._digest, self._unusual_entries))
        with ThreadPoolExecutor(1) as beside:
            new = beside.submit(self._listing, "ls-files", "--others", "--exclude-standard", *_OWN)
            tracked, others = self._changed(), new.result()
        if closed := tuple(f"{path}/" for path in self._unreadable):
            tracked.update(path for path in self._indexed if path.startswith(closed) or path in self._unreadable)
        staged, left = self._against("base", base)
        removed = self._against("head", head.partition(" ")[0])[1]
        if wanted:
            left |= {*wanted}.difference(self._indexed)
        self.untracked = {path.removesuffix("/") for path in others} | left | removed
        withheld = {path for path in self.untracked | staged if self._beginning and self._beginning.withholds(path)}
        self._gone |= withheld
        for path in (tracked | self.untracked | submodules.keys()) - withheld:
            is_repository = path in submodules or f"{path}/" in others
            self._sort(path, submodules.get(path), is_repository, is_tracked=path in tracked or path in removed)
        unknown = _outermost(self._unreadable)
        return View(self._tree(), head, unknown, sorted(withheld), self._nested, frozenset(self._to_add))

    def keep_index(self, file: Path) -> None:
        if self._index.exists():
            if self._may_be_split:  # its other half is in the user's git folder, for a while
                self._git("update-index", "--no-split-index")
            self._index.replace(file)

    def _git(self, *arguments: str, input: bytes = b"") -> Output:
        return self._repository.git(*_NOT_SPARSE, *arguments, input=input, env={"GIT_INDEX_FILE": str(self._index)})

    def _copy_index(self) -> str:
        """The index spares reading what has not changed. Gives the head."""
        folder, names = self._answers.head(self._repository)
        self._may_be_split = self._beginning is None and any(folder.glob("sharedindex.*"))
        with suppress(FileNotFoundError):
            shutil.copy2(folder / "index", self._index)  # by its time git tells the entries not to trust
        self._digest = self._index_digest()
        return os.fsencode(" ".join(names)).decode(errors="replace")

    def _index_digest(self) -> bytes:
        with suppress(FileNotFoundError):
            return hashlib.sha1(self._index.read_bytes()).digest()
        return b""

    @cached_property
    def _entries(self) -> list[str]:
        return fields(self._git("ls-files", "-v", "--stage", "-z"))

    @property
    def _indexed(self) -> Iterator[str]:
        return (entry.partition("\t")[2] for entry in self._entries)

    def _unusual_entries(self) -> list[str]:
        return [entry for entry in self._entries if not entry.startswith("H 10")]

    def _reveal(self, entries: list[str]) -> dict[str, str]:
        """Clears the flags that make git look away. Gives the submodules, with the commit that the index has."""
        assumed, present, submodules = list[str](), list[str](), dict[str, str]()
        for entry in entries:
            about, _, path = entry.partition("\t")
            flag, mode, oid, _ = about.split()
            if flag in "Ss" and self._may_lack_files and not os.path.lexists(self._disk.top / path):
                continue  # outside a sparse checkout, which is no deletion
            assumed += [path] * flag.islower()
            present += [path] * (flag in "Ss")
            submodules |= {path: oid} if mode == GITLINK else {}
        for option, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", present)):
            if paths:
                self._git("update-index", option, "-z", "--stdin", input=joined(paths))
        return submodules

    @cached_property
    def _may_lack_files(self) -> bool:
        """Elsewhere a person has set `skip-worktree` to hide local edits. Our copies set it for what they lack."""
        return self._repository.common.is_relative_to(self._store.path) or self._repository.is_sparse()

    def _changed(self) -> set[str]:
        """After a copy or a restored cache the index vouches for no file. Git sorts those out faster than we do."""
        asked = ("diff-files", "--name-only", "--ignore-submodules=all")
        if len(paths := self._listing(*asked)) <= _MOST_UNSORTED:
            return paths
        self._git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        return self._listing(*asked)

    def _listing(self, *arguments: str) -> set[str]:
        """Git only warns of what it may not read."""
        result = self._git(*arguments, "-z")
        self._unreadable.update(folder or file for folder, file in _DENIED.findall(os.fsdecode(result.stderr)))
        return set(fields(result))

    def _against(self, what: str, tree: str | None) -> tuple[set[str], set[str]]:
        """The paths that only the index has, and those that only `tree` has."""
        options = ("--cached", "--name-status", "--no-renames", "--diff-filter=AD", "--ignore-submodules=none", "-z")

        def ask() -> list[str]:
            return fields(self._git("diff-index", *options, tree, "--")) if tree else []

        parts = self._answers.to(what, (self._digest, tree), ask)
        pairs = list(zip(parts[::2], parts[1::2], strict=True))
        return {path for how, path in pairs if how == "A"}, {path for how, path in pairs if how == "D"}

    def _sort(self, path: str, recorded: str | None, is_repository: bool, *, is_tracked: bool) -> None:
        file = self._disk.top / path
        try:
            status = self._disk.status(path)
            if status and stat.S_ISDIR(status.st_mode) and is_repository:
                self._look_inside(path, recorded)
            elif (
                status is None
                or self._disk.file_status(path) is None
                or (stat.S_ISREG(status.st_mode) and not _opens(file))
            ):
                self._gone.add(path)
            elif status.st_size > LARGE_BYTES and not is_tracked and (entry := entry_of(self._store, file)):
                self._given[path] = placeholder_for(self._store, entry)
            else:
                self._to_add.add(path)
        except PermissionError:
            self._unreadable.add(path)
            if not is_repository:
                self._given[path] = unreadable(self._store)

    def _look_inside(self, path: str, recorded: str | None) -> None:
        """No `submodule.*.ignore` applies. Of a repository that is no submodule, only the commit counts."""
        folder, dirt = self._disk.top / path, []
        if os.path.lexists(folder / ".git"):
            options = ("--porcelain=v2", "--branch", "-z", "-uall" if recorded else "-uno", "--ignore-submodules=none")
            result = git(folder, "--no-optional-locks", "status", *options, "--no-renames", codes=(0, 128))
            if result.returncode:
                raise PermissionError
            lines = fields(result)
            if (commit := lines[0].removeprefix("# branch.oid ")) != "(initial)":
                self._given[path] = Entry(GITLINK, commit)
            else:
                dirt = [".git/HEAD"]
            columns = {"?": 1, "1": 8, "u": 10}
            dirt += [line.split(" ", columns[line[0]])[-1] for line in lines if recorded and line[0] in columns]
        else:
            dirt = list(walk(folder))
        if dirt := [name for name in dirt if not is_in_disposable_folder(folder, name)]:
            state = [self._given.get(path), *((name, entry_of(self._store, folder / name)) for name in sorted(dirt))]
            self._nested[path] = hashlib.new(self._store.hash_name, ascii(state).encode()).hexdigest()

    def _tree(self) -> str:
        """Git reads each dirty file anew: no stamp shows a write through a memory map, or a change to a filter."""
        if self._gone:
            self._git("update-index", "--force-remove", "-z", "--stdin", input=joined(sorted(self._gone)))
        if self._given:
            self._git("update-index", "--add", "--replace", "-z", "--index-info", input=index_info(self._given))
        if self._to_add:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            self._git("update-index", *options, input=joined(sorted(self._to_add)))
        return self._answers.to(
            "tree", self._index_digest(), lambda: said(self._git("write-tree")), holds=self._store.is_whole
        )


def _opens(file: Path) -> bool:
    """False if it has vanished. Raises PermissionError."""
    with suppress(FileNotFoundError):
        os.close(os.open(file, os.O_RDONLY))
        return True
    return False


def _outermost(paths: set[str]) -> list[str]:
    return sorted(path for path in paths if not any(parent.as_posix() in paths for parent in Path(path).parents))
