"""How a page's feed waits."""

from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.system.sleeping import Listeners

_AT_WORK_SECONDS = 0.08
_SETTLING_SECONDS = 0.5  # a feed may put off a costly part of a look for less than this
_IDLE_SECONDS = 30  # only a search finds a workflow in a new place


class FeedSleeper(RunSleeper):
    def __init__(self, listeners: Listeners) -> None:
        super().__init__(listeners)
        self._is_settled = False

    async def rest(self, *, is_at_work: bool) -> None:
        """`is_at_work`: this process has work under way that shows in no file, such as a chat's turn."""
        idle = _IDLE_SECONDS if self._is_settled else _SETTLING_SECONDS
        was_woken = await self.wait(_AT_WORK_SECONDS if is_at_work else idle)
        self._is_settled = not (was_woken or is_at_work)
