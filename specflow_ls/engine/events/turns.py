"""Agents' turns and their sessions."""

from typing import Literal

from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.events.base import BaseEvent, Purpose


class TurnStarted(BaseEvent):
    type: Literal["turn-started"] = "turn-started"
    node: Address
    session: SessionId
    purpose: Purpose
    edge: int | None = None  # of a handoff


class TurnEnded(BaseEvent):
    type: Literal["turn-ended"] = "turn-ended"
    node: Address
    text: str


class AttemptFailed(BaseEvent):
    """A turn failed, and will be tried again."""

    type: Literal["attempt-failed"] = "attempt-failed"
    node: Address
    error: str


class Used(BaseEvent):
    """What a turn took, however it ended. None: the agent did not say."""

    type: Literal["used"] = "used"
    node: Address | None = None
    session: SessionId
    seconds: float
    tokens: int | None = None
    cost_usd: float | None = None
    session_cost_usd: float | None = None  # the agent's running total, from which the next turn's cost follows
    model: str | None = None


class SessionOpened(BaseEvent):
    type: Literal["session-opened"] = "session-opened"
    session: SessionId
    acp_session_id: str
    lost: str | None = None  # why the session's earlier conversation could not be loaded
    planned: bool | None = None  # it was left on purpose, by a takeover or a rewind


class SettingsChanged(BaseEvent):
    """An agent has changed its session's mode or options by itself. Most forget that when the session is loaded."""

    type: Literal["settings-changed"] = "settings-changed"
    session: SessionId
    node: Address | None = None
    mode: str = ""
    options: dict[str, str | bool] = {}


class HandedOver(BaseEvent):
    """Another agent takes a session over, because of `error` in a turn of `node`, or because a person chose it."""

    type: Literal["handed-over"] = "handed-over"
    session: SessionId
    agent: str
    node: Address | None = None
    error: str | None = None


class Chatted(BaseEvent):
    """A person's turn with a session. With `node`, the reply is that paused step's new output."""

    type: Literal["chatted"] = "chatted"
    session: SessionId
    text: str
    node: Address | None = None
