"""Sessions against the agent files."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.subject import KnownAgents, Subject
from specflow_ls.syntax.changes import Remove
from specflow_ls.wording import quoted
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT, HeadlessAgent
from specflow_ls.workflow.nodes import Step


def check(subject: Subject) -> Iterator[Finding]:
    known, sessions = subject.facts.agents, subject.workflow.sessions
    for name, session in sessions.items():
        path = ("sessions", name, "agentServerId")
        if session.agent_server_id.strip():
            yield from _undefined(subject, known, name, session.agent_server_id) if known else ()
        elif not subject.unread(*path):
            message = f'Session {quoted(name)} has an empty "agentServerId". Name an agent from agent-servers.json.'
            yield Finding("missing-key", message, subject.value(*path))
    for name, node in subject.workflow.nodes.items():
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
                    subject.key("nodes", name, "pauseAfterRun"),
                    [Fix("Remove pauseAfterRun", Remove(("nodes", name, "pauseAfterRun")))],
                )


def _undefined(subject: Subject, known: KnownAgents, session: str, agent: str) -> Iterator[Finding]:
    path = ("sessions", session, "agentServerId")
    if problem := known.problem or known.broken.get(agent):
        yield Finding("broken-agent-file", problem, subject.value(*path))
    elif agent not in known.entries and agent != REHEARSAL_AGENT:
        advice, fixes = subject.respell(path, agent, known.entries, 'You can add it with "specflow agents add".')
        message = f"Session {quoted(session)} uses agent {quoted(agent)}, which no agent file defines. {advice}"
        yield Finding("unknown-agent", message, subject.value(*path), fixes)
