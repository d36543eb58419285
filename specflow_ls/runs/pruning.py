"""Removes old finished runs."""

import shutil
import time

from filelock import FileLock

from specflow_ls.runs.observe import list_runs
from specflow_ls.runs.trees import remove_merged_worktrees, worktrees_on_disk
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.layout import Workspace


def prune(workspace: Workspace, older_than: float) -> list[str]:
    """Gives the ids of the removed runs. One that is unfinished, damaged, in a chat or not merged stays."""
    removed, limit = [], time.time() - older_than
    runs, repository = list_runs(workspace), find_repository(workspace.root)
    in_use = {
        path
        for run in runs
        if run.pid or not run.finished
        for path in worktrees_on_disk(run.folder, run.record).values()
    }
    for run in runs:
        if run.record.ending and run.record.ending.at <= limit and not run.pid and not run.damage:
            if not {*worktrees_on_disk(run.folder, run.record).values()} & in_use:
                remove_merged_worktrees(run.folder, run.record)
            if worktrees_on_disk(run.folder, run.record):
                continue
            with FileLock(workspace.runs / ".continue.lock"):
                run.folder.journal.unlink()  # first, so that no half of a run is ever listed
                run.folder.log.unlink(missing_ok=True)
                shutil.rmtree(run.folder.path)
            if run.header.git and repository:
                repository.unpin(run.id)
            removed.append(run.id)
    return removed
