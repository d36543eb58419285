"""What all stored shapes share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from specflow_ls.engine.addresses import SessionId

Permissions = Literal["ask", "allow", "deny"]
Purpose = Literal["step", "gate", "repair", "handoff"]
Ending = Literal["success", "error", "stopped"]
QuestionKind = Literal[
    "pause",
    "budget",
    "gate",
    "spent-branch",
    "permission",
    "elicitation",
    "own-changes",
    "decision",
    "checkpoint",
    "consent",
    "breakpoint",
]
Author = Literal["person", "supervisor", "agent"]

ACCEPT, REJECT = "accept", "reject"  # whether changes were a person's own
SUPERVISOR = SessionId("Supervisor")  # its session. No id in a workflow has a capital
WORDS = "text"  # the field for a person's own words
CLEAN = "clean"  # in place of a blob, for a submodule with no uncommitted work
PLAY = "play"  # the one choice at a pause or a reached budget


class Stored(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class BaseEvent(Stored):
    n: int = 0  # the journal sets both: the event's number, and the time
    at: float = 0
