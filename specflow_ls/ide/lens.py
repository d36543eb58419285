"""A code lens, and what those about runs share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Asked, Header
from specflow_ls.engine.question_view import DETAILS, READ_AND_ANSWER, Brief, Option, QuestionView, view_of
from specflow_ls.engine.record import NodeStatus, Record, RunStatus
from specflow_ls.syntax.tree import Node, Scalar, Span, text_at
from specflow_ls.text import one_line

SHOW_GRAPH, SHOW_CHANGES = "specflow.showGraph", "specflow.showChanges"
SHOW_QUESTION = "specflow.showQuestion"
_ROOM, _LONGEST_TITLE, _MOST_FILES = 100, 60, 3
MARKS = {
    "pending": "○",
    "running": "●",
    "paused": "‖",
    "interrupted": "!",
    "success": "✓",
    "error": "✗",
    "skipped": "○",
    "cancelled": "■",
    "stopped": "■",
    "undone": "↶",
    "flawed": "⚠",  # a success with failed items
}


class RunView(Protocol):
    id: str
    record: Record

    @property
    def header(self) -> Header: ...
    @property
    def status(self) -> RunStatus: ...
    @property
    def error(self) -> str | None: ...
    @property
    def abandoned(self) -> bool: ...
    @property
    def waiting(self) -> list[Asked]: ...
    def node_status(self, node: Address) -> NodeStatus: ...


@dataclass(frozen=True)
class Lens:
    """With no command, a lens only informs."""

    span: Span
    title: str
    command: str = ""
    argument: dict[str, Any] = field(default_factory=dict)
    is_last: bool = False  # in its row, as a long text has to be: an editor cuts a row off at the window's edge


def span_of(key: Scalar) -> Span:
    return Span(key.start, key.end)


def is_at_rest(run: RunView) -> bool:
    return run.abandoned or not run.record.needs_runner


def has_failed_at(root: Node | None, run: RunView, name: Address) -> bool:
    """Whether it is a failure end that the run has reached, which the journal calls a success."""
    is_failure_end = text_at(root, "nodes", name, "outcome") == "failure"
    return is_failure_end and run.status != "success" and run.node_status(name) == "success"


def play_lens(span: Span, run: RunView) -> Lens:
    return Lens(span, "Play", "specflow.play", {"runId": run.id, "seen": [one.id for one in run.waiting]})


def answers(span: Span, run: RunView, question: Asked, ending: str = "") -> Iterator[Lens]:
    """An editor cuts a row of lenses off at the window's edge. So what would be allowed stands before its answers."""
    if question.ends_with_play:
        yield play_lens(span, run)
        return
    view, argument = view_of(question), {"runId": run.id, "id": question.id}
    brief = _brief(view)
    if view.is_approval:
        yield Lens(span, brief.text if brief.is_whole else READ_AND_ANSWER + ending, SHOW_QUESTION, argument)
    for option in sorted(brief.options, key=lambda one: one.allows):  # to refuse is never out of reach
        yield answer_lens(span, run, question, option, ending)
    for place, name in enumerate(question.show[:_MOST_FILES]):
        yield Lens(span, f"Read {one_line(name.rpartition('/')[2], 40)}", SHOW_QUESTION, argument | {"file": place})
    if not view.is_approval:
        yield Lens(span, DETAILS, SHOW_QUESTION, argument)


def answer_lens(span: Span, run: RunView, question: Asked, option: Option, ending: str = "") -> Lens:
    argument = {"runId": run.id, "id": question.id, "choice": option.id}
    return Lens(span, f"Answer {one_line(option.title, _LONGEST_TITLE)}{ending}", "specflow.answer", argument)


def question_text(span: Span, question: Asked, opening: str = "") -> Iterator[Lens]:
    """It goes after the buttons, unless it has stood before them."""
    if question.ends_with_play:
        if question.kind in ("breakpoint", "budget"):  # the status does not tell why there is a Play
            yield Lens(span, opening + one_line(question.text, _ROOM), is_last=True)
        return
    if not (view := view_of(question)).is_approval:
        yield Lens(span, opening + one_line(view.text, _ROOM), is_last=question.kind == "gate")
    elif not _brief(view).is_whole:
        yield Lens(span, opening + view.brief(_ROOM, as_gist=True).text)


def _brief(view: QuestionView) -> Brief:
    unsaid = [one.words for one in view.options if one.description or len(one.title) > _LONGEST_TITLE]
    return view.brief(_ROOM, unsaid, as_gist=True)
