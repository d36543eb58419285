"""A second click on a lens must not open a second dialog behind the first."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import anyio

_SECONDS = 2.0  # and no longer, since a client need not ever answer a dialog


class DoubleClicks:
    def __init__(self) -> None:
        self._pending: dict[str, tuple[float, asyncio.Future[Any]]] = {}

    async def once(self, click: str, work: Callable[[], Awaitable[Any]]) -> Any:
        """The same click, while the first is pending, gets its result."""
        now = anyio.current_time()
        self._pending = {
            key: (at, one) for key, (at, one) in self._pending.items() if now - at < _SECONDS and not one.done()
        }
        if click not in self._pending:
            self._pending[click] = now, asyncio.ensure_future(work())
        return await asyncio.shield(self._pending[click][1])
