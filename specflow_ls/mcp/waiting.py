"""How a tool waits for runs, in its thread."""

import time
from collections.abc import Callable

from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.system.sleeping import Listeners, tell_all


class Waits:
    def __init__(self) -> None:
        self._is_closing = False
        self._listeners = Listeners()

    def end_all(self) -> None:
        """Or the server's exit would wait for them."""
        self._is_closing = True
        tell_all(self._listeners)

    def wait(self, runs: list[Run], seconds: float, until: Callable[[], bool]) -> None:
        """Also ends when none of them is running."""
        deadline = time.monotonic() + seconds
        with RunSleeper(self._listeners) as sleeper:
            while working := [run for run in runs if run.status == "running"]:
                if until() or self._is_closing or (left := deadline - time.monotonic()) <= 0:
                    return
                sleeper.follow(*working)
                sleeper.sleep(left)
                for run in working:
                    run.refresh(quietly=True)
