"""Parses only the entries that an edit has touched. The tree is always the one that `parse` gives.

The touched entries of one section, or else the touched sections, are parsed by themselves, with a stand-in for the
entry after them. If the stand-in is read as that entry was, the parser meets the rest of the text in the same state.
"""

from bisect import bisect_left, bisect_right
from collections import abc
from typing import NamedTuple

from specflow_ls.syntax.builder import MAX_VALUES
from specflow_ls.syntax.lines import line_around, line_start
from specflow_ls.syntax.moving import moved, moved_scalar
from specflow_ls.syntax.parse import is_too_large, parse
from specflow_ls.syntax.shortening import indent_of
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Sequence, Span, Tree
from specflow_ls.text import changed_part

_Block = Mapping | Sequence
_SECTION, _NEXT = "section:\n", "zzNextzz"


class Parsed(NamedTuple):
    text: str
    tree: Tree


class Reparser:
    """For the versions of one text. Threads may share it."""

    def __init__(self) -> None:
        self._last: Parsed | None = None

    def parse(self, text: str) -> Tree:
        tree = reparse(self._last, text)
        if tree.separable is not None:
            self._last = Parsed(text, tree)
        return tree

    def try_out(self, text: str) -> Tree:
        """For a text that is no version, with the quick parser alone."""
        return reparse(self._last, text, quick=True)


def reparse(earlier: Parsed | None, text: str, *, quick: bool = False) -> Tree:
    if earlier and earlier.text == text and earlier.tree.separable is not None:
        return earlier.tree
    if earlier and not is_too_large(text) and (tree := _Edit(earlier, text).tree()):
        return tree
    return parse(text, quick=quick)


class _Edit:
    def __init__(self, earlier: Parsed, text: str) -> None:
        self._old, self._tree = earlier
        self._new = text
        self._changed = Span(*changed_part(self._old, text))
        self._growth = len(text) - len(self._old)

    def tree(self) -> Tree | None:
        """None if the whole text has to be parsed."""
        root, count = self._tree.root, self._tree.separable
        if count is None or not isinstance(root, Mapping) or root.flow or indent_of(self._old, root, root.start) != "":
            return None
        found = self._in_section(root) or self._spliced(root, len(self._old), is_section=False)
        if found is None or count + found[1] > MAX_VALUES:
            return None
        return Tree(found[0], [], complete=True, separable=count + found[1])

    def _in_section(self, root: Mapping) -> tuple[Node, int] | None:
        keys = [*root.keys.values()]
        if (touched := self._touched(root, keys, len(self._old))) is None or len(touched[0]) != 1:
            return None
        (place,), end = touched[0], touched[1].end
        section = root.values[keys[place].text]
        if isinstance(section, Scalar) or section.flow or not (found := self._spliced(section, end, is_section=True)):
            return None
        new = Mapping(0, found[0].end, keys={keys[place].text: keys[place]}, values={keys[place].text: found[0]})
        whole = self._joined(root, touched[0], new)
        return (whole, found[1]) if whole else None

    def _spliced(self, block: _Block, end: int, *, is_section: bool) -> tuple[Node, int] | None:
        """With the number of values that it has gained. `end` is where the text after the block begins."""
        entries: abc.Sequence[Node] = [*block.keys.values()] if isinstance(block, Mapping) else block.items
        if (touched := self._touched(block, entries, end)) is None:
            return None
        places, span = touched
        head, is_last = _SECTION * is_section, places.stop == len(entries)
        part = head + self._new[span.start : span.end + self._growth]
        if not is_last:
            indent = indent_of(self._old, block, entries[0].start)
            stand_in = f"{indent}{_NEXT}: 0" if isinstance(block, Mapping) else f"{indent}- {_NEXT}"
        else:
            stand_in = f"{_NEXT}: 0" * (span.end < len(self._old))
        tree = parse(part + stand_in, quick=True)
        if tree.separable is None or not isinstance(top := tree.root, Mapping):
            return None
        new = top.values.get(_SECTION[:-2]) if is_section else top
        holder = top if is_last else new
        if stand_in and not _take_last(holder, len(part) + stand_in.index(_NEXT)):
            return None
        if not isinstance(new, _Block) or (is_section and len(top.values) > 1):
            return None
        if isinstance(whole := moved(new, span.start - len(head)), Scalar):
            return None
        olds = [*block.values.values()] if isinstance(block, Mapping) else block.items
        lost = sum(map(_count, olds[places.start : places.stop]))
        joined = self._joined(block, places, whole)
        return (joined, _count(new) - 1 - lost) if joined else None

    def _touched(self, block: _Block, entries: abc.Sequence[Node], end: int) -> tuple[range, Span] | None:
        """The entries to parse again, and their lines. The first line of the first is not touched."""
        old, changed = self._old, self._changed
        first = bisect_left(entries, changed.start + 1, key=lambda one: line_around(old, one.start)[1] + 2) - 1
        ends_a_line = self._new.endswith("\n", 0, changed.end + self._growth)
        after = bisect_right(entries, changed.end - ends_a_line, key=lambda one: line_around(old, one.start)[0])
        if first < 0 or after <= first:
            return None
        starts = [one.start for one in (entries[0], entries[first], *entries[after : after + 1])]
        if len(indents := {indent_of(old, block, start) for start in starts}) > 1 or None in indents:
            return None
        return range(first, after), Span(line_start(old, starts[1]), line_start(old, starts[2]) if starts[2:] else end)

    def _joined(self, block: _Block, places: range, new: _Block) -> _Block | None:
        """`block` with the entries of `new` at `places`. None if a key then appears twice."""
        by, first, after = self._growth, places.start, places.stop
        if isinstance(block, Sequence) and isinstance(new, Sequence):
            items = [*block.items[:first], *new.items, *(moved(item, by) for item in block.items[after:])]
            return Sequence(block.start, block.end + by if after < len(block.items) else new.end, items=items)
        if isinstance(block, Sequence) or isinstance(new, Sequence):
            return None
        keys, values = [*block.keys.values()], [*block.values.values()]
        end = block.end + by if after < len(keys) else new.end
        keys[first:] = [*new.keys.values(), *(moved_scalar(key, by) for key in keys[after:])]
        values[first:] = [*new.values.values(), *(moved(value, by) for value in values[after:])]
        if len(named := {key.text: key for key in keys}) < len(keys):
            return None
        return Mapping(block.start, end, keys=named, values=dict(zip(named, values, strict=True)))


def _take_last(block: Node | None, start: int) -> bool:
    """Removes the stand-in, if it is the block's last entry."""
    if isinstance(block, Mapping) and _NEXT in block.keys and block.keys.pop(_NEXT).start == start:
        del block.values[_NEXT]
        return True
    return isinstance(block, Sequence) and block.items.pop().start == start


def _count(node: Node) -> int:
    if isinstance(node, Mapping):
        return 1 + sum(map(_count, (node.origin or node).values.values()))
    return 1 + sum(map(_count, (node.origin or node).items)) if isinstance(node, Sequence) else 1
