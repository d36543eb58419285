"""Follows the runs in the client's workspaces, whoever started them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.attempt_tracker import AttemptTracker
from specflow_ls.lsp.history import histories
from specflow_ls.lsp.reporter import Reporter
from specflow_ls.lsp.run_tracker import RunTracker
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.undo_tracker import UndoTracker
from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import RunSleeper, resting_files
from specflow_ls.system.sleeping import Sleeper
from specflow_ls.workspace.layout import Workspace, is_run_draft

_PAUSE_SECONDS = 0.02  # between reports of a busy run
_LENS_SECONDS = 0.4  # VS Code puts off redrawing for as long as refreshes come faster
_MOST_RUNS_IN_LENSES = 4


class Watcher:
    def __init__(self, server: Server) -> None:
        self.attempts = AttemptTracker()
        self.undos = UndoTracker()
        self._server = server
        self._acted_on: list[Run] = []
        self._trackers: dict[Workspace, RunTracker] = {}
        self._reporters: dict[Run, Reporter] = {}
        self._loading = anyio.Lock(fast_acquire=True)
        self._files = Sleeper(server.workspace_listeners)
        self._runners = RunSleeper(pause=_PAUSE_SECONDS)
        self._lenses_stale = False
        self._refreshing_lenses = False

    async def runs_of(self, path: Path) -> list[Run]:
        tracker = await self.tracker(self._server.workspace_of(path))
        if is_run_draft(path):
            return [run for run in tracker.runs if run.id == path.parent.name]
        return tracker.of(path)[:_MOST_RUNS_IN_LENSES]

    async def run_stored_with(self, file: Path) -> Run | None:
        """It may be an attempt. None for one that is of no present interest."""
        await self.tracker(self._server.workspace_of(file))
        return next((run for run in self._reporters if run.folder.path == file.parent), None)

    async def tracker(self, workspace: Workspace) -> RunTracker:
        async with self._loading:
            if workspace not in self._trackers:
                tracker = await anyio.to_thread.run_sync(RunTracker, workspace)
                wanted = tracker.runs if self._server.client_can("experimental", "specflow", "history") else []
                told = await anyio.to_thread.run_sync(histories, wanted) if wanted else {}
                for history in told.values():
                    self._server.notify_plainly("specflow/history", history.params)
                self._trackers[workspace] = tracker
                for run in tracker.runs:
                    offset = told[run].log_offset if run in told else None
                    self._reporters[run] = Reporter(self._server, run, joins_late=True, log_offset=offset)
                self._look_for_attempts()
                await self.look_for_undos()
                self._lenses_changed(bool(tracker.runs))
                self._files.wake()
        return self._trackers[workspace]

    @asynccontextmanager
    async def following(self, run: Run) -> AsyncIterator[None]:
        """A run or an attempt that is made of this one meanwhile is reported from its first event."""
        await self.tracker(run.folder.workspace)
        self._acted_on.append(run)
        try:
            self.look()
            yield
            self.look()
        finally:
            self._acted_on.remove(run)

    async def look_for_undos(self) -> None:
        if self._server.trusted:  # git runs programs that a repository's settings name
            changed = await self.undos.look(self._runs)
            for run, how in changed.items():
                self._server.protocol.notify("specflow/undone", {"runId": run.id, "undone": how})
            self._lenses_changed(bool(changed))
            self._files.watch(self.undos.folders, "undos")

    @property
    def _runs(self) -> list[Run]:
        return [run for tracker in self._trackers.values() for run in tracker.runs]

    async def watch(self) -> None:
        self._server.spawn(self._report_live_runs())
        with self._files, self._runners:
            while True:
                for workspace in self._server.workspaces:
                    await self.tracker(workspace)
                self.look()
                await self.look_for_undos()
                await self._files.wait()

    async def _report_live_runs(self) -> None:
        """Only these, since a look at hundreds of resting runs would make their events late."""
        while True:
            await self._runners.wait(_PAUSE_SECONDS if any(one.is_behind for one in self._reporters.values()) else None)
            for run, reporter in [*self._reporters.items()]:
                if (pid := run.pid) or reporter.is_behind:
                    self._lenses_changed(reporter.report())
                    if run.pid != pid or (self._server.trusted and self.undos.lacks(run)):
                        self._files.wake()

    def look(self) -> None:
        """Find new runs, and report what has changed in all."""
        for tracker in self._trackers.values():
            for run in tracker.discover():
                self._reporters[run] = Reporter(self._server, run, joins_late=False)
        self._look_for_attempts()
        changed = sum(reporter.report() for reporter in self._reporters.values())
        for tracker in self._trackers.values():
            tracker.drop_past()
        unfinished = (attempt for attempt in self.attempts.attempts if not attempt.finished)
        kept = {run: self._reporters[run] for run in (*self._runs, *unfinished)}
        self._lenses_changed(changed > 0 or len(kept) < len(self._reporters))
        self._reporters = kept
        self._watch_for_more()

    def _watch_for_more(self) -> None:
        runs = [*self._reporters]
        self._runners.follow(*(run for run in runs if run.pid))
        if any(reporter.is_behind for reporter in self._reporters.values()):
            self._runners.wake()
        new = [path for tracker in self._trackers.values() for path in tracker.signs_of_new_runs()]
        self._files.watch([*new, *resting_files(run for run in runs if not run.finished)])
        self._files.watch(resting_files(run for run in runs if run.finished), "finished")
        self._files.watch(self.attempts.signs_of_new_attempts(), "attempts")

    def _look_for_attempts(self) -> None:
        for attempt in self.attempts.follow(run.folder for run in (*self._runs, *self._acted_on)):
            if not attempt.finished:
                self._reporters[attempt] = Reporter(self._server, attempt, joins_late=True)
        for attempt in self.attempts.discover():
            self._reporters[attempt] = Reporter(self._server, attempt, joins_late=False)

    def _lenses_changed(self, changed: bool) -> None:
        self._lenses_stale |= changed
        can_refresh = self._server.client_can("workspace", "code_lens", "refresh_support")
        if self._lenses_stale and can_refresh and not self._refreshing_lenses:
            self._refreshing_lenses = True
            self._server.spawn(self._refresh_lenses())

    async def _refresh_lenses(self) -> None:
        while self._lenses_stale:
            self._lenses_stale = False
            with anyio.move_on_after(5), suppress(JsonRpcException):
                await self._server.workspace_code_lens_refresh_async(None)
            if self._server.client_can("workspace", "inlay_hint", "refresh_support"):
                with anyio.move_on_after(5), suppress(JsonRpcException):
                    await self._server.workspace_inlay_hint_refresh_async(None)
            await anyio.sleep(_LENS_SECONDS)
        self._refreshing_lenses = False
