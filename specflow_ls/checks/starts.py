"""Where a run begins and ends."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Append, Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.nodes import End, Fallible, Gate, Start, Step, is_for_each


def check(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    if not graph.starts and context.nodes_are_read:
        start = free_name("start", graph.nodes)
        add = Put(("nodes", start), {"kind": "start"}, before=next(iter(graph.nodes), None))
        fixes = [Fix(f"Start at {first}", add, _edge(start, first)) for first in _firsts(graph)]
        message = 'The workflow has no start node. Add a node with "kind: start", and an edge to the first step.'
        yield Finding("no-start", message, context.key("nodes"), fixes)
    origins = {edge.from_ for edge in graph.edges}
    if origins <= graph.nodes.keys() and not context.unread("edges"):
        for start in graph.starts:
            if start not in origins:
                message = f"Start {quoted(start)} has no edge. Add one from it to the first step."
                fixes = [Fix(f"Add an edge to {first}", _edge(start, first)) for first in _firsts(graph)]
                yield Finding("start-without-edge", message, context.key("nodes", start), fixes)
    first_steps: dict[str, str] = {}
    # The edges of all starts bear on each other.
    edges = {**dict(context.to_check.edges), **{i: graph.edges[i] for one in graph.starts for i in graph.outgoing[one]}}
    for index, edge in sorted(edges.items()):
        origin, target = graph.nodes.get(edge.from_), graph.nodes.get(edge.to)
        if isinstance(origin, End):
            message = f"No edge may leave the end {quoted(edge.from_)}. Remove this edge, or lead it from a step."
            yield Finding("edge-from-end", message, context.value("edges", index, "from"), _removal(index))
        if isinstance(target, Start):
            message = f"No edge may lead into the start {quoted(edge.to)}. Lead it to a step."
            yield Finding("edge-into-start", message, context.value("edges", index, "to"), _removal(index))
        elif not isinstance(origin, Start) or target is None:
            continue
        elif not target.TRAITS.may_be_first and not (isinstance(target, Gate) and target.decider == "conditions"):
            message = f"A start must lead to a step, call or command, not to the {target.kind} {quoted(edge.to)}."
            yield Finding("start-target", message, context.value("edges", index, "to"))
        elif (
            isinstance(target, Step)
            and target.session
            and not is_for_each(target)
            and not edge.when
            and (other := first_steps.setdefault(target.session, edge.to)) != edge.to
        ):
            message = (
                f"Steps {quoted(other)} and {quoted(edge.to)} both start in session {quoted(target.session)}. "
                "Give one its own session, or put one after the other."
            )
            yield Finding(
                "start-session",
                message,
                context.value("edges", index, "to"),
                [],
                [(context.key("nodes", other), "The other step.")],
            )


def _firsts(graph: Graph) -> list[str]:
    working = [name for name, node in graph.nodes.items() if isinstance(node, Fallible)]
    return [name for name in working if not graph.incoming[name]][:3] or working[:1]


def _edge(start: str, first: str) -> Append:
    return Append(("edges",), {"from": start, "to": first}, after=-1)


def _removal(index: int) -> list[Fix]:
    return [Fix("Remove this edge", Remove(("edges", index)))]
