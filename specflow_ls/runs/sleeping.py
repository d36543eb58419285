"""Sleeps until a run changes.

A live runner says so itself, over the control channel, which needs no file notifications and ends when the runner dies.
A run without a runner can change only by way of its files.
"""

import json
import os
import socket
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from specflow_ls.runs.observe import Run
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.system.sleeping import Listeners, Sleeper

_POLL_SECONDS = 0.02
_CONNECTING_SECONDS = 1


class RunSleeper(Sleeper):
    def __init__(self, *listening_to: Listeners, pause: float = 0.05) -> None:
        """A busy runner wakes it no more than once in `pause` seconds."""
        super().__init__(*listening_to)
        self._pause = pause
        self._lines: dict[tuple[RunFolder, int], _Line] = {}

    def follow(self, *runs: Run) -> None:
        """In place of the earlier ones. Refresh them after each sleep, and then call this again."""
        live = {(run.folder, run.pid) for run in runs if run.pid}
        for gone in self._lines.keys() - live:
            self._lines.pop(gone).close()
        for folder, pid in live - self._lines.keys():
            self._lines[folder, pid] = _Line(folder, pid, self.wake, self._pause)
        self.watch(resting_files(runs), "runs")

    def close(self) -> None:
        self.follow()
        super().close()


def resting_files(runs: Iterable[Run]) -> list[Path]:
    """What shows a change in those that have no runner."""
    resting = [run for run in runs if not run.pid]
    heralds = (run.folder.runner_stderr for run in resting if not run.finished)
    return [*heralds, *(path for run in resting for path in (run.folder.journal, run.folder.endpoint))]


def signs_of_new_runs(home: Path, known: Collection[str]) -> list[Path]:
    """In a folder of runs or of attempts. A run's folder comes some time before its journal."""
    names: list[str] = []
    with suppress(OSError):
        names = [name for name in os.listdir(home) if "." not in name and name not in known]
    return [home, *(home / name / "journal.jsonl" for name in names)]


class _Line:
    """To one runner. One that is leaving, or is of a release that tells nothing, is polled until it has gone."""

    def __init__(self, folder: RunFolder, pid: int, wake: Callable[[], None], pause: float) -> None:
        self._folder = folder
        self._pid = pid
        self._wake = wake
        self._pause = pause
        self._closed = threading.Event()
        self._socket: socket.socket | None = None
        threading.Thread(target=self._run, name="following", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def _run(self) -> None:
        while (endpoint := liveness.announced(self._folder)) is None and self._poll():  # `git clean` has been here
            pass
        if endpoint and endpoint.pid == self._pid:
            with suppress(OSError, OverflowError, TypeError):
                self._listen(endpoint)
        while self._poll():
            pass

    def _listen(self, endpoint: liveness.Endpoint) -> None:
        with socket.create_connection(("127.0.0.1", endpoint.port), _CONNECTING_SECONDS) as self._socket:
            self._socket.settimeout(None)
            self._socket.sendall(json.dumps({"op": "follow", "token": endpoint.token}).encode() + b"\n")
            self._wake()  # a runner with a long journal takes a while to begin serving
            while not self._closed.is_set() and self._socket.recv(4096):
                self._wake()
                self._closed.wait(self._pause)

    def _poll(self) -> bool:
        if not self._closed.is_set():
            self._wake()
        return not self._closed.wait(max(self._pause, _POLL_SECONDS))
