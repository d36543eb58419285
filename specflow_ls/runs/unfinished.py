"""The runs of a workflow that have not ended, which whoever starts another one should know of."""

import time
from contextlib import suppress
from pathlib import Path

from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError
from specflow_ls.runs.store.origin import own_run_ids
from specflow_ls.workspace.layout import Workspace

_MOST_TOLD = 5


def unfinished_runs(workspace: Workspace, path: Path) -> list[Run]:
    """Newest first. A rehearsal costs and changes nothing, so it does not count."""
    found = []
    for folder in (RunFolder(workspace, run_id) for run_id in run_ids(workspace)):
        with suppress(JournalError):
            if not folder.kept_status.exists() and (run := Run(folder)).path == path and not run.header.rehearsal:
                run.refresh(quietly=True)
                found += [] if run.finished else [run]
    own = set(own_run_ids(workspace)) if found else set()
    return sorted((run for run in found if run.id in own), key=lambda run: run.header.created_at, reverse=True)


def tell_unfinished(runs: list[Run]) -> list[str]:
    lines = [
        f"Run {run.id[:6]} of this workflow began on {_when(run)}, and is still {run.status}."
        for run in runs[:_MOST_TOLD]
    ]
    return lines + [f"{len(runs) - _MOST_TOLD} more have not ended."] * (len(runs) > _MOST_TOLD)


def _when(run: Run) -> str:
    return time.strftime("%b %d at %H:%M", time.localtime(run.header.created_at))
