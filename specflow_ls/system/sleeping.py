"""Sleeps until something happens. All that follows files or runs waits in this way."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from specflow_ls.system.watching import Watch

Listeners = set[Callable[[], None]]  # whom to tell of a change that shows in no file
# A signal does not end a wait if the system gives it to another thread, as Windows always does with Ctrl-C.
_LONGEST_BLOCK_SECONDS = 0.25


def tell_all(listeners: Listeners) -> None:
    for listener in listeners.copy():
        listener()


class Sleeper:
    """Look, say what to watch, sleep, and look again. What happens during a look ends the next sleep at once."""

    def __init__(self, *listening_to: Listeners) -> None:
        self._woken = threading.Event()
        self._wake_task: Callable[[], object] | None = None
        self._watches: dict[str, Watch] = {}
        self._listening_to = listening_to
        for listeners in listening_to:
            listeners.add(self.wake)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for listeners in self._listening_to:
            listeners.discard(self.wake)
        for watch in self._watches.values():
            watch.set(())

    def watch(self, paths: Iterable[Path], part: str = "") -> None:
        """In place of that part's earlier paths. Where paths are polled, a small part is polled more often."""
        self._watches.setdefault(part, Watch(self.wake)).set(paths)

    def wake(self) -> None:
        """From any thread."""
        self._woken.set()
        if wake_task := self._wake_task:
            with suppress(RuntimeError):  # its event loop has closed
                wake_task()

    def sleep(self, seconds: float | None = None) -> bool:
        """False if the time has run out."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while (left := deadline - time.monotonic()) > 0 and not self._woken.wait(min(left, _LONGEST_BLOCK_SECONDS)):
            pass
        return self._get_up()

    async def wait(self, seconds: float | None = None) -> bool:
        """`sleep`, for a task."""
        import asyncio

        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        self._wake_task = lambda: loop.call_soon_threadsafe(woken.set)
        timer = None if seconds is None else loop.call_later(seconds, woken.set)
        try:
            await (asyncio.sleep(0) if self._woken.is_set() else woken.wait())
        finally:
            self._wake_task = None
            if timer:
                timer.cancel()
        return self._get_up()

    def _get_up(self) -> bool:
        if was_woken := self._woken.is_set():
            self._woken.clear()
        return was_woken
