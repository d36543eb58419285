"""The forms of what is in the file already: the workflow's own fields, a node, and an edge."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from typing import cast

from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.renaming import Relatives, Renaming
from specflow_ls.ide.forms.shapes import TEXT, FieldShape, Shape, choice, field, fields_of, group
from specflow_ls.ide.forms.values import Value, shown, written
from specflow_ls.ide.forms.writing import put, update
from specflow_ls.ide.graph_edits import edge_index, graph_of, removing_edge
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Put
from specflow_ls.syntax.tree import KeyPath, child, keys_at, to_data
from specflow_ls.text import quoted
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.nodes import NODE_KINDS, Gate, named_session, speaking_session
from specflow_ls.workflow.placeholder import agent_for

_DRAWN = ("version", "nodes", "edges")  # which are not in the workflow's form
_Data = dict[str, object]


def workflow_shape() -> Shape:
    return group(*(one for one in fields_of(Workflow) if one["key"] not in _DRAWN))


def edge_shape() -> Shape:
    return group(*fields_of(Edge))


def node_shape(kind: str, *more: FieldShape) -> Shape:
    """`more` come after the id."""
    model = NODE_KINDS.get(kind)
    about = (model.__doc__ or "") if model else "What this node is."
    kinds = field("kind", "Kind", choice({name: name for name in NODE_KINDS}), about, is_required=True)
    fields = [kinds, field("@id", "Id", TEXT, "The name by which edges, tokens and expressions know it."), *more]
    for one in fields_of(model) if model else _fields_of_any_kind():
        fields.append(_without_conditions(one) if one["key"] == "branches" and model is not Gate else one)
        if one["key"] in ("session", "resolveWith") and all(other["key"] != "@agent" for other in fields):
            agent = field("@agent", "Agent of the new session", TEXT, "By its id in `agent-servers.json`.")
            fields.append(agent | {"isCommon": one["isCommon"]})
    return group(*fields)


def _fields_of_any_kind() -> Iterable[FieldShape]:
    each = {one["key"]: one for model in reversed(NODE_KINDS.values()) for one in fields_of(model)}
    return (one | {"isRequired": False, "isCommon": False} for one in each.values())


def _without_conditions(branches: FieldShape) -> FieldShape:
    """Only a gate's branch can have one, so elsewhere it is folded away."""
    for one in (copy := deepcopy(branches))["shape"]["item"]["fields"]:
        one["isCommon"] &= one["key"] != "when"
    return copy


def with_keys_of(shape: Shape, other: Shape) -> Shape:
    """A node that gets another kind loses the keys that only its old one has."""
    lost = (one | {"isRequired": False} for one in other["fields"] if one["key"] not in shape["blank"])
    return group(*shape["fields"], *lost)


def path_of(source: Source, section: str, name: str) -> KeyPath:
    graph = graph_of(source)
    if section == "edge":
        return "edges", graph.entry(edge_index(graph, name))
    if section == "node" and name not in keys_at(source.root, "nodes"):
        raise Refusal(f"The workflow has no node {quoted(name)}. It may have been renamed or deleted.", "not-found")
    return ("nodes", name) if section == "node" else ()


def value_at(source: Source, path: KeyPath, shape: Shape) -> Value:
    data = to_data(child(source.root, *path))
    own = {key: one for key, one in data.items() if path or key not in _DRAWN} if isinstance(data, dict) else {}
    return shown(shape, own | ({"@id": path[1]} if path[:1] == ("nodes",) else {}))


def change_part(
    draft: Draft, path: KeyPath, shape: Shape, old: Value, new: Value, relatives: Callable[[], Relatives]
) -> None:
    """`old` is what the file has."""
    old, new, renaming = deepcopy(old), deepcopy(new), Renaming(draft, relatives)
    if path[:1] == ("nodes",):
        with draft.at("@id"):
            path = "nodes", renaming.key(path, new["@id"].strip() if new["@id"] != old["@id"] else old["@id"])
    elif path and old["outputTag"] and new["outputTag"] not in ("", old["outputTag"]) and new["to"] == old["to"]:
        _rename_tag(draft, renaming, path, new["outputTag"])
    draft.places[()] = path
    renaming.rows(shape, path, old, new)
    before, after = cast(_Data, written(shape, old, lambda *_: None)), cast(_Data, written(shape, new, draft.complain))
    update(draft, path, before, after, [*shape["blank"]] if path else [*Workflow.described_keys()])
    if path[:1] == ("nodes",):
        draft.node = name = str(path[1])
        _remove_edges_of(draft, name, [key for key in _branches(before) if key not in _branches(after)])
        define_session(draft, name, new, old)
    elif path:
        _describe_entry(draft, int(path[1]))


def _rename_tag(draft: Draft, renaming: Renaming, path: KeyPath, tag: str) -> None:
    """Its token follows, unless another edge brings that too, or the target reads the new tag already."""
    word = child(draft.source.root, *path, "outputTag")
    if word and (symbol := renaming.defined_by(word)) and len(draft.source.symbols.definitions(symbol)) == 1:
        with suppress(Refusal):
            renaming.symbol(symbol, tag)


def _branches(node: _Data) -> _Data:
    return branches if isinstance(branches := node.get("branches"), dict) else {}


def _remove_edges_of(draft: Draft, name: str, branches: list[str]) -> None:
    if branches and isinstance(draft.graph.nodes.get(name), Gate):
        with draft.at("branches"):
            while gone := [index for branch in branches for index in draft.graph.taken(name, branch)]:
                draft.change(*removing_edge(draft.graph, gone[0]))
                draft.notes["branches"] = "The edges of a removed branch are removed too."


def _describe_entry(draft: Draft, entry: int) -> None:
    graph = draft.graph
    draft.edge = graph.edges[entry].id
    if (count := sum(place.entry == entry for place in graph.places.values())) > 1:
        draft.notes["to"] = f"This stands for {count} edges, and a change holds for all of them."


def define_session(draft: Draft, name: str, new: Value, old: Value) -> None:
    """A session that the form names for the first time."""
    graph, known = draft.graph, draft.source.facts.agents
    named = (named_session(node), speaking_session(node)) if (node := graph.nodes.get(name)) else ()
    typed = (one for one in named if one and (new.get("@agent") or one not in old.values()))
    if (session := next((one for one in typed if one not in graph.workflow.sessions), None)) is None:
        draft.hidden.append("@agent")
        return
    draft.examples["@agent"] = agent = agent_for(session, known.entries if known else ())
    draft.notes["@agent"] = f"The session {quoted(session)} is added to the workflow."
    draft.places["@agent",] = "sessions", session, "agentServerId"
    entry = {"agentServerId": new["@agent"].strip() or agent}
    with draft.at("@agent"):
        is_first = child(draft.root, "sessions") is None
        put(
            draft,
            Put(("sessions",), {session: entry}, before="nodes") if is_first else Put(("sessions", session), entry),
        )
