"""Carries out a page's edits, and takes them back. In an editor each is also one step of the editor's own undo."""

from collections import defaultdict, deque
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import CHANGED_MEANWHILE, DocumentHost
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.rewriting import Rewritten
from specflow_ls.syntax.tree import Span
from specflow_ls.web.pictures import version_of

_MOST_STEPS = 50


class Editing:
    def __init__(self, host: DocumentHost) -> None:
        self._host = host
        self._lock = anyio.Lock()
        # Each step is a text, and the text to go back to from it.
        self._steps: defaultdict[tuple[Path, str], deque[tuple[str, str]]] = defaultdict(
            lambda: deque(maxlen=_MOST_STEPS)
        )

    def can(self, path: Path, direction: str, text: str) -> bool:
        return self._step(path, direction, text) is not None

    async def edit(self, path: Path, version: str, make: Callable[[Source], Rewritten]) -> None:
        async with self._lock:
            source = self._host.source(path)
            if version_of(source.text) != version:
                raise Refusal(CHANGED_MEANWHILE, "outdated")
            if (result := await run_sync(make, source)).edits:
                await self._host.apply(path, source, result)
                self._steps[path, "undo"].append((result.text, source.text))
                self._steps[path, "redo"].clear()

    async def go(self, path: Path, direction: str) -> None:
        """`direction` is undo or redo."""
        async with self._lock:
            source = self._host.source(path)
            if (step := self._step(path, direction, source.text)) is None:
                raise Refusal(f"There is nothing to {direction}: the text is not as the graph left it.")
            await self._host.apply(path, source, _difference(*step))
            self._steps[path, direction].remove(step)
            self._steps[path, "redo" if direction == "undo" else "undo"].append(step[::-1])

    def _step(self, path: Path, direction: str, text: str) -> tuple[str, str] | None:
        """Not only the last, since the editor's own undo may have gone back already."""
        return next((step for step in reversed(self._steps[path, direction]) if step[0] == text), None)


def _difference(old: str, new: str) -> Rewritten:
    """Of whole lines, so that no CRLF is split."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    start, kept = len("".join(before[:head])), len("".join(before[len(before) - tail :]))
    return Rewritten(new, [Edit(Span(start, len(old) - kept), new[start : len(new) - kept])])


def _shared(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))
