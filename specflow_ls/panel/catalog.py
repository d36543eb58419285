"""The lists of workflows and runs. A run is read again only when it may have changed."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from specflow_ls.engine.events import PLAY
from specflow_ls.runs.folder import RunFolder, run_ids
from specflow_ls.runs.journal import JournalError
from specflow_ls.runs.listing import Status, kept_status
from specflow_ls.runs.observe import Run
from specflow_ls.wording import one_line
from specflow_ls.workspace.layout import Workspace, stamp, workflow_id

Row = dict[str, Any]


def workflow_row(path: Path, workspace: Workspace) -> Row:
    return {"path": str(path), "id": one_line(workflow_id(path)), "root": str(workspace.root)}


class Catalog:
    def __init__(self) -> None:
        self._finished: dict[RunFolder, Row] = {}
        self._unfinished: dict[RunFolder, tuple[Run, object, Row]] = {}
        self._lock = threading.Lock()

    def runs(self, workspaces: Iterable[Workspace]) -> list[Row]:
        """Newest first."""
        with self._lock:
            rows = []
            for folder in (RunFolder(workspace, name) for workspace in workspaces for name in run_ids(workspace)):
                with suppress(JournalError):
                    rows.append(self._finished.get(folder) or self._read(folder))
        return sorted(rows, key=lambda row: row["createdAt"], reverse=True)

    def _read(self, folder: RunFolder) -> Row:
        if (status := kept_status(folder)) is None:
            run, then, row = self._unfinished.get(folder) or (Run(folder), None, {})
            if (now := stamp(folder.journal)) == then and not run.record.needs_runner:
                return row
            run.refresh(quietly=True)
            status = run.summary()
            if not run.finished:
                self._unfinished[folder] = run, now, (row := _row(status))
                return row
        self._unfinished.pop(folder, None)
        self._finished[folder] = _row(status)
        return self._finished[folder]


def _row(status: Status) -> Row:
    sessions = {name: one["agentServerId"] for name, one in status["sessions"].items() if one["acpSessionId"]}
    about = {key: status[key] for key in ("id", "path", "workflowId", "status", "rehearsal", "createdAt")}
    about["isRevised"] = status["revision"] > 1
    needs_answer = any(question["choices"] != [PLAY] for question in status["waiting"])
    return about | {"sessions": sessions, "needsAnswer": needs_answer}
