"""Breakpoints, and which nodes are past theirs."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.record import Record

# After one of these, a breakpoint that is set comes too late for that activation.
_BEGINNINGS = frozenset(
    (
        "turn-started",
        "tree-before",
        "checked",
        "branch-picked",
        "items-listed",
        "call-opened",
        "merge-listed",
        "failure-caught",
        "adopted",
    )
)


def breakpoints_set(record: Record, event: ev.BreakpointsSet) -> None:
    record.breaks = event


def note_beginning(record: Record, event: ev.Event) -> None:
    if event.type in _BEGINNINGS and (activation := record.open.get(vars(event)["node"])):
        activation.has_begun = True


def paused(record: Record) -> None:
    record.breaks = record.breaks.model_copy(update={"stepping": None})


def let_pass(record: Record, question: ev.Asked) -> None:
    if question.node in record.open:
        record.open[question.node].has_begun = True
    else:
        record.let_pass.add(question.node)
