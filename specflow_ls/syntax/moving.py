"""The part of a tree that lies behind an edit, at its new offsets.

A moved collection keeps the parsed one as its `origin`, and moves its children only when they are asked for.
So two collections with the same origin hold the same data.
"""

from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, Span


def moved(node: Node, by: int) -> Node:
    """Of a tree without aliases."""
    if not by:
        return node
    if isinstance(node, Scalar):
        return moved_scalar(node, by)
    return _MovedMapping(node, by) if isinstance(node, Mapping) else _MovedSequence(node, by)


def moved_scalar(node: Scalar, by: int) -> Scalar:
    return Scalar(node.start + by, node.end + by, node.text, node.plain)


def key_span(root: Node, path: KeyPath) -> Span | None:
    """Of the key that `descend` gives. It moves nothing on the way, since a check may ask for thousands."""
    key, node, by = None, root, 0
    for part in path:
        if not isinstance(node, Scalar) and node.origin:
            by += node.start - node.origin.start
            node = node.origin
        if isinstance(node, Mapping) and isinstance(part, str) and part in node.values:
            key, node = Span(node.keys[part].start + by, node.keys[part].end + by), node.values[part]
        elif isinstance(node, Sequence) and isinstance(part, int) and part < len(node.items):
            key, node = None, node.items[part]
        else:
            break
    return key


class _MovedMapping(Mapping):
    __slots__ = ()

    def __init__(self, node: Mapping, by: int) -> None:
        self.start, self.end, self.flow = node.start + by, node.end + by, node.flow
        self.origin = node.origin or node
        self.aliases = self.model = self._in_order = None

    def __getattr__(self, name: str) -> object:
        if name not in ("keys", "values") or (origin := self.origin) is None:
            raise AttributeError(name)
        by = self.start - origin.start
        if name == "keys":
            self.keys = {key: moved_scalar(node, by) for key, node in origin.keys.items()}
            return self.keys
        self.values = {key: moved(node, by) for key, node in origin.values.items()}
        return self.values


class _MovedSequence(Sequence):
    __slots__ = ()

    def __init__(self, node: Sequence, by: int) -> None:
        self.start, self.end, self.flow = node.start + by, node.end + by, node.flow
        self.origin = node.origin or node
        self.aliases = None

    def __getattr__(self, name: str) -> object:
        if name != "items" or (origin := self.origin) is None:
            raise AttributeError(name)
        by = self.start - origin.start
        self.items = [moved(node, by) for node in origin.items]
        return self.items
