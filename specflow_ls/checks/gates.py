"""Gates, their branches and their edges."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.subject import Subject
from specflow_ls.syntax.changes import Put
from specflow_ls.wording import listed, quoted
from specflow_ls.workflow.nodes import Branching, Gate, Step


def check(subject: Subject) -> Iterator[Finding]:
    for name, node in subject.workflow.nodes.items():
        if isinstance(node, Branching):
            yield from _branches(subject, name, node)
        if isinstance(node, Gate):
            yield from _edges(subject, name, node)


def _branches(subject: Subject, name: str, gate: Branching) -> Iterator[Finding]:
    if not gate.branches and not subject.unread("nodes", name, "branches"):
        message = f'Gate {quoted(name)} has no branch. List its choices under "branches".'
        yield Finding("gate-without-branch", message, subject.key("nodes", name, "branches"))
    for branch_id, branch in gate.branches.items():
        path = ("nodes", name, "branches", branch_id)
        if branch.max_traversals is not None and branch.max_traversals < 1:
            message = f'"maxTraversals" is {branch.max_traversals}. Set it to 1 or more, or remove the branch.'
            yield Finding(
                "bad-bound",
                message,
                subject.value(*path, "maxTraversals"),
                [Fix("Set it to 1", Put((*path, "maxTraversals"), 1))],
            )
        if branch.when_spent and branch.when_spent not in gate.branches:
            advice, fixes = subject.respell(
                (*path, "whenSpent"), branch.when_spent, [other for other in gate.branches if other != branch_id]
            )
            message = f"{subject.name(path[:2])} has no branch {quoted(branch.when_spent)}. {advice}".strip()
            yield Finding("unknown-branch", message, subject.value(*path, "whenSpent"), fixes)


def _edges(subject: Subject, name: str, gate: Gate) -> Iterator[Finding]:
    graph = subject.graph
    for index in graph.incoming[name][1:]:
        first = graph.edges[graph.incoming[name][0]].from_
        message = (
            f"Gate {quoted(name)} already has an edge from {quoted(first)}, and it judges one output. "
            "Join the edges in a step before the gate."
        )
        related = [(subject.value("edges", graph.incoming[name][0], "to"), "The first edge.")]
        yield Finding("gate-inputs", message, subject.value("edges", index, "to"), [], related)
    for index in graph.outgoing[name]:
        if not graph.edges[index].branch and not subject.unread("edges", index, "branch"):
            choices = f", with one of: {listed(gate.branches)}" if gate.branches else ""
            message = f'An edge from gate {quoted(name)} needs "branch". Add it{choices}.'
            fixes = [
                Fix(f"Take it on {key}", Put(("edges", index, "branch"), key, after="from"))
                for key in [*gate.branches][:5]
            ]
            yield Finding("missing-branch", message, subject.value("edges", index, "from"), fixes)
    source = graph.source(name)
    if gate.decided_by == "agent" and source is not None and not isinstance(graph.nodes[source], Step):
        message = (
            f"Gate {quoted(name)} is decided by the agent of the step before it, but it follows "
            f"the {graph.nodes[source].kind} {quoted(source)}. Put a step before it."
        )
        yield Finding("source-not-step", message, subject.key("nodes", name))
