"""Completion and lenses in a test file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from string import ascii_lowercase, digits

from specflow_ls.ide.cursor import MARKER, Place, locate
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.lens import Lens
from specflow_ls.ide.suggestion import Completion, Kind
from specflow_ls.syntax.tree import Scalar, Span, keys_at
from specflow_ls.workflow.case_addresses import Target, pattern_of, target_of
from specflow_ls.workflow.cases import case_model_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Branching, Merge, Node, answers_when_spent, is_for_each
from specflow_ls.workflow.tokens import PREFIX

_OF_ADDRESSES = ascii_lowercase + digits + "-/@"
_MOST_INDEXES = 10


def complete_case(text: str, offset: int, graph: Graph | None) -> list[Completion]:
    start, end = len(text[:offset].rstrip(_OF_ADDRESSES)), len(text) - len(text[offset:].lstrip(_OF_ADDRESSES))
    as_one_word = text[:start] + re.sub("[/@]", "_", text[start:end]) + text[end:]
    if (place := locate(as_one_word, offset)) is None or place.scalar.text != MARKER:
        return []
    typed = text[place.word.start : offset]
    nodes = {address: target.node for address, target in _addresses(graph, typed)} if graph else {}
    if names := list(_names(place, graph, nodes)) if graph else []:
        is_key = place.is_key and not isinstance(place.path[-1], int)  # an item that is only begun looks like a key
        return [
            _key(text, place, graph, name, "reference") if is_key else Completion(name, "reference", place.word, name)
            for name in names
        ]
    model, present = case_model_at(place.path) if place.is_key else None, keys_at(place.root, *place.path)
    return [
        _key(text, place, graph, key, "key", about)
        for key, about in (model.described_keys() if model else {}).items()
        if key not in present
    ]


def case_lenses(text: str, uri: str) -> list[Lens]:
    root = mended_tree(text).root
    targets: list[tuple[Scalar, str, dict[str, list[str]]]]
    targets = [(key, "Run all", {}) for name, key in keys_at(root).items() if name == "cases"]
    targets += [(key, "Run", {"cases": [name]}) for name, key in keys_at(root, "cases").items()]
    return [
        Lens(Span(key.start, key.end), title, "specflow.test", {"uri": uri, "tell": True, **which})
        for key, title, which in targets
    ]


def _key(text: str, place: Place, graph: Graph | None, key: str, kind: Kind, about: str = "") -> Completion:
    colon = "" if text[place.word.end : place.word.end + 20].lstrip(" ").startswith(":") else ": "
    leads_on = bool(colon and graph and any(_names(place.value_of(key), graph, {})))
    return Completion(key, kind, place.word, key + colon, documentation=about, leads_on=leads_on)


def _addresses(graph: Graph, typed: str) -> Iterator[tuple[str, Target]]:
    """The nodes beside the one that is being typed, and what is directly inside those."""
    around = typed.rpartition("/")[0]
    if not around:
        for name in graph.nodes:
            yield name, Target(graph, name)
        for name in graph.nodes:
            yield from _directly_in(name, Target(graph, name))
    elif target := target_of(graph, around.rpartition("@")[0] if "@" in around.rpartition("/")[2] else around):
        yield from _directly_in(around, target)


def _directly_in(address: str, target: Target) -> Iterator[tuple[str, Target]]:
    if is_for_each(target.node) and not pattern_of(address).is_item:
        items = getattr(target.node, "for_each", None)
        count = min(len(items), _MOST_INDEXES) if isinstance(items, list) else 1
        yield from ((f"{address}/{index}", target) for index in range(count))
    if callee := target.graph.callee(target.id):
        yield from ((f"{address}/{name}", Target(callee, name)) for name in callee.nodes)


def _names(place: Place, graph: Graph, nodes: Mapping[str, Node]) -> Iterable[str]:
    """`nodes` are those that an address here can name."""
    match place.path[2:]:
        case ("variables",) if place.is_key:
            return (name.removeprefix(PREFIX) for name in graph.workflow.variables)
        case ("replies" | "handoffs" | "answers",) | ("expect", "prompts" | "notInPrompts") if place.is_key:
            return [address for address, node in nodes.items() if node.kind not in ("start", "end")]
        case ("expect", "merged") if place.is_key:
            return [address for address, node in nodes.items() if isinstance(node, Merge) and node.items]
        case ("replies", str(name), *_, "json") if place.is_key and (target := target_of(graph, name)):
            return (callee.workflow.outputs or ["result"]) if (callee := target.graph.callee(target.id)) else ()
        case ("expect", "path", int()):
            return nodes
        case ("expect", "status"):
            return ("success", "error", "paused")
        case ("replies" | "answers" as key, str(name), *rest) if (target := target_of(graph, name)) and isinstance(
            node := target.node, Branching
        ):
            is_item = len(rest) == 1 and isinstance(rest[0], int) and len(keys_at(place.root, *place.path)) <= 1
            choices = answers_when_spent(node) if key == "answers" else [*node.branches]
            return choices if is_item or (not place.is_key and rest[-1:] in ([], ["branch"])) else ()
    return ()
