"""Where a part of a value is written, through YAML's quotes, escapes and folded lines."""

import re
from collections.abc import Callable
from functools import cache

from specflow_ls.engine.replies import ARRAY, OBJECT, pieces_of
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Node, Scalar, Span

Locator = Callable[[Span], Span | None]

_OPENING = re.compile(r"""(?:[&!]\S*\s+)*(?:(["'])|[|>][^\r\n]*)?""")
_JSON = re.compile(f"{OBJECT.pattern}|{ARRAY.pattern}")
_ESCAPE = r"\\(?:x\w{2}|u\w{4}|U\w{8}|[^\snrtvf_NLP])"
# Group 1 is one character of the value, other than white space.
_LETTERS = {'"': re.compile(rf"(?s)({_ESCAPE}|[^\s\\])|\\."), "'": re.compile(r"(''|\S)"), None: re.compile(r"(\S)")}


def as_written(scalar: Scalar) -> Scalar:
    """An alias is no occurrence: the name is written at its anchor."""
    return scalar.anchored or scalar


def locator(text: str, scalar: Scalar) -> Locator:
    """From a span of the scalar's value to one of `text`. It gives None where it cannot be sure."""
    scalar = as_written(scalar)
    opening = _OPENING.match(text, scalar.start, scalar.end)
    assert opening, "all of the pattern is optional"
    start, end = opening.end(), scalar.end - bool(opening[1])
    if text[start:end] == scalar.text:
        return lambda span: Span(start + span.start, start + span.end)

    @cache
    def letters() -> dict[int, tuple[int, int]]:
        written = [one.span() for one in _LETTERS[opening[1]].finditer(text, start, end) if one[1]]
        meant = [place for place, letter in enumerate(scalar.text) if not letter.isspace()]
        return dict(zip(meant, written, strict=True)) if len(meant) == len(written) else {}

    def locate(span: Span) -> Span | None:
        first, last = letters().get(span.start), letters().get(span.end - 1)
        return Span(first[0], last[1]) if first and last else None

    return locate


def unpacked(text: str, value: Node | None) -> tuple[Node | None, Callable[[Scalar], Span | None]]:
    """A value that may be given as JSON in a string, and where each of its scalars has its content in `text`."""
    if not isinstance(value, Scalar):
        return value, lambda scalar: content(text, scalar)
    start, end = 0, len(value.text)
    if not (value.text.lstrip().startswith(("{", "[")) and parse(value.text).complete):
        # As in a reply, where the last JSON counts.
        if not (pieces := pieces_of(value.text, _JSON)):
            return value, lambda scalar: content(text, scalar)
        start, end = pieces[-1].start, pieces[-1].end
    tree, outer = parse(json := value.text[start:end]), locator(text, value)

    def locate(scalar: Scalar) -> Span | None:
        return (span := content(json, scalar)) and outer(Span(start + span.start, start + span.end))

    return tree.root if tree.complete else None, locate


def content(text: str, scalar: Scalar) -> Span | None:
    """Without its quotes and its anchor."""
    if scalar.plain and not scalar.anchored and scalar.end - scalar.start == len(scalar.text):
        return Span(scalar.start, scalar.end) if scalar.text else None
    return locator(text, scalar)(Span(0, len(scalar.text))) if scalar.text else None
