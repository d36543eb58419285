"""Names that must be defined: sessions, nodes and branches. Also edges that are written twice."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.wording import quoted
from specflow_ls.workflow.model import Edge, Gate, Step


def check(subject: Subject) -> Iterator[Finding]:
    workflow = subject.workflow
    for name, node in workflow.nodes.items():
        if not isinstance(node, Step) or node.session in workflow.sessions:
            continue
        if not (subject.unread("nodes", name, "session") or subject.unread("sessions")):
            advice = subject.suggest(node.session, workflow.sessions, 'You can define it under "sessions".')
            message = f"Step {quoted(name)} uses session {quoted(node.session)}, which is not defined. {advice}"
            yield Finding("unknown-session", message, subject.value("nodes", name, "session"))
    seen = set()
    for index, edge in enumerate(workflow.edges):
        yield from _undefined_ends(subject, index, edge)
        yield from _undefined_branch(subject, index, edge)
        identity = edge.from_, edge.branch, edge.to
        if identity in seen and edge.from_ and edge.to:
            message = f"An edge from {quoted(edge.from_)} to {quoted(edge.to)} is already listed above. Remove one."
            yield Finding("duplicate-edge", message, subject.key("edges", index))
        seen.add(identity)


def _undefined_ends(subject: Subject, index: int, edge: Edge) -> Iterator[Finding]:
    nodes = subject.workflow.nodes
    for key, name in (("from", edge.from_), ("to", edge.to)):
        if name not in nodes and not (subject.unread("edges", index, key) or subject.unread("nodes", name)):
            advice = subject.suggest(name, nodes, 'You can define it under "nodes".')
            message = f"This edge leads {key} node {quoted(name)}, which is not defined. {advice}"
            yield Finding("unknown-node", message, subject.value("edges", index, key))


def _undefined_branch(subject: Subject, index: int, edge: Edge) -> Iterator[Finding]:
    origin = subject.workflow.nodes.get(edge.from_)
    if origin is None or not edge.branch:
        return
    if not isinstance(origin, Gate):
        advice = 'Only a gate has branches, so remove "branch".'
    elif origin.branches and edge.branch not in origin.branches:
        advice = subject.suggest(edge.branch, origin.branches)
    else:
        return
    message = f"{subject.name(('nodes', edge.from_))} has no branch {quoted(edge.branch)}. {advice}"
    yield Finding("unknown-branch", message, subject.value("edges", index, "branch"))
