"""The status of every run. A finished run's is kept beside its journal, so that listing need not fold it."""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Generic, TypeVar, cast

from specflow_ls import __version__
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.status import Status, status_of
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError
from specflow_ls.syntax.parse import MAX_BYTES
from specflow_ls.workspace.layout import Workspace, stamp
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.reading import read_bytes
from specflow_ls.workspace.writing import replace_file

_Row = TypeVar("_Row")
_SHAPE = 7  # goes up when a status gets a field, so that no kept one lacks it


class RunIndex(Generic[_Row]):
    """Keeps what `describe` makes of each status, and reads a run again only when it may have changed."""

    def __init__(self, describe: Callable[[Status], _Row]) -> None:
        self.faults: list[str] = []  # what was wrong with any journal, in the last listing
        self.unfinished: list[Run] = []  # in the last listing
        self._describe = describe
        self._rows: dict[RunFolder, tuple[float, _Row]] = {}  # with the time at which the run was made
        self._unfinished: dict[RunFolder, tuple[Run, object]] = {}  # with its journal's stamp
        self._lock = threading.Lock()

    def rows(self, workspaces: Iterable[Workspace]) -> list[_Row]:
        """Newest first."""
        with self._lock:
            found, self.faults = [], []
            folders = [RunFolder(workspace, name) for workspace in workspaces for name in run_ids(workspace)]
            for folder in folders:
                try:
                    if folder in self._unfinished or folder not in self._rows:
                        self._read(folder)
                    found.append(self._rows[folder])
                except JournalError as error:
                    self.faults.append(str(error))
            self.unfinished = [self._unfinished[folder][0] for folder in folders if folder in self._unfinished]
        return [row for _, row in sorted(found, key=lambda one: one[0], reverse=True)]

    def _read(self, folder: RunFolder) -> None:
        known = self._unfinished.pop(folder, None)
        if (status := kept_status(folder)) is None:
            (run, then), now = known or (Run(folder), None), stamp(folder.journal)
            if is_stale := now != then or run.record.needs_runner or run.pid:
                run.refresh(quietly=True)
            self.faults += [run.damage] if run.damage else []
            if not run.finished:
                self._unfinished[folder] = run, now
            if not is_stale:
                return
            status = status_of(run, for_list=True)
        self._rows[folder] = status["createdAt"], self._describe(status)


def statuses(*workspaces: Workspace) -> tuple[list[Status], list[str]]:
    """Newest first, and what is wrong with any journal."""
    index = RunIndex[Status](lambda status: status)
    return index.rows(workspaces), index.faults


def keep_status(folder: RunFolder, record: Record) -> None:
    """For the runner, as it leaves a finished run. The copy counts only while the journal stays as it is."""
    if sum(len(node.output or "") for name, node in record.nodes.items() if "/" not in name) > MAX_BYTES:
        return  # it would be too large to be read again
    with suppress(OSError, Refusal):
        (run := Run(folder)).record = record  # a second fold would double the memory of a run with many items
        kept = json.dumps([_validity(folder), status_of(run, for_list=True)]).encode()
        replace_file(folder.workspace.root, folder.kept_status, kept, mode=PRIVATE_FILE)


def kept_status(folder: RunFolder) -> Status | None:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        validity, status = json.loads(read_bytes(folder.kept_status))
        if validity == _validity(folder) and not folder.endpoint.exists():
            return cast(Status, dict(status, id=folder.id))
    return None


def _validity(folder: RunFolder) -> list[object]:
    journal = folder.journal.stat()
    return [__version__, _SHAPE, str(folder.workspace.root), journal.st_size, journal.st_mtime_ns]
