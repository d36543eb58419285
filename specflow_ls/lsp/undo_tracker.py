"""Which nodes of each run are undone, whoever undid them. Finding that out runs git, which a lens must not wait for."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from specflow_ls.engine.addresses import Address
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.undone import undo_folders, undone_nodes
from specflow_ls.workspace.layout import stamp


@dataclass
class _Known:
    folders: list[Path]
    seen: object = None
    nodes: list[Address] = field(default_factory=list)


class UndoTracker:
    def __init__(self) -> None:
        self._known: dict[Run, _Known] = {}
        self._looking = anyio.Lock(fast_acquire=True)

    def of(self, run: Run) -> list[Address]:
        return known.nodes if (known := self._known.get(run)) else []

    async def look(self, runs: list[Run]) -> bool:
        """Whether anything has changed. It costs two `stat` calls for a run, unless it has."""
        async with self._looking:
            self._known, changed = {run: self._known[run] for run in runs if run in self._known}, False
            for run in (run for run in runs if run.record.evidence.intervals):
                if run not in self._known:
                    self._known[run] = _Known(await anyio.to_thread.run_sync(undo_folders, run))
                known = self._known[run]
                if any(now := [*map(stamp, known.folders)]) and now != known.seen:
                    nodes = await anyio.to_thread.run_sync(_undone, run)
                    changed |= nodes != known.nodes
                    known.seen, known.nodes = now, nodes
            return changed


def _undone(run: Run) -> list[Address]:
    with suppress(Refusal, OSError):  # Undo and Redo say what is wrong
        return undone_nodes(open_run(run.folder))  # the event loop goes on reading into `run`
    return []
