"""A timeout that counts only the time in which this process was running."""

import asyncio
from types import TracebackType

import anyio

_TICK_SECONDS = 0.25
_LATE_SECONDS = 0.1
_GRACE_SECONDS = 1.0


class TimeLimit:
    """A cancel scope with a clock that can be stopped. Entering it does not start the clock.

    While this process is suspended, a program may finish unseen, or block on a pipe that nobody reads. A deadline would
    blame the program for that. So time is counted in ticks, and a tick that comes late counts no more than any other.
    """

    def __init__(self, seconds: float | None) -> None:
        self.used = 0.0
        self._seconds = self._limit = seconds
        self._scope = anyio.CancelScope()
        self._since: float | None = None
        self._tick: asyncio.TimerHandle | None = None
        self._had_grace = False

    @property
    def expired(self) -> bool:
        return self._scope.cancelled_caught

    def start(self) -> "TimeLimit":
        self.stop()
        self._since = anyio.current_time()
        if self._limit is not None:
            delay = max(0, min(_TICK_SECONDS, self._limit - self.used))
            self._tick = asyncio.get_running_loop().call_later(delay, self._check)
        return self

    def restart(self) -> None:
        self.stop()
        self.used, self._limit, self._had_grace = 0.0, self._seconds, False
        self.start()

    def stop(self) -> None:
        if self._since is None:
            return
        now = anyio.current_time()
        if self._tick and self._limit is not None:
            self._tick.cancel()
            if now > self._tick.when() + _LATE_SECONDS:
                now = self._tick.when()
                if not self._had_grace and self.used + now - self._since > self._limit - _GRACE_SECONDS:
                    self._limit += _GRACE_SECONDS  # to read what has come meanwhile
                    self._had_grace = True
        self.used += now - self._since
        self._since = self._tick = None

    def __enter__(self) -> "TimeLimit":
        self._scope.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self.stop()
        return bool(self._scope.__exit__(kind, error, traceback))

    def _check(self) -> None:
        self.stop()
        if self._limit is not None and self.used >= self._limit:
            self._scope.cancel()
        else:
            self.start()
