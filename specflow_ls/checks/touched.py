"""The nodes and edges around an edit."""

from typing import NamedTuple

from specflow_ls.checks.memory import Checked
from specflow_ls.checks.wording import is_reworded
from specflow_ls.syntax.tree import Mapping, Sequence
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import Gate, Node


class Entries(NamedTuple):
    """In the workflow's order. An edge has its index."""

    nodes: list[tuple[str, Node]]
    edges: list[tuple[int, Edge]]


def all_entries(graph: Graph) -> Entries:
    return Entries([*graph.nodes.items()], [*enumerate(graph.edges)])


def touched_entries(last: Checked, root: Mapping, graph: Graph, faulty: set[str]) -> Entries | None:
    """The changed nodes, their neighbours, the gates after those, and the edges of all of them.

    An entry that the edit has left alone has the very same model. `faulty` are the nodes that the models refuse.
    None if the edit has changed more than nodes and edges.
    """
    if not _has_same_frame(last.root, root):
        return None
    before, old, new = last.graph.nodes, last.graph.workflow.edges, graph.workflow.edges
    changed = {name for name, node in graph.nodes.items() if before.get(name) is not node}
    changed |= (before.keys() - graph.nodes.keys()) | faulty | last.faulty
    others = {*map(id, old)} ^ {*map(id, new)}
    near = [edge for edge in (*old, *new) if id(edge) in others] if others else []
    near += [edge for edge in new if edge.from_ in changed or edge.to in changed]
    names = changed | {end for edge in near for end in (edge.from_, edge.to)}
    for name in (todo := [*names]):  # which grows, since a gate passes on the output of the node before it
        for target in (graph.edges[index].to for index in graph.outgoing.get(name, ())):
            if target not in names and type(graph.nodes[target]) is Gate:
                names.add(target)
                todo.append(target)
    return Entries(
        [(name, node) for name, node in graph.nodes.items() if name in names],
        [(index, edge) for index, edge in enumerate(graph.edges) if edge.from_ in names or edge.to in names],
    )


def _has_same_frame(old: Mapping, new: Mapping) -> bool:
    kinds = {"nodes": Mapping, "edges": Sequence}
    return old.values.keys() == new.values.keys() and all(
        isinstance(one, kinds[key]) and isinstance(new.values[key], kinds[key])
        if key in kinds
        else is_reworded(one, new.values[key], (key,))
        for key, one in old.values.items()
    )
