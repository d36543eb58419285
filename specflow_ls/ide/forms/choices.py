"""What a form's field can be filled with. It is what completion offers at the same place in the text."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple, TypedDict

from specflow_ls.checks.context import KnownAgents
from specflow_ls.ide.completion import Listing, names_of_keys, plain_values
from specflow_ls.ide.cursor import MARKER, Place
from specflow_ls.ide.offers import parts_of, roots
from specflow_ls.ide.readings import Reading, readings_at
from specflow_ls.ide.source import Source
from specflow_ls.ide.token_completion import tokens_at
from specflow_ls.syntax.tree import KeyPath, Node, Scalar, Span, text_at
from specflow_ls.text import one_line
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.tokens import PREFIX

_MOST = 300


class FieldChoice(TypedDict):
    """`isPart`: it goes into the text at the cursor, as a token does, and does not replace it."""

    text: str
    about: str
    isPart: bool


class Around(NamedTuple):
    """What a workflow can name outside itself."""

    workflows: Callable[[], Iterable[str]] = list  # the ids of those that can be called
    in_root: Listing = lambda _: []
    beside: Listing = lambda _: []


def choices_at(source: Source, path: KeyPath, around: Around, *, is_key: bool) -> list[FieldChoice]:
    """With `is_key`, for a new key of the map at `path`."""
    graph, root, agents = source.analysis.graph, source.root, source.facts.agents or KnownAgents()
    assert graph and root
    place = Place(root, path, is_key, Scalar(0, 0, MARKER, True), Span(0, 0), lambda: graph)
    parts: Iterable[tuple[str, str]] = ()
    if is_key:
        whole: Iterable[tuple[str, str]] = names_of_keys(place, agents).items()
    elif path[::2] == ("nodes", "workflow"):
        whole = ((name, "") for name in around.workflows() if name != source.facts.workflow_id)
    elif listing := _listing_for(path, around):
        folder, slash, begun = (text_at(root, *path) or "").rpartition("/")
        names = (name for name in listing(folder + slash) if name.startswith(".") <= begun.startswith("."))
        whole = ((folder + slash + name, "") for name in names)
        parts = _names_at(graph, root, path)
    else:
        whole, parts = plain_values(place, agents), _names_at(graph, root, path)
    offers = [(*one, False) for one in islice(whole, _MOST)]
    offers += [(*one, path[-1] != "maxTraversals") for one in islice(parts, _MOST)]
    return [{"text": text, "about": one_line(about), "isPart": is_part} for text, about, is_part in offers]


def _listing_for(path: KeyPath, around: Around) -> Listing | None:
    match path:
        case ("nodes", _, "promptFile", *_):
            return around.beside
        case ("nodes", _, "paths", _) | ("nodes", _, "images", _, "path"):
            return around.in_root
    return None


def _names_at(graph: Graph, root: Node, path: KeyPath) -> Iterable[tuple[str, str]]:
    for reading in readings_at(root, path)[:1]:
        if reading.node is None or reading.node in graph.nodes:
            yield from _names(graph, reading)


def _names(graph: Graph, reading: Reading) -> Iterable[tuple[str, str]]:
    if reading.use == "bound":
        yield UNLIMITED, "until the budget is spent"
    if reading.use != "expression":
        yield from ((f"<{PREFIX}{name}>", about) for name, about, _ in tokens_at(graph, reading))
        return
    for kind, root in roots(graph, reading):
        word = root.name.replace("-", "_")
        if kind not in ("node", "run"):
            yield word, root.detail
        for part in parts_of(graph, reading, [root.name]):
            yield f"{word}.{part.name}", part.about or part.detail
            for inner in parts_of(graph, reading, [root.name, part.name]) if part.has_parts else ():
                if inner.name.isidentifier():
                    yield f"{word}.{part.name}.{inner.name}", inner.about or inner.detail
