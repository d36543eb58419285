"""A limit on how long an agent may send nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from specflow_ls.agents.processes.process import AgentProcess
from specflow_ls.agents.processes.time_limit import TimeLimit
from specflow_ls.text import duration


class IdleLimit:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._clock = TimeLimit(seconds)
        self._is_watching = False
        self._waits = 0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Cancels the block when the limit is reached. Call `check` afterwards."""
        self._is_watching = self._seconds is not None
        try:
            with self._clock.start():
                yield
        finally:
            self._is_watching = False

    def heard(self) -> None:
        if self._is_watching and not self._waits:
            self._clock.restart()

    @contextmanager
    def excused(self) -> Iterator[None]:
        """While the agent waits for a person."""
        self._clock.stop()
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            self.heard()

    def check(self, process: AgentProcess) -> None:
        if self._clock.expired:
            raise process.failure(f'sent nothing within the "idleTimeout" of {duration(self._seconds or 0)}.')
