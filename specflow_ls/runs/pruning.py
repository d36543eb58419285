"""Removes old finished runs."""

import shutil
import time

from filelock import FileLock

from specflow_ls.runs.observe import list_runs
from specflow_ls.workspace.layout import Workspace


def prune(workspace: Workspace, older_than: float) -> list[str]:
    """Gives the ids of the removed runs. One that is unfinished, damaged or in a chat stays."""
    removed, limit = [], time.time() - older_than
    for run in list_runs(workspace):
        if run.record.ending and run.record.ending.at <= limit and not run.pid and not run.damage:
            with FileLock(workspace.runs / ".continue.lock"):
                run.folder.journal.unlink()  # first, so that no half of a run is ever listed
                run.folder.log.unlink(missing_ok=True)
                shutil.rmtree(run.folder.path)
            removed.append(run.id)
    return removed
