"""A run's private object folder, in the repository's git folder.

No ref of the user's reaches it, so no push, bundle or log shows what it holds. It has its own copy of every object
that a snapshot needs, so no `git gc` takes one away. Runs share the packs of committed files as hard links, which lets
one run's room be given back by deleting its folder.
"""

import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from specflow_ls.system.files import remove_folder, write_atomically
from specflow_ls.workspace.git.command import IDENTITY, Output, fields, git, joined, said
from specflow_ls.workspace.git.repository import Repository

_MOST_SHARED_PACKS = 16  # each run adds one, and each slows a look-up
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding\n"


class Entry(NamedTuple):
    mode: str
    oid: str


Files = dict[str, Entry]  # by path from the top


@dataclass(frozen=True)
class Store:
    path: Path
    hash_name: str

    @property
    def kept(self) -> Path:
        """Where the files go that Specflow replaces or removes."""
        return self.path / "kept"

    @property
    def digests(self) -> Path:
        """Shared by the repository's stores."""
        return self.path.parent.with_name("digests")

    def attach(self, repository: Repository) -> Repository:
        return replace(repository, snapshots=self.path / "objects")

    def git(
        self, *arguments: str | Path, input: bytes = b"", env: Mapping[str, str] = {}, codes: Iterable[int] = (0,)
    ) -> Output:
        """Sees this folder's objects alone, and no setting of the user's: no filter and no merge driver runs."""
        alone = {"GIT_DIR": str(self.path), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **env}
        return git(Path(alone.get("GIT_WORK_TREE", self.path)), *arguments, input=input, env=alone, codes=codes)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.path / "scratch") as folder:
            yield Path(folder)

    def note(self, kind: str, name: str) -> Path:
        """A file for something that is known about a tree or an object."""
        (folder := self.path / kind).mkdir(exist_ok=True)
        return folder / name

    def blob_id(self, data: bytes) -> str:
        return hashlib.new(self.hash_name, b"blob %d\0%b" % (len(data), data)).hexdigest()

    def put(self, data: bytes) -> str:
        """Writes a loose object, which spares a process for each link and each converted file."""
        oid = self.blob_id(data)
        if not (path := self.path / "objects" / oid[:2] / oid[2:]).exists():
            path.parent.mkdir(exist_ok=True)
            self.write(path, zlib.compress(b"blob %d\0%b" % (len(data), data), 1))
        return oid

    def blob(self, oid: str) -> bytes:
        """Reads a loose one itself, for the same reason."""
        with suppress(FileNotFoundError):
            return zlib.decompress((self.path / "objects" / oid[:2] / oid[2:]).read_bytes()).partition(b"\0")[2]
        return self.git("cat-file", "blob", oid).stdout

    def write(self, path: Path, data: bytes) -> None:
        """Not synced, like git's own loose objects: a snapshot may write thousands."""
        write_atomically(path, data, sync=False, via=self.path / "scratch")

    def lacking(self, oids: Collection[str]) -> set[str]:
        lines = said(self.git("cat-file", "--batch-check", input=_lines(oids))).split("\n") if oids else []
        return {line.split()[0] for line in lines if line.endswith(" missing")}

    def files(self, tree: str) -> Files:
        entries = (line.partition("\t") for line in fields(self.git("ls-tree", "-r", "-z", tree)))
        return {path: Entry(about[:6], about.rpartition(" ")[2]) for about, _, path in entries}

    def tree(self, files: Files) -> str:
        with self.scratch() as scratch:
            env = {"GIT_INDEX_FILE": str(scratch / "index")}
            self.git("update-index", "--add", "-z", "--index-info", input=index_info(files), env=env)
            return said(
                self.git("write-tree", "--missing-ok", env=env)
            )  # a partial clone lacks what is not checked out

    def commit(self, tree: str, *parents: str) -> str:
        linked = (part for parent in parents for part in ("-p", parent))
        return said(self.git("commit-tree", tree, *linked, "-m", "The tree as Specflow found it", env=IDENTITY))

    def is_whole(self, oid: str) -> bool:
        """Whether all that a tree or commit needs is here."""
        return os.path.exists(f"{self.path}/whole/{oid}")

    def can_read(self, repository: Repository, oid: str) -> bool:
        return self.is_whole(oid) or not self.attach(repository).git("cat-file", "-e", oid, codes=(0, 1)).returncode

    def keep(self, repository: Repository, oid: str, *known: str) -> None:
        """Copies what a tree or commit needs from `repository`. All of the trees `known` is here already."""
        if not self.is_whole(oid):
            committed = self._committed()
            self._copy(repository, [oid], [*known, *filter(None, [committed])], "pack")
            self.note("whole", oid).touch()

    def _committed(self) -> str | None:
        with suppress(FileNotFoundError):
            return (self.path / "committed").read_text()
        return None

    def _copy(self, repository: Repository, wanted: list[str], known: list[str], pack_name: str) -> None:
        source = self.attach(repository)
        peeled = source.git(
            "cat-file", "--batch-check=%(objectname)", input=_lines(f"{oid}^{{tree}}" for oid in wanted)
        )
        trees = [*said(peeled).split("\n"), *(f"^{tree}" for tree in known)]  # no commit, which would bring its history
        options = ("--objects", "--no-object-names", "--missing=allow-any", "--stdin")
        if missing := self.lacking({*wanted, *said(source.git("rev-list", *options, input=_lines(trees))).split()}):
            pack = self.path / "objects" / "pack" / pack_name
            source.git("pack-objects", "--quiet", "--window=0", pack, input=_lines(missing))

    def _copy_committed(self, repository: Repository, others: Path) -> None:
        """The files of HEAD, of which the latest other run has most."""
        if tree := said(git(repository.top, "rev-parse", "--verify", "--quiet", "HEAD^{tree}", codes=(0, 1))):
            if (shared := self._link_packs(others)) != tree:
                self._copy(repository, [tree], [shared] if shared else [], "committed")
            (self.path / "committed").write_text(tree)
            self.note("whole", tree).touch()

    def _link_packs(self, others: Path) -> str | None:
        """Gives the tree that they hold. None if the file system has no hard links, or that run is being pruned."""
        with suppress(OSError, ValueError):
            latest = max(others.glob("*/committed"), key=lambda marker: marker.stat().st_mtime)
            packs = sorted(latest.parent.glob("objects/pack/committed-*.pack"))
            for pack in packs if len(packs) < _MOST_SHARED_PACKS else ():
                for file in (pack, pack.with_suffix(".idx")):
                    os.link(file, self.path / "objects" / "pack" / file.name)
            return latest.read_text() if 0 < len(packs) < _MOST_SHARED_PACKS else None
        return None


