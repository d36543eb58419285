"""Where a workflow says `restore: true`."""

from collections.abc import Iterator

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.calls import calls_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import ERROR, Step


def restores(graph: Graph) -> Iterator[tuple[KeyPath, str | None]]:
    """The map that says it, and the session whose tree goes back. None: it is on an edge that takes nothing back."""
    for name, session in graph.workflow.sessions.items():
        if session.restore:
            yield ("sessions", name), name
    for name, node in graph.nodes.items():
        if isinstance(node, Step) and node.restore:
            yield ("nodes", name), node.session
    for index, edge in enumerate(graph.edges):
        if edge.restore and (origin := graph.nodes.get(edge.from_)):
            yield ("edges", index), origin.session if isinstance(origin, Step) and edge.branch == ERROR else None


def is_in_place(graph: Graph, holder: KeyPath, session: str) -> bool:
    """Whether that `restore` acts on the workflow's own tree, and not only on those of items."""
    if holder[0] == "sessions":
        steps = [name for name, node in graph.nodes.items() if isinstance(node, Step) and node.session == session]
        steps += [name for name, call in calls_of(graph.workflow).items() if session in call.sessions.values()]
    else:
        steps = [str(holder[1]) if holder[0] == "nodes" else graph.edges[int(holder[1])].from_]
    return graph.place_of(session) in ("shared", "read-only") and not (steps and all(map(graph.own_tree, steps)))


def restores_main_tree(graph: Graph) -> bool:
    callees = (graph.callee(name) for name in calls_of(graph.workflow) if not graph.own_tree(name))
    in_place = (session and is_in_place(graph, holder, session) for holder, session in restores(graph))
    return any(in_place) or any(callee and restores_main_tree(callee) for callee in callees)
