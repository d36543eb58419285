"""Whether a run's question still waits, since somebody may answer it elsewhere."""

from specflow_ls.engine import events as ev
from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import RunSleeper


class StillOpen:
    def __init__(self, run: Run, question: ev.Asked) -> None:
        self._run = run
        self._question = question

    def __call__(self) -> bool:
        self._run.refresh(quietly=True)
        return self._question in self._run.waiting

    async def until_closed(self) -> None:
        with RunSleeper(pause=0.2) as sleeper:
            while self():
                sleeper.follow(self._run)
                await sleeper.wait()
