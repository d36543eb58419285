"""Names that must be defined: sessions, nodes and branches. Also edges that are written twice."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext, KnownAgents
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.nodes import ERROR, Branching, Check, Fallible, named_session
from specflow_ls.workflow.placeholder import first_agent


def check(context: CheckContext) -> Iterator[Finding]:
    workflow = context.workflow
    for name, node in context.to_check.nodes:
        session, key = named_session(node), type(node).model_fields.get("session")
        if key is None or session in workflow.sessions or not (session or key.is_required()):
            continue
        if not (context.unread("nodes", name, "session") or context.unread("sessions")):
            path = ("nodes", name, "session")
            advice, fixes = context.respell(path, session, workflow.sessions, 'You can define it under "sessions".')
            message = f"{context.name(path)} uses session {quoted(session)}, which is not defined. {advice}"
            entry = {"agentServerId": usual_agent(workflow, context.facts.agents)}
            fixes.append(Fix(f"Declare the session {session}", Put(("sessions", session), entry, before="nodes")))
            yield Finding("unknown-session", message, context.value(*path), fixes)
    seen: dict[tuple[str, str, str], int] = {}
    for index, edge in context.to_check.edges:
        yield from _undefined_ends(context, index, edge)
        yield from _undefined_branch(context, index, edge)
        first = seen.setdefault((edge.from_, edge.branch, edge.to), index)
        if first != index and edge.from_ and edge.to:
            message = f"An edge from {quoted(edge.from_)} to {quoted(edge.to)} is already listed above. Remove one."
            message += ' To have either condition, join them with "or".' * bool(edge.when)
            fixes, related = (
                [Fix("Remove this edge", Remove(("edges", index)))],
                [(context.key("edges", first), "The first.")],
            )
            yield Finding("duplicate-edge", message, context.key("edges", index), fixes, related)


def usual_agent(workflow: Workflow, known: KnownAgents | None) -> str:
    """For a new session."""
    in_use = (session.agent_server_id for session in workflow.sessions.values() if session.agent_server_id)
    return next(in_use, first_agent(known.entries if known else ()))


def _undefined_ends(context: CheckContext, index: int, edge: Edge) -> Iterator[Finding]:
    nodes = context.workflow.nodes
    for key, name in (("from", edge.from_), ("to", edge.to)):
        if name not in nodes and not (context.unread("edges", index, key) or context.unread("nodes", name)):
            advice, fixes = context.respell(("edges", index, key), name, nodes, 'You can define it under "nodes".')
            message = f"This edge leads {key} node {quoted(name)}, which is not defined. {advice}"
            yield Finding("unknown-node", message, context.value("edges", index, key), fixes)


def _undefined_branch(context: CheckContext, index: int, edge: Edge) -> Iterator[Finding]:
    origin = context.workflow.nodes.get(edge.from_)
    if origin is None or not edge.branch:
        return
    if isinstance(origin, Fallible) and edge.branch == ERROR:
        return
    if isinstance(origin, Fallible):
        advice = f'A {origin.kind} has only "{ERROR}", for when it has failed. Otherwise remove "branch".'
        fixes = [Fix("Remove branch", Remove(("edges", index, "branch")))]
        fixes.append(Fix(f"Change to {ERROR}", Put(("edges", index, "branch"), ERROR)))
    elif not isinstance(origin, Branching):
        advice = 'Its kind has no branches, so remove "branch".'
        fixes = [Fix("Remove branch", Remove(("edges", index, "branch")))]
    elif origin.branches and edge.branch not in origin.branches:
        advice, fixes = context.respell(("edges", index, "branch"), edge.branch, origin.branches)
        fixes += (
            []
            if isinstance(origin, Check)
            else [Fix(f"Add the branch {edge.branch}", Put(("nodes", edge.from_, "branches", edge.branch), None))]
        )
    else:
        return
    message = f"{context.name(('nodes', edge.from_))} has no branch {quoted(edge.branch)}. {advice}"
    yield Finding("unknown-branch", message, context.value("edges", index, "branch"), fixes)
