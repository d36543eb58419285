"""Sessions, and the `agent` of a node, against the agent files."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext, KnownAgents
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit, Put, Remove
from specflow_ls.syntax.tree import KeyPath, Span
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.calls import with_callees
from specflow_ls.workflow.names import token_meaning
from specflow_ls.workflow.nodes import Call, Step, is_for_each
from specflow_ls.workflow.placeholder import NEXT_STEP, is_placeholder
from specflow_ls.workflow.tokens import TOKEN, token_name

_MOST_CHOICES, _MOST_SESSIONS = 4, 20
_ADD_IT = 'You can add it with "specflow agents add".'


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
        if known and (isinstance(node, Call) or (isinstance(node, Step) and is_for_each(node))):
            yield from _of_node(context, known, name, node) if node.agent else ()
        elif known and isinstance(node, Step) and node.pause_after_run and node.session in sessions:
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


def _of_node(context: CheckContext, known: KnownAgents, name: str, node: Step | Call) -> Iterator[Finding]:
    if isinstance(node, Step):
        sessions = [one for key, one in context.workflow.sessions.items() if key == node.session]
    else:
        flows = with_callees(node.callee) if node.callee else []
        shared = {id(node.callee): node.sessions}
        sessions = [one for flow in flows for key, one in flow.sessions.items() if key not in shared.get(id(flow), ())]
    for agent, path in _named_agents(context, name, node).items():
        if problem := known.problem or known.broken.get(agent):
            yield Finding("broken-agent-file", problem, context.value(*path))
        elif agent not in known.entries:
            yield _unknown(context, known, agent, path)
        elif isinstance(known.entries[agent], HeadlessAgent) and any(one.deny for one in sessions):
            message = f'A session\'s "deny" cannot hold for the headless agent {quoted(agent)}. Use an ACP agent.'
            yield Finding("headless-deny", message, context.value(*path))


def _named_agents(context: CheckContext, name: str, node: Step | Call) -> dict[str, KeyPath]:
    """Those that are written out, in `agent` or in the items that it reads, each with its first place."""
    places: list[tuple[KeyPath, object]] = [(("agent",), node.agent)]
    token = TOKEN.fullmatch(node.agent.strip())
    named = token_meaning(context.graph, name, token_name(token)) if token else None
    if named and named[:2] == ("item", "item") and isinstance(node.for_each, list):
        places = [(("forEach", index), item) for index, item in enumerate(node.for_each)]
        for key in named.path:
            places = [((*path, key), value.get(key)) for path, value in places if isinstance(value, dict)]
    texts = ((path, value.strip()) for path, value in reversed(places) if isinstance(value, str))
    return {text: ("nodes", name, *path) for path, text in texts if text and not TOKEN.search(text)}


def _placeholder(context: CheckContext, known: KnownAgents, session: str, agent: str) -> Finding:
    path = ("sessions", session, "agentServerId")
    alike = [name for name, one in context.workflow.sessions.items() if one.agent_server_id == agent]
    choices = list(known.entries)[:_MOST_CHOICES]
    fixes = [Fix(f"Change to {choice}", Put(path, choice)) for choice in choices]
    for choice in choices if 1 < len(alike) <= _MOST_SESSIONS else ():
        changes = (Put(("sessions", name, "agentServerId"), choice) for name in alike)
        fixes.append(Fix(f"Change to {choice} in all {len(alike)} sessions", *changes))
    advice = f"For a real run, use one of: {listed(known.entries)}." if choices else NEXT_STEP
    fault = f"Session {quoted(session)} has the placeholder {quoted(agent)}, so it can only be rehearsed."
    in_editor = "" if choices else f"{fault} A quick fix sets up your agents."
    return Finding("placeholder-agent", f"{fault} {advice}", context.value(*path), fixes, in_editor=in_editor)


def _undefined(context: CheckContext, known: KnownAgents, session: str, agent: str, path: KeyPath) -> Iterator[Finding]:
    if problem := known.problem or known.broken.get(agent):
        yield Finding("broken-agent-file", problem, context.value(*path))
    elif is_placeholder(agent, known.entries) and "fallback" not in path[2:]:
        yield _placeholder(context, known, session, agent)
    elif agent not in known.entries:
        yield _unknown(context, known, agent, path)


def _unknown(context: CheckContext, known: KnownAgents, agent: str, path: KeyPath) -> Finding:
    advice, fixes = context.respell(path, agent, known.entries, _ADD_IT)
    if isinstance(path[-1], int):  # no path can set an item of a list
        spot, meant = context.spot(path, agent, Span(0, len(agent))), context.closest(agent, known.entries)
        fixes = [Fix(f"Change to {meant}", Edit(spot.span, meant))] if meant and spot.is_exact else []
    fault = f"{context.name(path)} uses agent {quoted(agent)}, which no agent file defines."
    in_editor = f"{fault} {advice.replace(_ADD_IT, 'A quick fix adds it.')}"
    return Finding("unknown-agent", f"{fault} {advice}", context.value(*path), fixes, in_editor=in_editor, agent=agent)
