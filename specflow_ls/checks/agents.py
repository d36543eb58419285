"""Sessions against the agent files."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext, KnownAgents
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.nodes import Step
from specflow_ls.workflow.placeholder import NEXT_STEP, is_placeholder

_MOST_CHOICES, _MOST_SESSIONS = 4, 20


def check(context: CheckContext) -> Iterator[Finding]:
    known, sessions = context.facts.agents, context.workflow.sessions
    for name, session in sessions.items():
        path = ("sessions", name, "agentServerId")
        if session.agent_server_id.strip():
            yield from _undefined(context, known, name, session.agent_server_id, path) if known else ()
        elif not context.unread(*path):
            message = f'Session {quoted(name)} has an empty "agentServerId". Name an agent from agent-servers.json.'
            yield Finding("missing-key", message, context.value(*path))
        for place, agent in enumerate(session.fallback):
            yield from _undefined(context, known, name, agent, ("sessions", name, "fallback", place)) if known else ()
        headless = [
            one
            for one in (session.agent_server_id, *session.fallback)
            if known and isinstance(known.entries.get(one), HeadlessAgent)
        ]
        if session.deny and headless:
            message = f'"deny" cannot hold for the headless agent {quoted(headless[0])}. Use an ACP agent.'
            yield Finding("headless-deny", message, context.key("sessions", name, "deny"))
    for name, node in context.workflow.nodes.items():
        if known and isinstance(node, Step) and node.pause_after_run and node.session in sessions:
            agent = sessions[node.session].agent_server_id
            if isinstance(known.entries.get(agent), HeadlessAgent):
                message = (
                    f"Step {quoted(name)} pauses for a chat, but the headless agent {quoted(agent)} keeps no "
                    'conversation. Remove "pauseAfterRun", or use an ACP agent.'
                )
                yield Finding(
                    "headless-pause",
                    message,
                    context.key("nodes", name, "pauseAfterRun"),
                    [Fix("Remove pauseAfterRun", Remove(("nodes", name, "pauseAfterRun")))],
                )


def _placeholder(context: CheckContext, known: KnownAgents, session: str, agent: str) -> Finding:
    path = ("sessions", session, "agentServerId")
    alike = [name for name, one in context.workflow.sessions.items() if one.agent_server_id == agent]
    choices = list(known.entries)[:_MOST_CHOICES]
    fixes = [Fix(f"Change to {choice}", Put(path, choice)) for choice in choices]
    for choice in choices if 1 < len(alike) <= _MOST_SESSIONS else ():
        changes = (Put(("sessions", name, "agentServerId"), choice) for name in alike)
        fixes.append(Fix(f"Change to {choice} in all {len(alike)} sessions", *changes))
    advice = f"For a real run, use one of: {listed(known.entries)}." if choices else NEXT_STEP
    message = f"Session {quoted(session)} has the placeholder {quoted(agent)}, so it can only be rehearsed. {advice}"
    return Finding("placeholder-agent", message, context.value(*path), fixes)


def _undefined(context: CheckContext, known: KnownAgents, session: str, agent: str, path: KeyPath) -> Iterator[Finding]:
    if problem := known.problem or known.broken.get(agent):
        yield Finding("broken-agent-file", problem, context.value(*path))
    elif is_placeholder(agent, known.entries) and "fallback" not in path[2:]:
        yield _placeholder(context, known, session, agent)
    elif agent not in known.entries:
        advice, fixes = context.respell(path, agent, known.entries, 'You can add it with "specflow agents add".')
        message = f"Session {quoted(session)} uses agent {quoted(agent)}, which no agent file defines. {advice}"
        yield Finding("unknown-agent", message, context.value(*path), fixes)
