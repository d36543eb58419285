"""A code lens, and what those about runs share."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Asked, Header
from specflow_ls.engine.record import NodeStatus, Record, RunStatus
from specflow_ls.syntax.tree import Scalar, Span
from specflow_ls.text import one_line

SHOW_GRAPH, SHOW_CHANGES = "specflow.showGraph", "specflow.showChanges"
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


def answers(span: Span, run: RunView, question: Asked, ending: str = "") -> Iterator[Lens]:
    if question.ends_with_play:
        yield Lens(span, "Play", "specflow.play", {"runId": run.id})
        return
    for choice in question.choices:
        argument = {"runId": run.id, "id": question.id, "choice": choice}
        yield Lens(span, f"Answer {one_line(question.name_of(choice), 100)}{ending}", "specflow.answer", argument)


def question_text(span: Span, question: Asked, opening: str = "") -> Iterator[Lens]:
    """It goes after the buttons, since an editor cuts a row of lenses off at the window's edge."""
    if not question.ends_with_play:
        yield Lens(span, opening + one_line(question.text, 100))
