"""Which of a run's work is in the files, and what each undo has replaced.

It is in the store, since runs that continue one another work on the same files. An entry is written before its
change, and counts once the writer has marked that as done.
"""

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.system.files import write_atomically
from specflow_ls.workspace.git.replaying import FileDelta
from specflow_ls.workspace.git.store import Store
from specflow_ls.workspace.git.versions import Version

# With `reset`, a worktree was brought back with the work in `redone`, and no other.
Kind = Literal["undo", "redo", "rewind", "restore", "reset"]


@dataclass(frozen=True)
class UndoEntry:
    kind: Kind
    tree: str  # its name in the store
    change: str = ""  # the writer's name for it
    undone: list[str] = field(default_factory=list)  # work, by the key of its beginning
    redone: list[str] = field(default_factory=list)
    files: list[FileDelta] = field(default_factory=list)
    forced: bool = False
    at: float = field(default_factory=time.time)


class UndoLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.path / "undos"
        self.lock = FileLock(store.path / "undos.lock")  # for adding, and for the change that goes with that
        self.entries: list[UndoEntry] = []
        self.refresh()

    def refresh(self) -> None:
        files = sorted(self._folder.glob("*.json"))
        try:
            for file in files[len(self.entries) :]:
                stored = json.loads(file.read_bytes())
                deltas = [
                    FileDelta(*one[:2], *(side and Version(*side) for side in one[2:])) for one in stored.pop("files")
                ]
                self.entries.append(UndoEntry(**stored, files=deltas))
        except (ValueError, TypeError, KeyError) as error:
            raise Refusal(f"{file} is damaged, so it is not known what has been undone.", "damaged") from error

    def add(self, entry: UndoEntry) -> None:
        self._folder.mkdir(exist_ok=True)
        write_atomically(
            self._folder / f"{len(self.entries):06}.json",
            json.dumps(asdict(entry)).encode(),
            via=self._store.path / "scratch",
        )
        self.entries.append(entry)

    def undoer(self, work: ev.TreeBefore, tree: str) -> UndoEntry | None:
        """The entry by which that work is out of the files. None if it is in them."""
        for entry in (entry for entry in reversed(self.entries) if entry.tree == tree and self.counts(entry)):
            if work.key in entry.redone:
                return None
            if work.key in entry.undone or (entry.kind == "reset" and work.at < entry.at):
                return entry
        return None

    def kept(self, entry: UndoEntry) -> Path | None:
        """The folder with the files that it has replaced. One that was taken back has those whose place a save took."""
        return folder if entry.change and (folder := self._store.kept / entry.change).exists() else None

    def counts(self, entry: UndoEntry) -> bool:
        return not entry.change or self._store.note("changes", entry.change).exists()


def signs_of_undos(store: Path) -> list[Path]:
    return [store / "undos", store / "changes"]


def undo_stamp(store: Path) -> tuple[int, int] | None:
    """Changes when an entry is added or comes to count. None if there is no entry."""
    entries, changes = (len([*folder.glob("*")]) for folder in signs_of_undos(store))
    return (entries, changes) if entries else None
