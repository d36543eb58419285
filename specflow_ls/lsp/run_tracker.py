"""A workspace's runs of present interest: those that are unfinished, each workflow's last, and the one in front."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from specflow_ls.runs.front import run_in_front
from specflow_ls.runs.observe import Run, list_runs
from specflow_ls.runs.sleeping import signs_of_new_runs
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalError
from specflow_ls.runs.store.origin import own_run_ids
from specflow_ls.workspace.layout import Workspace


class RunTracker:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.runs = list_runs(workspace)  # newest first
        self._seen = {run.id for run in self.runs}
        self.drop_past()

    def of(self, path: Path) -> list[Run]:
        """The one in front comes first."""
        runs = [run for run in self.runs if run.path == path]
        return (
            [*dict.fromkeys([run_in_front(runs), runs[0], *(run for run in runs if not run.finished)])] if runs else []
        )

    def discover(self) -> list[Run]:
        """Runs that have begun since the last call, not yet refreshed. Deleted runs are forgotten."""
        names, found = set(), []
        with suppress(OSError):
            names = {name for name in os.listdir(self._workspace.runs) if "." not in name}
        for name in names - self._seen:
            with suppress(JournalError):  # as for a folder whose runner has yet to write the header
                found.append(Run(RunFolder(self._workspace, name)))
        self._seen = (self._seen & names) | {run.id for run in found}
        own = set(own_run_ids(self._workspace)) if found else set()
        found = [run for run in found if run.id in own]  # or a clone's run would put its questions to the person
        kept = [run for run in self.runs if run.id in names]
        self.runs = sorted([*kept, *found], key=lambda run: run.header.created_at, reverse=True)
        return found

    def signs_of_new_runs(self) -> list[Path]:
        return signs_of_new_runs(self._workspace.runs, self._seen)

    def drop_past(self) -> None:
        by_path = defaultdict[str, list[Run]](list)
        for run in self.runs:
            by_path[run.header.path].append(run)
        shown = {run for runs in by_path.values() for run in (runs[0], run_in_front(runs))}
        self.runs = [run for run in self.runs if not run.finished or run.pid or run in shown]
