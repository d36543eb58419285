"""Finds comments, which the parsers drop."""

import re
from collections.abc import Iterator

from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Span

_COMMENT = re.compile(r"(?<![^\s\ufeff])#[^\r\n]*")
_BLOCK_HEADER = re.compile(r"([&!]\S* +)*[|>][-+0-9]*(?=\s|$)")


def is_block_text(text: str, scalar: Scalar) -> bool:
    return not scalar.plain and bool(_BLOCK_HEADER.match(text, scalar.start, scalar.end))


def comments(text: str, node: Node | None, within: Span) -> Iterator[Span]:
    """`node` holds every scalar in the range, where a "#" is only text."""
    at = within.start
    for scalar in sorted(_scalars(node, within), key=lambda scalar: scalar.start):
        header = _BLOCK_HEADER.match(text, scalar.start, scalar.end) if not scalar.plain else None
        gap_end = line_around(text, scalar.start)[1] if header else scalar.start
        yield from (Span(*found.span()) for found in _COMMENT.finditer(text, at, gap_end))
        at = max(at, scalar.end)
    yield from (Span(*found.span()) for found in _COMMENT.finditer(text, at, within.end))


def _scalars(root: Node | None, within: Span) -> Iterator[Scalar]:
    todo, seen = [root] if root else [], set()
    while todo:
        node = todo.pop()
        if node.end <= within.start or node.start >= within.end or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, Scalar):
            yield node
        else:
            todo += [*node.keys.values(), *node.values.values()] if isinstance(node, Mapping) else node.items
