"""One writer at a time in a working tree, across runs, in the order in which they asked."""

import os
import time
from contextlib import suppress

import anyio
from filelock import FileLock, Timeout

from specflow_ls.runs.folder import RunFolder

_POLL_SECONDS = 0.03


class TreeLock:
    """A waiter holds a ticket, itself a lock file, so that a dead waiter blocks nobody."""

    def __init__(self, folder: RunFolder) -> None:
        self._run_id = folder.id
        self._queue = folder.workspace.runs / ".tree-queue"
        self._lock = FileLock(folder.workspace.runs / ".tree.lock", timeout=0)

    def try_acquire(self, ticket: str | None = None) -> bool:
        if self._lock.is_locked:
            return True
        self._queue.mkdir(parents=True, exist_ok=True)
        ahead = (name for name in os.listdir(self._queue) if ticket is None or name < ticket)
        if any(self._is_waiting(name) for name in ahead):
            return False
        with suppress(Timeout):
            self._lock.acquire()
        return self._lock.is_locked

    async def acquire(self) -> None:
        ticket = self._queue / f"{time.time_ns():020}-{self._run_id}"
        try:
            with FileLock(ticket):
                while not self.try_acquire(ticket.name):
                    await anyio.sleep(_POLL_SECONDS)
        finally:
            ticket.unlink(missing_ok=True)

    def release(self) -> None:
        self._lock.release(force=True)

    def _is_waiting(self, ticket: str) -> bool:
        try:
            with FileLock(self._queue / ticket, timeout=0):
                pass
        except Timeout:
            return True
        (self._queue / ticket).unlink(missing_ok=True)
        return False
