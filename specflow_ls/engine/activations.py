"""The state of a node that has started and not yet finished, with a class for each family of kinds."""

from dataclasses import dataclass, field
from typing import Any, Literal

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.workflow.nodes import NODE_KINDS, Check


@dataclass(slots=True)
class Activation:
    turn: ev.TurnStarted | None = None
    has_begun: bool = False  # it is past the point where a breakpoint holds it
    cut_off: bool = False  # a turn began and gave no reply
    prompted: bool = False  # the agent has had a prompt, which is known once that turn's use is recorded
    failures: int = 0
    lets: dict[str, Any] | None = None
    keeps_result: bool = False  # only an expression has failed, so Continue does not repeat its work
    caught: str | None = None  # the failure with which a step or call goes on to its error edges
    blocked: str | None = None  # why it waits for a tree or a session
    picked: str | None = None  # its branch, before bounds and people have had their say
    handoffs: dict[int, str] = field(default_factory=dict)  # by edge
    answers: dict[str, str] = field(default_factory=dict)  # by the question's kind
    words: str = ""  # that came with the last answer
    continued: bool = False  # it was taken over from an earlier run
    changed: frozenset[str] = frozenset()
    unseen: str | None = None  # why git could not say what it changed
    beside: frozenset[Address] = frozenset()  # the nodes that worked in its tree at the same time
    has_scratch: bool = False  # its scratch tree has been set to the main tree's content

    @property
    def has_result(self) -> bool:
        return False

    def reopen(self) -> None:
        """For a continued run, which gives the node its retries and repair requests anew."""


@dataclass(slots=True)
class AgentActivation(Activation):
    replies: list[str] = field(default_factory=list)  # the first, and then those to repair requests

    @property
    def has_result(self) -> bool:
        return bool(self.replies)


@dataclass(slots=True)
class StepActivation(AgentActivation):
    decisions: list[ev.Decided] = field(default_factory=list)
    validated: bool = False  # its output fits the step's schema
    saved: bool = False  # its output is in the file that `saveAs` names
    replied_at: int = 0  # the number of the event with its last reply
    awaits: Literal["retry", "fallback"] | None = None  # after a failed turn
    restored: bool = False  # since its last turn or failure, its changes have been taken back
    repeats: bool = False  # the files have its work from before a rewind
    adopted: ev.Adopted | None = None  # until the attempt's changes are in its tree
    has_agent: bool = False  # an item's `agent` and `model` have been read

    def reopen(self) -> None:
        self.has_agent = False
        if not self.validated:
            del self.replies[1:]


@dataclass(slots=True)
class ResolvingActivation(StepActivation):
    """Of the step that a merge begins, to resolve a conflict."""

    marks: ev.ConflictsMarked | None = None
    is_marked: bool = False  # the worktree has them
    is_judged: bool = False


@dataclass(slots=True)
class GateActivation(AgentActivation):
    def reopen(self) -> None:
        del self.replies[0 if self.picked is None else 1 :]


@dataclass(slots=True)
class CheckActivation(Activation):
    checked: ev.Checked | None = None
    postponed: str | None = None  # why it waits for Play
    merging: ev.MergePlanned | None = None

    @property
    def has_result(self) -> bool:
        return self.checked is not None

    def reopen(self) -> None:
        self.postponed = None


def new_activation(kind: str) -> Activation:
    if issubclass(NODE_KINDS[kind], Check):
        return CheckActivation()
    return StepActivation() if kind == "step" else GateActivation() if kind == "gate" else Activation()
