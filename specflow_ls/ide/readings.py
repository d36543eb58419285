"""Which values of a workflow hold names, and who reads them. It goes by the tree, so that half a node will do."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Sequence, child, items_at
from specflow_ls.workflow.nodes import NODE_KINDS

# Of all kinds, since a node that is being typed may not have one yet.
_TEXT_KEYS = {key for kind in NODE_KINDS.values() for key in kind.TRAITS.texts}
_PROGRAM_KEYS = {key for kind in NODE_KINDS.values() for key in kind.TRAITS.programs}
_HOLDERS = {
    "nodes": {*_TEXT_KEYS, "decisionCriteria", "show", "message", "let", "branches", "forEach", "where"}
    | {"tasks", "mayRevert"},
    "edges": {"when", "handoffPrompt"},
}


class Reading(NamedTuple):
    """Besides names, a `work` text has the node's tags, and a `judgement` has the input."""

    use: Literal["work", "judgement", "result", "bound", "expression"]
    node: str | None  # None for the workflow's outputs
    is_after: bool = False  # it is read when the node has done its work
    let: str | None = None  # the key that it computes
    is_list: bool = False  # it makes the node's list, so there is no item yet


def readings_at(root: Node | None, path: KeyPath) -> list[Reading]:
    """An edge from a list is read by each of its nodes."""
    match path:
        case ("nodes", str(node), "let", str(key)):
            return [Reading("expression", node, let=key)]
        case ("nodes", str(node), "branches", _, "when" | "maxTraversals" as key):
            return [Reading("expression" if key == "when" else "bound", node)]
        case ("nodes", str(node), "decisionCriteria") | ("nodes", str(node), "show", int()):
            return [Reading("judgement", node)]
        case ("nodes", str(node), "forEach", *rest):
            return [Reading("work" if rest else "expression", node, is_list=True)]
        case ("nodes", str(node), "where"):
            return [Reading("expression", node)]
        case ("nodes", str(node), "with", _, *_):
            return [Reading("work", node)]
        case ("nodes", str(node), "message") | ("nodes", str(node), "tasks" | "mayRevert", int()):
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
    holders: list[tuple[KeyPath, Node | None]] = [((key,), child(root, key)) for key in ("let", "outputs")]
    for section, keys in _HOLDERS.items():
        for place, entry in _children(child(root, section)):
            holders += [((section, place, key), value) for key, value in _children(entry) if key in keys]
    for path, value in holders:  # which grows
        if isinstance(value, Scalar):
            yield from ((value, reading) for reading in readings_at(root, path))
        else:
            holders += [((*path, key), inner) for key, inner in _children(value)]


def scalars_at(root: Node | None, *path: str | int) -> list[Scalar]:
    """Of a key that takes one value or a list."""
    value = child(root, *path)
    return [value] if isinstance(value, Scalar) else [one for one in items_at(value) if isinstance(one, Scalar)]


def _children(node: Node | None) -> Iterable[tuple[str | int, Node]]:
    return (
        node.values.items()
        if isinstance(node, Mapping)
        else enumerate(node.items if isinstance(node, Sequence) else ())
    )
