"""Gates, their branches and their edges."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, RenameKey
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import ERROR, Branching, Fallible, Gate, Step, is_container


def check(context: CheckContext) -> Iterator[Finding]:
    for name, node in context.to_check.nodes:
        if isinstance(node, Branching) or (isinstance(node, Fallible) and node.branches):
            yield from _branches(context, name, node)
        if isinstance(node, Gate):
            yield from _edges(context, name, node)


def _branches(context: CheckContext, name: str, gate: Branching | Fallible) -> Iterator[Finding]:
    if not gate.branches and not context.unread("nodes", name, "branches"):
        message = f'Gate {quoted(name)} has no branch. List its choices under "branches".'
        yield Finding("gate-without-branch", message, context.key("nodes", name, "branches"))
    for branch_id, branch in gate.branches.items():
        path = ("nodes", name, "branches", branch_id)
        if isinstance(gate, Fallible) and branch_id != ERROR:
            message = f'A {gate.kind} has only the branch "{ERROR}". Put a gate after it to choose between others.'
            yield Finding(
                "unknown-branch", message, context.key(*path), [Fix(f"Change to {ERROR}", RenameKey(path, ERROR))]
            )
        if isinstance(branch.max_traversals, int) and branch.max_traversals < 1:
            message = f'"maxTraversals" is {branch.max_traversals}. Set it to 1 or more, or remove the branch.'
            yield Finding(
                "bad-bound",
                message,
                context.value(*path, "maxTraversals"),
                [Fix("Set it to 1", Put((*path, "maxTraversals"), 1))],
            )
        if branch.when_spent and (branch.when_spent not in gate.branches or isinstance(gate, Fallible)):
            advice, fixes = context.respell(
                (*path, "whenSpent"), branch.when_spent, [other for other in gate.branches if other != branch_id]
            )
            message = f"{context.name(path[:2])} has no branch {quoted(branch.when_spent)}. {advice}".strip()
            yield Finding("unknown-branch", message, context.value(*path, "whenSpent"), fixes)


def _edges(context: CheckContext, name: str, gate: Gate) -> Iterator[Finding]:
    graph = context.graph
    for index in graph.incoming[name][1:] if gate.decider != "conditions" else ():
        first = graph.edges[graph.incoming[name][0]].from_
        message = (
            f"Gate {quoted(name)} already has an edge from {quoted(first)}, and it judges one output. "
            "Join the edges in a step before the gate."
        )
        related = [(context.value("edges", graph.incoming[name][0], "to"), "The first edge.")]
        yield Finding("gate-inputs", message, context.value("edges", index, "to"), [], related)
    for index in graph.outgoing[name]:
        if not graph.edges[index].branch and not context.unread("edges", index, "branch"):
            choices = f", with one of: {listed(gate.branches)}" if gate.branches else ""
            message = f'An edge from gate {quoted(name)} needs "branch". Add it{choices}.'
            fixes = [
                Fix(f"Take it on {key}", Put(("edges", index, "branch"), key, after="from"))
                for key in [*gate.branches][:5]
            ]
            yield Finding("missing-branch", message, context.value("edges", index, "from"), fixes)
    source = graph.source(name)
    if gate.decider == "agent" and source is None and (join := joining_gate(graph, name)):
        message = (
            f"Gate {quoted(name)} judges one output, but {quoted(join)} joins several edges. Put a step between them."
        )
        yield Finding("source-not-step", message, context.key("nodes", name))
    if gate.decider == "agent" and source is not None and is_container(graph.nodes[source]):
        message = (
            f"Gate {quoted(name)} is decided by the agent of the step before it, but {quoted(source)} has no one "
            'conversation. Put a step between them, or give the branches "when".'
        )
        fix = Fix("Let a person decide", Put(("nodes", name, "decidedBy"), "human", after="kind"))
        yield Finding("source-not-step", message, context.key("nodes", name), [fix])
    elif gate.decider == "agent" and source is not None and not isinstance(graph.nodes[source], Step):
        message = (
            f"Gate {quoted(name)} is decided by the agent of the step before it, but it follows "
            f"the {graph.nodes[source].kind} {quoted(source)}. Put a step before it."
        )
        yield Finding("source-not-step", message, context.key("nodes", name))


def joining_gate(graph: Graph, name: str) -> str | None:
    """The gate with conditions and several edges, if that is why `name` has no source."""
    for _ in graph.nodes:
        if not isinstance(node := graph.nodes.get(name), Gate) or not graph.incoming[name]:
            break
        if len(graph.incoming[name]) > 1:
            return name if node.decider == "conditions" else None
        name = graph.edges[graph.incoming[name][0]].from_
    return None
