"""How a page's feed waits."""

import time

from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.system.sleeping import Listeners

SETTLING_SECONDS = 0.5  # a feed may put off a costly part of a look for no longer than this
_AT_WORK_SECONDS = 0.08
_SHORTEST_REST, _LONGEST_REST, _IDLE_SHARE = 10, 60, 0.0005


class FeedSleeper(RunSleeper):
    def __init__(self, *listening_to: Listeners) -> None:
        super().__init__(*listening_to)
        self._is_settled = False
        self._woken_at = time.process_time()

    async def rest(self, *, is_at_work: bool) -> None:
        """`is_at_work`: this process has work under way that shows in no file, such as a chat's turn.

        Even an idle feed looks now and then, since only a search finds a workflow in a new place.
        """
        cost = time.process_time() - self._woken_at
        idle = min(max(_SHORTEST_REST, cost / _IDLE_SHARE), _LONGEST_REST) if self._is_settled else SETTLING_SECONDS
        was_woken = await self.wait(_AT_WORK_SECONDS if is_at_work else idle)
        self._is_settled, self._woken_at = not (was_woken or is_at_work), time.process_time()
