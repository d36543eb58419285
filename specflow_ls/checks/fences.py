"""A workflow that was pasted with its Markdown code fence, as from a chat."""

import re
from collections.abc import Iterator
from itertools import islice

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import Span

_FENCE = re.compile(r"(?m)(?:^|(?<=\A\ufeff))(?P<indent> *)(?P<marks>`{3,}|~{3,})(?P<info>[^`\r\n]*)(?:\r?\n|\Z)")
_SECTION = re.compile(r"""(?m)^\ufeff?[ {]*["']?(?:version|sessions|nodes)["']? *:""")
_PROSE = re.compile(r"(?m)(?:^(?!\ufeff)|(?<=\A\ufeff))(?![ \t]*(?:#|\r?$))")
_MOST_FENCES, _MOST_PROSE = 200, 500
_MESSAGE = "This is a Markdown code fence, which is not YAML. Remove it."

_Fence = re.Match[str]


def pasted_fence(text: str, stopped: int) -> Finding | None:
    """For a text that the parser gave up on at `stopped`. The fences inside its prompts stay."""
    fences = list(islice(_FENCE.finditer(text), _MOST_FENCES))
    for opening, closing in _blocks(fences):
        if _SECTION.search(text, 0, opening.start()):
            break
        if _SECTION.search(text, opening.end(), closing.start() if closing else len(text)):
            return _finding(opening, _around_the_whole(text, opening, closing))
    line = line_around(text, stopped)[0]
    for place, fence in enumerate(fences):
        if fence.start() == line and fence["info"].strip().lower() in ("", "yaml", "yml"):
            # Around some nodes, or only the closing one. If that is not all, it may be a prompt's, badly indented.
            edits = _removals(fence, _closing(fence, fences[place + 1 :]))
            if parse(apply_edits(text, edits)).complete:
                return _finding(fence, Fix("Remove the Markdown fence", *reversed(edits)))
    return None


def _blocks(fences: list[_Fence]) -> Iterator[tuple[_Fence, _Fence | None]]:
    while fences:
        yield fences[0], (closing := _closing(fences[0], fences[1:]))
        fences = fences[fences.index(closing) + 1 :] if closing else []


def _closing(opening: _Fence, later: list[_Fence]) -> _Fence | None:
    """A prompt's own fences are further in."""
    bare = (one for one in later if not one["info"].strip() and one["marks"].startswith(opening["marks"]))
    return next((one for one in bare if len(one["indent"]) <= len(opening["indent"])), None)


def _removals(*fences: _Fence | None) -> list[Edit]:
    return [Edit(Span(*fence.span()), "") for fence in fences if fence]


def _around_the_whole(text: str, opening: _Fence, closing: _Fence | None) -> Fix:
    """What was pasted before and after it is kept, as comments."""
    starts = [one.start() for one in _PROSE.finditer(text, 0, opening.start())]
    starts += [one.start() for one in _PROSE.finditer(text, closing.end())] if closing else []
    edits = [*_removals(opening, closing), *(Edit(Span(at, at), "# ") for at in starts[:_MOST_PROSE])]
    title = "Remove the Markdown fence" + ", and make comments of the text around it" * bool(starts)
    return Fix(title, *sorted(edits, key=lambda edit: edit.span, reverse=True))


def _finding(fence: _Fence, fix: Fix) -> Finding:
    return Finding("syntax", _MESSAGE, Span(fence.start("marks"), fence.end("info")), [fix])
