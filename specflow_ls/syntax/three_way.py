"""Merges two edits of one text, line by line."""

from difflib import SequenceMatcher


def merged(base: str, one: str, other: str) -> str | None:
    """None if both have changed the same lines differently, or have put different ones in the same place."""
    if base in (one, other) or one == other:
        return other if one == base else one
    lines = _lines(base)
    result, done, last = list[str](), 0, None
    for start, end, new in sorted({*_changes(lines, one), *_changes(lines, other)}):
        if start < done or (start, end) == last:
            return None
        result += [*lines[done:start], *new]
        done, last = end, (start, end)
    return ("\r\n" if "\r\n" in one else "\n").join([*result, *lines[done:]])


def _changes(lines: list[str], text: str) -> list[tuple[int, int, tuple[str, ...]]]:
    now = _lines(text)
    steps = SequenceMatcher(None, lines, now, autojunk=False).get_opcodes()
    return [(start, end, tuple(now[first:last])) for how, start, end, first, last in steps if how != "equal"]


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").split("\n")
