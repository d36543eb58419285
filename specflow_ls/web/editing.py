"""Carries out a page's edits, and takes them back. In an editor each is also one step of the editor's own undo."""

from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, takewhile
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import CHANGED_MEANWHILE, DocumentHost, TextChange, text_of
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.rewriting import Rewritten
from specflow_ls.syntax.tree import Span
from specflow_ls.web.pictures import version_of
from specflow_ls.workspace.canvas import Canvas
from specflow_ls.workspace.writing import create_file

_MOST_STEPS = 50


@dataclass(frozen=True)
class Made:
    """What an edit comes to."""

    text: str  # the workflow's
    others: dict[Path, tuple[str, str]] = field(default_factory=dict)  # the old and new texts of other files
    created: dict[Path, str] = field(default_factory=dict)  # which stay when the edit is taken back
    arrange: Callable[[Canvas], None] | None = None


@dataclass(frozen=True, eq=False)
class _Step:
    """Each pair has what is there, and what takes its place."""

    texts: dict[Path, tuple[str, str]]
    positions: tuple[bytes | None, bytes | None] | None

    def reversed(self) -> "_Step":
        return _Step({path: pair[::-1] for path, pair in self.texts.items()}, self.positions and self.positions[::-1])


class Editing:
    def __init__(self, host: DocumentHost) -> None:
        self._host = host
        self._lock = anyio.Lock()
        self._steps: defaultdict[tuple[Path, str], deque[_Step]] = defaultdict(lambda: deque(maxlen=_MOST_STEPS))

    def canvas(self, path: Path) -> Canvas:
        return Canvas(self._host.workspace_of(path), path)

    def can(self, path: Path, direction: str, text: str) -> bool:
        return self._step(path, direction, text) is not None

    async def edit(self, path: Path, version: str | None, make: Callable[[Source], Made | None]) -> None:
        """`version` is that of the text which the person saw, unless `make` itself sees to what has changed."""
        async with self._lock:
            source = self._host.source(path)
            if version not in (None, version_of(source.text)):
                raise Refusal(CHANGED_MEANWHILE, "outdated")
            if (made := await run_sync(make, source)) is None:
                return
            for file, text in made.created.items():
                create_file(self._host.workspace_of(path).root, file, text.encode())
            texts, positions = {path: (source.text, made.text)} | made.others, None
            has_edited = await self._apply(texts)
            # An edit that has been made is no failure. The page says what is wrong with the positions.
            with suppress(*(Refusal, OSError) * has_edited):
                positions = await run_sync(_arranged, self.canvas(path), made.arrange) if made.arrange else None
            if has_edited or positions:
                self._steps[path, "undo"].append(_Step(texts, positions).reversed())
                self._steps[path, "redo"].clear()

    async def go(self, path: Path, direction: str) -> None:
        """`direction` is undo or redo."""
        async with self._lock:
            if (step := self._step(path, direction, self._host.source(path).text)) is None:
                raise Refusal(f"There is nothing to {direction}: the text is not as the graph left it.")
            for file, (text, _) in step.texts.items():
                if file != path and text_of(self._host, file) != text:
                    raise Refusal(f"That edit also changed {file.name}, which has changed again since.", "conflict")
            has_edited = await self._apply(step.texts)
            self._steps[path, direction].remove(step)
            if step.positions and (canvas := self.canvas(path)).stored() == step.positions[0]:
                await run_sync(canvas.store, step.positions[1])
            elif not has_edited:
                raise Refusal("The positions have been changed elsewhere since, so they stay as they are.", "conflict")
            self._steps[path, "redo" if direction == "undo" else "undo"].append(step.reversed())

    async def _apply(self, texts: dict[Path, tuple[str, str]]) -> bool:
        changes = [TextChange(file, old, _difference(old, new)) for file, (old, new) in texts.items() if old != new]
        if changes:
            await self._host.apply(*changes)
        return bool(changes)

    def _step(self, path: Path, direction: str, text: str) -> _Step | None:
        """Not only the last, since the editor's own undo may have gone back already."""
        return next((step for step in reversed(self._steps[path, direction]) if step.texts[path][0] == text), None)


def _arranged(canvas: Canvas, arrange: Callable[[Canvas], None]) -> tuple[bytes | None, bytes | None] | None:
    before = None
    with suppress(Refusal):  # Tidy sets such a file aside
        before = canvas.stored()
    arrange(canvas)
    return (before, after) if (after := canvas.stored()) != before else None


def _difference(old: str, new: str) -> Rewritten:
    """Of whole lines, so that no CRLF is split."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    starts = [*accumulate(map(len, before), initial=0)][head:]
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    stretches = (one[1:] for one in SequenceMatcher(None, before, after).get_opcodes() if one[0] != "equal")
    return Rewritten(new, [Edit(Span(starts[a], starts[b]), "".join(after[c:d])) for a, b, c, d in stretches])


def _shared(one: list[str], other: list[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))
