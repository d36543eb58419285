"""The tree that parsing gives. `start` and `end` are character offsets into the text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from specflow_ls.syntax.lines import line_around

KeyPath = tuple[str | int, ...]


class Span(NamedTuple):
    start: int
    end: int


@dataclass(slots=True)
class Scalar:
    start: int
    end: int
    text: str
    plain: bool
    anchored: "Scalar | None" = None  # for an alias, where the text is written


@dataclass(slots=True)
class Sequence:
    start: int
    end: int
    flow: bool = False
    aliases: dict[str | int, Span] | None = None  # where `*name` is written, for each item that is one
    items: list["Node"] = field(default_factory=list)
    origin: "Sequence | None" = None  # see `syntax.moving`


@dataclass(slots=True)
class Mapping:
    """Merge keys are already applied. An aliased collection is the anchored object itself."""

    start: int
    end: int
    flow: bool = False
    aliases: dict[str | int, Span] | None = None
    values: dict[str, "Node"] = field(default_factory=dict)
    keys: dict[str, Scalar] = field(default_factory=dict)
    origin: "Mapping | None" = None  # see `syntax.moving`
    model: object = None  # what it was read as, which stays true wherever an edit moves it
    _in_order: list[Scalar] | None = None

    def keys_in_order(self) -> list[Scalar]:
        """Its own keys, by offset."""
        if self._in_order is None:
            own = (key for key in self.keys.values() if key.start >= self.start)
            self._in_order = sorted(own, key=lambda key: key.start)
        return self._in_order


Node = Scalar | Sequence | Mapping


@dataclass(frozen=True)
class Problem:
    code: str
    message: str
    span: Span


@dataclass(frozen=True)
class Tree:
    """When `complete` is false, `root` holds only what came before the last problem."""

    root: Node | None
    problems: list[Problem]
    complete: bool
    anchored: frozenset[int] = frozenset()  # the start offsets of values that carry an anchor
    # How many values it has, if each entry can be parsed by itself: no problem, anchor, merge key or directive.
    separable: int | None = None


class Bare(str):
    """An unquoted number or boolean, kept as typed: the field that takes it decides what it is."""


_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_NUMBER_OR_BOOLEAN = re.compile(
    r"true|True|TRUE|false|False|FALSE|0o[0-7]+|0x[0-9a-fA-F]+|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)


def to_data(node: Node | None) -> object:
    """Plain dicts, lists, strings and None. The parser's nesting limit bounds this recursion."""
    if isinstance(node, Scalar):
        if not node.plain:
            return node.text
        if node.text in _NULLS:
            return None
        return Bare(node.text) if _NUMBER_OR_BOOLEAN.fullmatch(node.text) else node.text
    if isinstance(node, Mapping):
        return {key: to_data(value) for key, value in (node.origin or node).values.items()}
    return None if node is None else [to_data(item) for item in (node.origin or node).items]


def child(node: Node | None, *path: str | int) -> Node | None:
    """The value at `path`, if all of it exists."""
    for part in path:
        if isinstance(node, Mapping):
            node = node.values.get(str(part))
        elif isinstance(node, Sequence) and isinstance(part, int) and part < len(node.items):
            node = node.items[part]
        else:
            return None
    return node


def text_at(node: Node | None, *path: str | int) -> str | None:
    found = child(node, *path)
    return found.text if isinstance(found, Scalar) else None


def keys_at(node: Node | None, *path: str | int) -> dict[str, Scalar]:
    found = child(node, *path)
    return found.keys if isinstance(found, Mapping) else {}


def items_at(node: Node | None, *path: str | int) -> list[Node]:
    found = child(node, *path)
    return found.items if isinstance(found, Sequence) else []


def descend(root: Node, path: KeyPath) -> tuple[Scalar | None, Node]:
    """The key and value at `path`, or at as much of it as exists."""
    key, node = None, root
    for part in path:
        if isinstance(node, Mapping) and isinstance(part, str) and part in node.values:
            key, node = node.keys[part], node.values[part]
        elif isinstance(node, Sequence) and isinstance(part, int) and part < len(node.items):
            key, node = None, node.items[part]
        else:
            break
    return key, node


def first_line_at(text: str, root: Node, path: KeyPath) -> Span:
    """The key at `path`, or the first line of an item."""
    key, value = descend(root, path)
    shown = key or value
    return Span(shown.start, max(shown.start, min(shown.end, line_around(text, shown.start)[1])))


def entries_around(root: Node, offset: int) -> Iterator[tuple[KeyPath, int, Node]]:
    """From the outside in, each entry or item that holds `offset`: its path, where it starts, and its value."""
    path: KeyPath = ()
    node = root
    while not isinstance(node, Scalar):
        part: str | int
        if isinstance(node, Mapping):
            keys = node.keys_in_order()
            if (place := bisect_right(keys, offset, key=lambda key: key.start) - 1) < 0:
                return
            part, start, value = keys[place].text, keys[place].start, node.values[keys[place].text]
            end = max(keys[place].end, value.end)
        else:
            aliases, items = node.aliases or {}, node.items
            if (
                part := bisect_right(range(len(items)), offset, key=lambda at: aliases.get(at, items[at]).start) - 1
            ) < 0:
                return
            start, value, end = aliases.get(part, items[part]).start, items[part], items[part].end
        alias = (node.aliases or {}).get(part)
        if offset > (alias.end if alias else end):
            return
        path += (part,)
        yield path, start, value
        if alias:
            return
        node = value
