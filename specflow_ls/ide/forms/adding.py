"""The form of a new node, and the places where one can go."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.inserting import insert, onward_branch
from specflow_ls.ide.forms.parts import define_session, node_shape
from specflow_ls.ide.forms.shapes import Shape, choice, field, flag
from specflow_ls.ide.forms.values import Value, shown, written
from specflow_ls.ide.forms.writing import put
from specflow_ls.ide.graph_edits import new_node_id
from specflow_ls.syntax.changes import Append, Put
from specflow_ls.syntax.tree import keys_at
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.nodes import NODE_KINDS, Check, End, Fallible, Wait, branches_of

_FIRST, _LOOSE = "first", "loose"


class _Place(NamedTuple):
    label: str
    edge: int | None = None
    after: str = ""
    branch: str = ""
    before: str = ""


def _places(graph: Graph, kind: str) -> dict[str, _Place]:
    places = {}
    if not graph.nodes and kind not in ("start", "end"):
        places[_FIRST] = _Place("Between a new start and a new end")
    for index in (one for edges in graph.outgoing.values() for one in edges if kind not in ("start", "end")):
        edge = graph.edges[index]
        places[f"edge {edge.id}"] = _Place(f"Between {_way(edge.from_, edge.branch)} and {edge.to}", edge=index)
    for name, node in graph.nodes.items():
        if kind == "start" and node.kind not in ("start", "end"):
            places[f"before {name}"] = _Place(f"Before {name}", before=name)
        for branch in _ways(graph, name) if kind != "start" else ():
            label = f"After {_way(name, branch)}, on a new edge"
            places[f"after {name}>{branch}"] = _Place(label, after=name, branch=branch)
    return places | {_LOOSE: _Place("Not connected yet")}


def _way(node: str, branch: str) -> str:
    return f"{node} ({branch})" if branch else node


def _ways(graph: Graph, name: str) -> list[str]:
    if isinstance(node := graph.nodes[name], Wait):
        return [Wait.GOOD]
    return [*[""] * (isinstance(node, Fallible) or node.kind == "start"), *branches_of(node)]


def _likely_places(graph: Graph, near: str) -> Iterator[str]:
    """`near` is the id of the selected node or edge."""
    yield from (_FIRST, f"edge {near}")
    if near in graph.nodes:
        onward = [index for index in graph.outgoing[near] if graph.edges[index].branch in _ways(graph, near)[:1]]
        # What is added after an approval belongs on its "yes", although "no" is the branch without an edge.
        edges = (graph.edges[index] for index in onward)
        yield from (f"edge {edge.id}" for edge in edges if isinstance(graph.nodes.get(edge.to), End))
        yield from _open_ways(graph, near)
        yield from (f"edge {graph.edges[index].id}" for index in (*onward, *graph.incoming[near]))
        yield f"before {near}"
        yield from (f"after {near}>{way}" for way in _ways(graph, near) if not graph.taken(near, way))
    for name in reversed(graph.loops.order):
        yield from _open_ways(graph, name)
    ends = (name for name, node in graph.nodes.items() if node.kind == "end")
    yield from (f"edge {graph.edges[index].id}" for end in ends for index in graph.incoming[end])
    yield _LOOSE


def _open_ways(graph: Graph, name: str) -> Iterator[str]:
    return (f"after {name}>{way or ''}" for way in graph.ways(name) if not graph.taken(name, way))


def new_node_shape(graph: Graph, kind: str) -> Shape:
    places = choice({key: one_line(place.label) for key, place in _places(graph, kind).items()})
    passing = field("@passOn", "Pass its output on, in the place of the edge's text", flag(False))
    return node_shape(kind, field("@place", "Where", places, is_required=True), passing)


def first_value(graph: Graph, shape: Shape, kind: str, near: str) -> Value:
    places = _places(graph, kind)
    place = places[key := next(one for one in _likely_places(graph, near) if one in places)]
    given: dict[str, object] = {"kind": kind, "@place": key}
    if kind == "step":
        edge = graph.edges[place.edge] if place.edge is not None else None
        sessions = map(graph.session, (near, *((edge.from_, edge.to) if edge else (place.after,))))
        given["session"] = next(filter(None, (*sessions, *graph.workflow.sessions)), "main")
    elif kind == "gate":
        given["branches"] = {"yes": None, "no": None}
    return shown(shape, given) | {"@passOn": issubclass(NODE_KINDS[kind], Fallible)}


def add_node(draft: Draft, shape: Shape, value: Value) -> None:
    graph, taken = draft.graph, keys_at(draft.root, "nodes")
    words = re.sub("[^a-z0-9]+", "-", value.get("title", "").lower())[:40].lstrip("-0123456789").rstrip("-")
    is_first = value["@place"] == _FIRST
    draft.examples["@id"] = name = free_name(words or f"new-{value['kind']}", taken)
    with draft.at("@id"):
        name = new_node_id(value["@id"], taken) or name
    if (place := _places(graph, value["kind"]).get(value["@place"])) is None:
        draft.complain(("@place",), "This place is no longer in the workflow. Choose another.")
        place = _Place("")
    draft.node, draft.places[()] = name, ("nodes", name)
    after = place.after or (graph.edges[place.edge].from_ if place.edge is not None else None)
    data = cast(dict[str, object], written(shape, value, draft.complain))
    start, end = free_name("start", [name]), free_name("done", [name])
    draft.hidden.append("@passOn")
    with draft.at():
        if is_first and not taken:
            draft.change(Put(("nodes", start), {"kind": "start"}))
        put(draft, Put(("nodes", name), data, after, place.before or None))
        define_session(draft, name, value, {})
        if place.edge is not None:
            insert(draft, place.edge, name, passes_on=value["@passOn"])
        elif is_first and not taken:
            draft.change(Put(("nodes", end), {"kind": "end"}))
            _add_edge(draft, start, "", name)
            _add_edge(draft, name, onward_branch(draft.graph, name), end)
        elif place.after or place.before:
            _add_edge(draft, place.after or name, place.branch, place.before or name)
    if isinstance(node := draft.graph.nodes.get(name), Check) and place.edge is not None and type(node) is not Wait:
        draft.notes.setdefault("@place", f"It goes on when it takes {quoted(node.GOOD)}.")


def _add_edge(draft: Draft, origin: str, branch: str, target: str) -> None:
    is_implied = not branch or isinstance(draft.graph.nodes.get(origin), Wait)
    draft.change(Append(("edges",), {"from": origin, **({} if is_implied else {"branch": branch}), "to": target}))
