"""Agents' turns, their sessions, and what they cost."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import AgentActivation, StepActivation
from specflow_ls.engine.addresses import Address, SessionId, holders
from specflow_ls.engine.record import Record, SessionRecord
from specflow_ls.text import one_line, quoted


def started(record: Record, event: ev.TurnStarted) -> None:
    (activation := record.open[event.node]).turn = event
    if isinstance(activation, StepActivation):
        activation.awaits, activation.restored = None, False
    record.sessions[event.session].used = True
    record.usage.turns += 1
    record.nodes[event.node].usage.turns += 1
    for around in (record.nodes[name] for name in holders(event.node)):
        around.usage.turns += 1
        around.last_usage.turns += 1


def ended(record: Record, event: ev.TurnEnded) -> list[Address]:
    activation = record.activation(event.node, AgentActivation)
    if (turn := activation.turn) is None:
        raise KeyError(event.node)
    activation.turn, activation.cut_off = None, False
    record.sessions[turn.session].owed_history = False
    record.sessions[turn.session].has_replied = True
    if turn.edge is not None:
        activation.handoffs[turn.edge] = event.text
    else:
        activation.replies.append(event.text)
        if isinstance(activation, StepActivation):
            record.nodes[event.node].output, activation.replied_at = event.text, event.n
    return record.set_status([event.node], "running") if record.drop_questions(event.node) else []


def used(record: Record, event: ev.Used) -> None:
    record.usage.add(event)
    if event.session == ev.SUPERVISOR:  # whose turns belong to no node
        record.usage.turns += 1
        record.sessions[event.session].used = True
        record.sessions[event.session].owed_history = False
    if event.node in record.open:
        record.open[event.node].prompted = True
    # A rewind keeps what was spent, but not the calls and items that spent it.
    for node in filter(None, map(record.nodes.get, (event.node, *holders(event.node)) if event.node else ())):
        node.usage.add(event)
        node.last_usage.add(event)
    if (session := record.sessions.get(event.session)) is None:
        return
    if event.tokens:
        record.counting_models[session.agent].add(event.model)
    if event.session_cost_usd is not None:
        session.cost_usd = event.session_cost_usd


def session_opened(record: Record, event: ev.SessionOpened) -> None:
    session = record.sessions[event.session]
    session.acp_session_id, session.owed_history, session.cost_usd = event.acp_session_id, event.lost is not None, 0
    session.lost = None


def handed_over(record: Record, event: ev.HandedOver) -> list[Address]:
    if _is_dropped(record, event.session):
        return []
    before = record.sessions[event.session]
    why = f"Agent {quoted(event.agent)} took session {quoted(event.session)} over from {quoted(before.agent)}."
    record.header.sessions[event.session] = event.agent
    record.sessions[event.session] = SessionRecord(
        event.agent,
        used=before.used,
        owed_history=before.used,
        lost=why if before.used else None,
        left=(*before.left, before.agent) if before.used else (),
        failed=(*before.failed, before.agent) if event.error else before.failed,
    )
    record.evidence.notices.append(f"{why} {one_line(event.error or '', 600)}".strip())
    if event.node is None or event.node not in record.open:
        return []
    if not (activation := record.open[event.node]).prompted:
        activation.turn = None  # no work can have been done
    record.cut_off(event.node)
    activation.failures = 0
    if isinstance(activation, StepActivation):
        activation.awaits = "fallback"
    return record.set_status([event.node], "running")


def _is_dropped(record: Record, session: SessionId) -> bool:
    """By a rewind, with its call or item."""
    return "/" in session and session not in record.sessions


def chatted(record: Record, event: ev.Chatted) -> None:
    if _is_dropped(record, event.session):
        return
    record.sessions[event.session].owed_history = False
    if event.node:
        activation = record.activation(event.node, StepActivation)
        record.nodes[event.node].output, activation.validated, activation.saved = event.text, False, False
        del activation.replies[1:]  # so that it gets a repair request of its own