def own_folder(repository: Repository, name: str) -> Path:
    (repository.common / "specflow").mkdir(mode=0o700, exist_ok=True)
    (folder := repository.common / "specflow" / name).mkdir(exist_ok=True)
    return folder


def store_path(repository: Repository, name: str) -> Path:
    return repository.common / "specflow" / "runs" / name


def open_store(repository: Repository, name: str) -> Store:
    if not store_path(repository, name).exists():
        move_old_refs(repository)
        (_store(repository, name).path / "owner").write_bytes(_owner(repository))
    return _store(repository, name)


def stores_of(repository: Repository, before: float) -> set[str]:
    """Those that this workspace made before that time. Other workspaces and worktrees have theirs beside them."""
    marks = store_path(repository, "").glob("*/owner")
    return {
        mark.parent.name for mark in marks if mark.stat().st_mtime <= before and mark.read_bytes() == _owner(repository)
    }


def _owner(repository: Repository) -> bytes:
    return os.fsencode(repository.top / repository.prefix)


@contextmanager
def temporary_store(repository: Repository) -> Iterator[Store]:
    """For a look at a tree that belongs to no run."""
    with TemporaryDirectory(dir=own_folder(repository, "new")) as folder:
        yield _empty_store(Path(folder), repository.hash_name)


def remove_store(repository: Repository, name: str) -> None:
    if (path := store_path(repository, name)).exists():
        path.rename(Path(mkdtemp(dir=own_folder(repository, "pruned")), name))  # so that no half of it is opened
    remove_folder(repository.common / "specflow" / "pruned")


def move_old_refs(repository: Repository) -> None:
    """Migrates the first release's snapshots, which it held by refs `refs/specflow/RUN/OBJECT`."""
    pinned = defaultdict[str, list[str]](list)
    for ref in said(git(repository.top, "for-each-ref", "--format=%(refname)", "refs/specflow/*/*")).split():
        pinned[ref.split("/")[2]].append(ref)
    for run, refs in pinned.items():
        store = _store(repository, run)
        oids = [ref.rpartition("/")[2] for ref in refs]
        store._copy(repository, oids, [*filter(None, [store._committed()])], "pack")
        git(repository.top, "update-ref", "--stdin", input=_lines(f"delete {ref}" for ref in refs))


def _store(repository: Repository, name: str) -> Store:
    if not (path := store_path(repository, name)).exists():
        others = own_folder(repository, "runs")
        with TemporaryDirectory(dir=own_folder(repository, "new")) as scratch:
            store = _empty_store(Path(scratch, name), repository.hash_name)
            store._copy_committed(repository, others)
            try:
                store.path.rename(path)
            except OSError:
                if not path.exists():  # or else another process has made it meanwhile
                    raise
    return Store(path, repository.hash_name)


def _empty_store(path: Path, hash_name: str) -> Store:
    create_git_folder(path, hash_name)
    (path / "scratch").mkdir()
    (path / "info" / "attributes").write_text(_NO_CONVERSION)
    return Store(path, hash_name)


def create_git_folder(path: Path, hash_name: str) -> None:
    """What `git init` makes, without the user's template and without a process."""
    for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags", "info"):
        (path / folder).mkdir(parents=True)
    (path / "HEAD").write_text("ref: refs/heads/main\n")
    extension = f"[extensions]\nobjectFormat = {hash_name}\n" * (hash_name != "sha1")
    (path / "config").write_text(f"[core]\nrepositoryFormatVersion = {int(bool(extension))}\n{extension}")


def index_info(files: Files) -> bytes:
    return joined(f"{entry.mode} {entry.oid}\t{path}" for path, entry in sorted(files.items()))


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
