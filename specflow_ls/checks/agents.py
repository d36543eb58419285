"""Sessions against the agent files."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import KnownAgents, Subject
from specflow_ls.wording import quoted
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT, HeadlessAgent
from specflow_ls.workflow.model import Step


def check(subject: Subject) -> Iterator[Finding]:
    known, sessions = subject.facts.agents, subject.workflow.sessions
    for name, session in sessions.items():
        path = ("sessions", name, "agentServerId")
        if session.agent_server_id.strip():
            if known and (fault := _fault(subject, known, name, session.agent_server_id)):
                yield Finding(*fault, subject.value(*path))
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
                yield Finding("headless-pause", message, subject.key("nodes", name, "pauseAfterRun"))


def _fault(subject: Subject, known: KnownAgents, session: str, agent: str) -> tuple[str, str] | None:
    if problem := known.problem or known.broken.get(agent):
        return "broken-agent-file", problem
    if agent in known.entries or agent == REHEARSAL_AGENT:
        return None
    advice = subject.suggest(agent, known.entries, 'You can add it with "specflow agents add".')
    return (
        "unknown-agent",
        f"Session {quoted(session)} uses agent {quoted(agent)}, which no agent file defines. {advice}",
    )
