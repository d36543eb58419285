"""Completion and lenses in a test file."""

from collections.abc import Iterable

from specflow_ls.ide.cursor import MARKER, Place, locate
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.lens import Lens
from specflow_ls.ide.suggestion import Completion
from specflow_ls.syntax.tree import Scalar, Span, keys_at
from specflow_ls.workflow.cases import case_model_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Branching, answers_when_spent
from specflow_ls.workflow.tokens import PREFIX


def complete_case(text: str, offset: int, graph: Graph | None) -> list[Completion]:
    if (place := locate(text, offset)) is None or place.scalar.text != MARKER:
        return []
    if names := list(_names(place, graph)) if graph else []:
        is_key = place.is_key and not isinstance(place.path[-1], int)  # an item that is only begun looks like a key
        return [Completion(name, "reference", place.word, name + _colon(text, place) * is_key) for name in names]
    model, present = case_model_at(place.path) if place.is_key else None, keys_at(place.root, *place.path)
    return [
        Completion(key, "key", place.word, key + _colon(text, place), documentation=about)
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


def _colon(text: str, place: Place) -> str:
    return "" if text[place.word.end : place.word.end + 20].lstrip(" ").startswith(":") else ": "


def _names(place: Place, graph: Graph) -> Iterable[str]:
    working = [name for name, node in graph.nodes.items() if node.kind not in ("start", "end")]
    match place.path[2:]:
        case ("variables",) if place.is_key:
            return (name.removeprefix(PREFIX) for name in graph.workflow.variables)
        case ("replies" | "handoffs" | "answers",) | ("expect", "prompts" | "notInPrompts") if place.is_key:
            return working
        case ("expect", "path", int()):
            return graph.nodes
        case ("expect", "status"):
            return ("success", "error", "paused")
        case ("replies" | "answers" as key, str(name), *rest) if isinstance(node := graph.nodes.get(name), Branching):
            is_item = len(rest) == 1 and isinstance(rest[0], int) and len(keys_at(place.root, *place.path)) <= 1
            choices = answers_when_spent(node) if key == "answers" else [*node.branches]
            return choices if is_item or (not place.is_key and rest[-1:] in ([], ["branch"])) else ()
    return ()
