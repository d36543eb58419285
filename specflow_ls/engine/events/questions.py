"""Questions to a person, and their answers."""

from typing import Literal

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events.base import ACCEPT, Author, BaseEvent, QuestionKind, Stored
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.question_parts import Part


class Proposal(Stored):
    """A new text for the workflow, made on revision `base`."""

    text: str
    base: int
    by: Author
    reason: str = ""
    files_digest: str | None = None  # of the files that it newly names, as they were when the person was asked
    from_draft: bool | None = None
    file_text: str | None = None  # of the workflow's file, if the edit comes from there
    files: dict[str, str] | None = None  # prompt files and called workflows, in place of the run's own copies


class Asked(BaseEvent):
    type: Literal["asked"] = "asked"
    id: str
    kind: QuestionKind
    node: Address
    text: str
    choices: list[str]
    labels: dict[str, str] = {}
    titles: dict[str, str] = {}  # the `label` of each branch that has one
    descriptions: dict[str, str] = {}  # and its `description`
    trade_offs: dict[str, str] = {}  # what each option of a decision gains and costs
    default: str | None = None  # the choice that Enter takes
    detail: str = ""
    parts: list[Part] = []  # of a permission, in place of `detail`
    fields: list[FormField] = []
    form_choices: list[str] = [ACCEPT]  # those that come with the values of `fields`
    paths: list[str] = []  # that `accept` takes for a person's own changes
    proposal: Proposal | None = None  # that waits for consent
    is_step: bool | None = None  # a debugger's step has ended here, at no breakpoint
    show: list[str] = []  # files to read first, from the workspace in the run's main tree

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("q"))

    @property
    def in_turn(self) -> bool:
        """An agent is waiting for the answer, so the question ends with its turn."""
        return self.kind in ("permission", "elicitation")

    @property
    def ends_with_play(self) -> bool:
        return self.kind in ("pause", "budget", "checkpoint", "breakpoint")


class Answered(BaseEvent):
    type: Literal["answered"] = "answered"
    id: str
    choice: str
    text: str | None = None  # the person's own words


class Decided(BaseEvent):
    """What a step asked, and the answer that its next turn gets."""

    type: Literal["decided"] = "decided"
    node: Address
    question: str
    answer: str
    why: str | None = None  # of a decision that no person made

    def __str__(self) -> str:
        return f"{self.question} → {self.answer}" + (f" ({self.why})" if self.why else "")


class Supervised(BaseEvent):
    """The supervisor has seen a node's output, and the workflow stays as it is."""

    type: Literal["supervised"] = "supervised"
    node: Address
    reason: str
    refused: str | None = None  # why the edit that it wanted was not made
