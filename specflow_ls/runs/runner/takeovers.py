"""Which of a session's modes and options bind an agent that they were not written for."""

from collections.abc import Callable

from specflow_ls.agents.turn import Leniency
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.record import Record
from specflow_ls.text import quoted


def firm_model(record: Record, name: SessionId) -> str | None:
    """The model that the person chose, if they chose the session's present agent too."""
    return record.model_for(name) if record.agent_chosen_for(name) == record.sessions[name].agent else None


def leniency(record: Record, name: SessionId, notice: Callable[[str], None]) -> Leniency | None:
    """None unless the session's agent took it over."""
    session = record.sessions[name]

    def on_dropped(setting: str) -> None:
        notice(f"Agent {quoted(session.agent)} has no {setting}, so session {quoted(name)} goes on without it.")

    is_other = session.left or session.failed or (record.header.attempt and record.header.attempt.has_other_agent)
    return Leniency(on_dropped, firm_model(record, name)) if is_other else None
