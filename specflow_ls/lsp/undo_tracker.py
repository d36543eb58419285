"""Which nodes of each run are undone, whoever undid them. Finding that out runs git, which a lens must not wait for."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.trees import trees_of
from specflow_ls.runs.undone import how_undone, undo_folders, undone_work
from specflow_ls.workspace.layout import stamp


@dataclass
class _Known:
    folders: list[Path]
    seen: object = None
    nodes: list[Address] = field(default_factory=list)
    how: str = ""


class UndoTracker:
    def __init__(self) -> None:
        self._known: dict[Run, _Known] = {}
        self._looking = anyio.Lock(fast_acquire=True)

    def of(self, run: Run) -> list[Address]:
        return known.nodes if (known := self._known.get(run)) else []

    @property
    def folders(self) -> list[Path]:
        return [folder for known in self._known.values() for folder in known.folders]

    def lacks(self, run: Run) -> bool:
        """Whether it has come to have work that could be undone, since the last look."""
        return bool(run.record.evidence.intervals) and run not in self._known and not run.header.attempt

    async def look(self, runs: list[Run]) -> dict[Run, str]:
        """How far each run is undone, if that has changed. It costs two `stat` calls for a run, unless it has."""
        async with self._looking:
            self._known, changed = {run: self._known[run] for run in runs if run in self._known}, dict[Run, str]()
            for run in (run for run in runs if run.record.evidence.intervals):
                if run not in self._known:
                    self._known[run] = _Known(await anyio.to_thread.run_sync(_folders, run))
                known = self._known[run]
                if any(now := [*map(stamp, known.folders)]) and now != known.seen:
                    nodes, how = await anyio.to_thread.run_sync(_undone, run)
                    if (nodes, how) != (known.nodes, known.how):
                        changed[run] = how
                    known.seen, known.nodes, known.how = now, nodes, how
            return changed


def _folders(run: Run) -> list[Path]:
    return undo_folders(trees_of(run))


def _undone(run: Run) -> tuple[list[Address], str]:
    with suppress(Refusal, OSError):  # Undo and Redo say what is wrong
        own = open_run(run.folder)  # the event loop goes on reading into `run`
        work = undone_work(trees_of(own))
        return [*dict.fromkeys(one.node for one in work)], how_undone(own.record, work)
    return [], ""
