"""Which values of a workflow hold names, and who reads them. It goes by the tree, so that half a node will do."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, child, items_at, keys_at
from specflow_ls.workflow.nodes import NODE_KINDS

# Of all kinds, since a node that is being typed may not have one yet.
_TEXT_KEYS = {key for kind in NODE_KINDS.values() for key in kind.TRAITS.texts}
_PROGRAM_KEYS = {key for kind in NODE_KINDS.values() for key in kind.TRAITS.programs}
_HOLDERS = {*_TEXT_KEYS, "decisionCriteria", "show", "message", "let", "branches"}


class Reading(NamedTuple):
    """Besides names, a `work` text has the node's tags, and a `judgement` has the input."""

    use: Literal["work", "judgement", "result", "bound", "expression"]
    node: str | None  # None for the workflow's outputs
    is_after: bool = False  # it is read when the node has done its work
    let: str | None = None  # the key that it computes


def readings_at(root: Node | None, path: KeyPath) -> list[Reading]:
    """An edge from a list is read by each of its nodes."""
    match path:
        case ("nodes", str(node), "let", str(key)):
            return [Reading("expression", node, let=key)]
        case ("nodes", str(node), "branches", _, "when" | "maxTraversals" as key):
            return [Reading("expression" if key == "when" else "bound", node)]
        case ("nodes", str(node), "decisionCriteria") | ("nodes", str(node), "show", int()):
            return [Reading("judgement", node)]
        case ("nodes", str(node), "message"):
            return [Reading("result", node)]
        case ("nodes", str(node), key, *rest) if key in _TEXT_KEYS and (key in _PROGRAM_KEYS) <= len(rest) <= 1:
            return [Reading("work", node)]
        case ("edges", int(), "when" | "handoffPrompt" as key):
            origins = [one.text for one in scalars_at(root, *path[:2], "from")] or [""]
            return [Reading("expression" if key == "when" else "judgement", origin, True) for origin in origins]
        case ("let", str(key)):
            return [Reading("expression", None, let=key)]
        case ("outputs", str()):
            return [Reading("result", None)]
    return []


def texts_with_names(root: Node | None) -> Iterator[tuple[Scalar, Reading]]:
    holders: list[KeyPath] = [("let",), ("outputs",)]
    for name in keys_at(root, "nodes"):
        holders += [("nodes", name, key) for key in keys_at(root, "nodes", name) if key in _HOLDERS]
    for index, edge in enumerate(items_at(root, "edges")):
        holders += [("edges", index, key) for key in ("when", "handoffPrompt") if key in keys_at(edge)]
    for holder in holders:
        for path, scalar in _leaves(child(root, *holder), holder):
            yield from ((scalar, reading) for reading in readings_at(root, path))


def scalars_at(root: Node | None, *path: str | int) -> list[Scalar]:
    """Of a key that takes one value or a list."""
    value = child(root, *path)
    return [value] if isinstance(value, Scalar) else [one for one in items_at(value) if isinstance(one, Scalar)]


def _leaves(node: Node | None, path: KeyPath) -> Iterator[tuple[KeyPath, Scalar]]:
    if isinstance(node, Scalar):
        yield path, node
    elif isinstance(node, Mapping | Sequence):
        for key, inner in node.values.items() if isinstance(node, Mapping) else enumerate(node.items):
            yield from _leaves(inner, (*path, key))
