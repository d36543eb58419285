"""A second click on a lens must not open a second dialog behind the first, or start the same work twice."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

_SECONDS = 2.0  # and no longer, since a client need not ever answer a dialog
_BETWEEN_CLICKS_SECONDS = 0.6


class DoubleClicks:
    def __init__(self) -> None:
        self._pending: dict[str, tuple[float, float, asyncio.Future[Any]]] = {}

    async def once(self, click: str, work: Callable[[], Awaitable[Any]], *, is_quick: bool = False) -> Any:
        """The same click, while the first is pending, gets its result. `is_quick` work may be done by the second."""
        now = anyio.current_time()
        self._pending = {
            key: (at, at_least, one)
            for key, (at, at_least, one) in self._pending.items()
            if now - at < (at_least if one.done() else _SECONDS)
        }
        if click not in self._pending:
            self._pending[click] = now, _BETWEEN_CLICKS_SECONDS * is_quick, asyncio.ensure_future(work())
        return await asyncio.shield(self._pending[click][2])
