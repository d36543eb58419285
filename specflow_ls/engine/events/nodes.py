"""A node's start, its progress and its end."""

from typing import Any, Literal

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events.base import BaseEvent, Stored
from specflow_ls.engine.events.trees import Snapshot


class NodeStarted(BaseEvent):
    type: Literal["node-started"] = "node-started"
    node: Address
    fresh: bool | None = None  # its session begins a new conversation
    stem: str | None = None  # of the ids of its trees, where an activation that was taken back has the usual one


class Condition(Stored):
    """What a `when` came to."""

    holds: bool
    why: str = ""  # the names that it read, with their values


class Computed(BaseEvent):
    """The values of a node's `let`."""

    type: Literal["computed"] = "computed"
    node: Address
    values: dict[str, Any]


class NodeFinished(BaseEvent):
    type: Literal["node-finished"] = "node-finished"
    node: Address
    branch: str | None = None
    source: Address | None = None  # the step whose output a gate passes on
    conditions: dict[int, Condition] | None = None  # by edge. One that does not hold is not taken


class NodeFailed(BaseEvent):
    type: Literal["node-failed"] = "node-failed"
    node: Address
    error: str
    login_needed: bool = False
    blameless: bool | None = None  # another node may have caused it
    in_expression: bool | None = None  # so any work that it has done stands
    by_budget: bool | None = None  # a called workflow's. No error edge takes that, but `continueOnError` does
    fatal: bool | None = None  # no error edge and no `continueOnError` around it takes this


class FailureCaught(BaseEvent):
    """A step or call has failed for good, and goes on to its error edges."""

    type: Literal["failure-caught"] = "failure-caught"
    node: Address
    error: str


class OutputSaved(BaseEvent):
    type: Literal["output-saved"] = "output-saved"
    node: Address


class NodesSkipped(BaseEvent):
    type: Literal["nodes-skipped"] = "nodes-skipped"
    nodes: list[Address]


class BranchPicked(BaseEvent):
    type: Literal["branch-picked"] = "branch-picked"
    node: Address
    branch: str
    reason: str
    conditions: dict[str, Condition] | None = None  # by branch, as far as they were evaluated


class Blocked(BaseEvent):
    """A turn waits for something other than a person. With no reason, it has stopped waiting."""

    type: Literal["blocked"] = "blocked"
    node: Address
    reason: str | None = None


class Postponed(BaseEvent):
    """A node cannot work now. The run pauses, and Play tries again."""

    type: Literal["postponed"] = "postponed"
    node: Address
    reason: str


class Checked(BaseEvent):
    """The result of a command, audit, merge or wait."""

    type: Literal["checked"] = "checked"
    node: Address
    branch: str
    reason: str
    output: str
    seconds: float = 0
    exit_code: int | None = None  # of a command that came to its end
    step: Address | None = None  # that an audit checked
    undeclared: list[str] = []  # changes that a person may accept as their own
    foreign: list[str] = []  # those of them that were made while no node worked
    doubt: str | None = None  # what a person has to hear before the run goes on


class OutputValidated(BaseEvent):
    """The JSON in a step's reply fits its schema, and is now its output."""

    type: Literal["output-validated"] = "output-validated"
    node: Address
    text: str


class Carried(BaseEvent):
    """The diff for an edge with `carry: diff`."""

    type: Literal["carried"] = "carried"
    node: Address
    edge: int
    text: str


class Restored(BaseEvent):
    """The changes of a step's failed turns have been taken back."""

    type: Literal["restored"] = "restored"
    node: Address


class Adopted(BaseEvent):
    """The node's turns so far were those of an attempt, whose changes it has yet to make."""

    type: Literal["adopted"] = "adopted"
    node: Address
    attempt: int
    changes: list[tuple[Snapshot, Snapshot]]
    force: bool = False


class AdoptionApplied(BaseEvent):
    type: Literal["adoption-applied"] = "adoption-applied"
    node: Address
