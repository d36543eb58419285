"""One writer or many readers at a time in the main tree, across runs, in the order in which they asked."""

import hashlib
import os
from contextlib import suppress

import anyio
from filelock import FileLock, Timeout

from specflow_ls.engine.events import Checkout
from specflow_ls.runs.folder import RunFolder

_POLL_SECONDS = 0.03


class TreeLock:
    """Whoever holds it or waits for it has a numbered ticket, itself a lock file, so that the dead block nobody."""

    def __init__(self, folder: RunFolder, checkout: Checkout | None, *, alone: bool) -> None:
        self._alone = alone
        self._run_id = folder.id
        is_elsewhere = checkout and checkout.path.strip("./")  # and not the tree that the workspace is in
        which = f"-{hashlib.sha256(checkout.path.encode()).hexdigest()[:12]}" if checkout and is_elsewhere else ""
        self._queue = folder.workspace.runs / f".tree-queue{which}"
        self._counter = FileLock(folder.workspace.runs / ".tree.lock", poll_interval=0.002)
        self._ticket: FileLock | None = None
        self._name = ""

    def try_acquire(self) -> bool:
        """Takes a place in the queue, which it keeps until `release`."""
        self._queue.mkdir(parents=True, exist_ok=True)
        with self._counter:
            others = [name for name in os.listdir(self._queue) if name != self._name and self._is_alive(name)]
            if self._ticket is None:
                number = 1 + max((int(name.partition("-")[0]) for name in others), default=0)
                self._name = f"{number:020}-{self._run_id}-{'writes' if self._alone else 'reads'}"
                self._ticket = FileLock(self._queue / self._name, timeout=0)
                self._ticket.acquire()
            return not any(name < self._name and (self._alone or name.endswith("writes")) for name in others)

    async def acquire(self) -> None:
        while not self.try_acquire():
            await anyio.sleep(_POLL_SECONDS)

    def release(self) -> None:
        """The next to ask removes the ticket."""
        if self._ticket:
            self._ticket.release(force=True)
        self._ticket, self._name = None, ""

    def _is_alive(self, ticket: str) -> bool:
        try:
            with FileLock(self._queue / ticket, timeout=0):
                pass
        except Timeout:
            return True
        with suppress(FileNotFoundError):
            (self._queue / ticket).unlink()
        return False
