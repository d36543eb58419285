"""Builds the tree from parser events, without recursion: ruamel's own composer crashes on deep text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import events as yaml

from specflow_ls.syntax.tree import Mapping, Node, Problem, Scalar, Sequence, Span
from specflow_ls.text import quoted, suggestion

MAX_DEPTH = 64
MAX_VALUES = 200_000
MAX_CHARACTERS = 5 * 1024 * 1024  # what a file of the largest size could hold without aliases


class Abandoned(Exception):
    """Reading on would be pointless or costly."""

    def __init__(self, code: str, message: str, start: int, end: int) -> None:
        self.problem = Problem(code, message, Span(start, end))


@dataclass(slots=True)
class _Open:
    node: Mapping | Sequence
    anchor: str | None
    values_before: int
    characters_before: int
    height: int = 1
    key: Node | None = None
    merged: list[Mapping] | None = None


@dataclass(frozen=True)
class _Anchor:
    node: Node
    values: int
    characters: int
    height: int


class Builder:
    def __init__(self, text: str, shift: int, restore: Callable[[str], str] | None) -> None:
        """`shift` is added to each event's offset, and `restore` is applied to each scalar."""
        self.root: Node | None = None
        self.problems: list[Problem] = []
        self.anchored: set[int] = set()
        self.has_merge_key = False
        self._text = text
        self._shift = shift
        self._restore = restore
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchor] = {}
        self.values = 0
        self._characters = 0
        self._last_end = 0  # of the last scalar, alias or closing bracket

    @property
    def in_flow(self) -> bool:
        return bool(self._open) and self._open[-1].node.flow

    def build(self, events: Iterable[Any]) -> None:
        for event in events:
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._start(Mapping(*self._span(event)), event)
            elif kind is yaml.SequenceStartEvent:
                self._start(Sequence(*self._span(event)), event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end(event)
            elif kind is yaml.AliasEvent:
                self._alias(event)

    def _span(self, event: Any) -> tuple[int, int]:
        # Not the mark's line, which counts U+2028 as a break.
        return event.start_mark.index + self._shift, event.end_mark.index + self._shift

    def _scalar(self, event: Any) -> None:
        text = self._restore(event.value) if self._restore else event.value
        start = event.start_mark.index + self._shift
        self._last_end = end = event.end_mark.index + self._shift
        node = Scalar(start, end, text, not event.style and event.implicit[0])
        self._characters += len(text)
        if event.anchor:
            self._anchor(event.anchor, _Anchor(node, 1, len(text), 0))
        self._add(node, 1)

    def _start(self, node: Mapping | Sequence, event: Any) -> None:
        self._check_depth(1, node.start, node.end)
        before, node.flow = self.values, bool(event.flow_style)
        self._add(node, 1)
        self._open.append(_Open(node, event.anchor, before, self._characters))

    def _end(self, event: Any) -> None:
        closed = self._open.pop()
        node = closed.node
        # The event of a block's end lies at whatever comes next, past any comments.
        self._last_end = node.end = event.end_mark.index + self._shift if node.flow else self._last_end
        if isinstance(node, Mapping):
            for source in closed.merged or ():
                for name, key in source.keys.items():
                    if name not in node.keys:
                        node.keys[name], node.values[name] = key, source.values[name]
        if closed.anchor:
            values, characters = self.values - closed.values_before, self._characters - closed.characters_before
            self._anchor(closed.anchor, _Anchor(node, values, characters, closed.height))
        if self._open:
            self._grow(closed.height)
            self._pair(self._open[-1], node)

    def _anchor(self, name: str, anchor: _Anchor) -> None:
        self._anchors[name] = anchor
        self.anchored.add(anchor.node.start)
        self.anchored.update(outer.node.start for outer in self._open)

    def _alias(self, event: Any) -> None:
        start, end = self._span(event)
        if (anchor := self._anchors.get(event.anchor)) is None:
            advice = suggestion(event.anchor, self._anchors, "If this is text, put it in quotes.")
            message = f"The alias {quoted('*' + event.anchor)} has no finished anchor above it. {advice}"
            raise Abandoned("syntax", message, start, end)
        self._check_depth(anchor.height, start, end)
        self._characters += anchor.characters
        self._count(anchor.values, start, end)
        node, self._last_end = anchor.node, end
        if self._open:
            self._grow(anchor.height)
            holder, key = self._open[-1].node, self._open[-1].key
            part = len(holder.items) if isinstance(holder, Sequence) else key.text if isinstance(key, Scalar) else ""
            holder.aliases = holder.aliases or {}
            holder.aliases[part] = Span(start, end)
        if isinstance(node, Scalar):
            self._add(Scalar(start, end, node.text, node.plain, node), 0)
        else:
            self._add(node, 0)
            self._pair(self._open[-1], node)

    def _add(self, node: Node, values: int) -> None:
        """Hang a node in the tree at once, so that a later syntax error leaves what was read."""
        if not self._open:
            self._set_root(node)
            return
        parent = self._open[-1]
        holder, key = parent.node, parent.key
        if isinstance(holder, Sequence):
            holder.items.append(node)
        elif key is None:
            if isinstance(node, Scalar):
                parent.key = self._without_colon(node) if holder.flow else node
            return
        elif isinstance(key, Scalar) and not (key.text == "<<" and key.plain):
            parent.key = None if isinstance(node, Scalar) else key
            if key.text in holder.keys:
                message = f"The key {quoted(key.text)} appears twice in this map. Rename or remove one."
                self.problems.append(Problem("duplicate-key", message, Span(key.start, key.end)))
            else:
                holder.keys[key.text], holder.values[key.text] = key, node
        elif isinstance(node, Scalar):
            self._pair(parent, node)
        self._count(values, node.start, node.end)

    def _pair(self, parent: _Open, node: Node) -> None:
        """Take note that a key or value of `parent` is now whole."""
        if isinstance(parent.node, Sequence):
            return
        key, parent.key = parent.key, None
        if key is None:
            parent.key = node
            message = 'A key must be text. If this value starts with "{" or "[", put it in quotes.'
            self.problems.append(Problem("syntax", message, Span(node.start, node.end)))
        elif isinstance(key, Scalar) and key.text == "<<" and key.plain:
            sources = node.items if isinstance(node, Sequence) else [node]
            maps = [source for source in sources if isinstance(source, Mapping)]
            self.has_merge_key = True
            parent.merged = [*(parent.merged or ()), *maps]
            if len(maps) < len(sources):
                message = 'The merge key "<<" takes a map or a list of maps, such as "<<: *defaults".'
                self.problems.append(Problem("syntax", message, Span(key.start, key.end)))

    def _without_colon(self, key: Scalar) -> Scalar:
        # The pure parser reads `{pass:, fail:}` as the keys "pass:" and "fail:".
        if key.plain and key.text.endswith(":") and self._text[key.end : key.end + 1] in (",", "}"):
            return Scalar(key.start, key.end - 1, key.text[:-1].rstrip(), True)
        return key

    def _set_root(self, node: Node) -> None:
        if isinstance(node, Scalar) and node.start == node.end:
            return  # a stray `---` makes an empty document
        if self.root is not None:
            message = 'A file holds one workflow, but a second YAML document starts here. Remove the "---".'
            raise Abandoned("syntax", message, node.start, node.start + 1)
        self.root = node

    def _grow(self, child_height: int) -> None:
        parent = self._open[-1]
        parent.height = max(parent.height, child_height + 1)

    def _check_depth(self, height: int, start: int, end: int) -> None:
        if len(self._open) + height > MAX_DEPTH:
            message = f"The file nests deeper than the limit of {MAX_DEPTH} levels. Flatten it."
            raise Abandoned("too-large", message, start, end)

    def _count(self, values: int, start: int, end: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            message = f"With aliases expanded, the file passes the limit of {MAX_VALUES:,} values. Split it."
            raise Abandoned("too-large", message, start, end)
        if self._characters > MAX_CHARACTERS:
            message = "With aliases expanded, the file passes the limit of 5 MB of text. Split it."
            raise Abandoned("too-large", message, start, end)
