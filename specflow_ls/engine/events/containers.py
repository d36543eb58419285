"""Calls and items."""

from typing import Any, Literal

from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.engine.events.base import BaseEvent
from specflow_ls.engine.events.header import NodeInfo


class ItemsListed(BaseEvent):
    type: Literal["items-listed"] = "items-listed"
    node: Address
    items: list[Any]
    session: SessionId | None = None  # whose agent each item gets


class AgentChosen(BaseEvent):
    """For an item's session, before its first turn."""

    type: Literal["agent-chosen"] = "agent-chosen"
    node: Address
    session: SessionId
    agent: str
    model: str | None = None


class CallOpened(BaseEvent):
    """The called workflow begins. This is all that observers need of it."""

    type: Literal["call-opened"] = "call-opened"
    node: Address
    arguments: dict[str, str]  # with masks for secrets, which only a command gets
    nodes: dict[Address, NodeInfo]
    sessions: dict[SessionId, str]  # without those that it shares with its caller
    model: str | None = None


class CallAborted(BaseEvent):
    """For a cause that is no node's. Nothing more begins in the call, which fails when its work has ended."""

    type: Literal["call-aborted"] = "call-aborted"
    node: Address
    error: str
    by_budget: bool | None = None


class Gathered(BaseEvent):
    """All that is inside a call or for-each node has ended."""

    type: Literal["gathered"] = "gathered"
    node: Address
    output: str  # JSON
    error: str | None = None
    exit_code: int | None = None  # of the called workflow's failure end
    is_verdict: bool | None = None  # it failed with nothing left to do, so Continue begins it anew


class Reopened(BaseEvent):
    """After Continue, a node inside another that had failed or was cancelled. It has waited for its tree and a job."""

    type: Literal["reopened"] = "reopened"
    node: Address


class Waiting(BaseEvent):
    """Some items wait for a person, and nothing else can go on."""

    type: Literal["waiting"] = "waiting"
