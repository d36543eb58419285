"""Folds events into a record, with a module for each concern.

A reducer gives the nodes whose status it sets, if any. It raises KeyError or ValueError on an event that does not fit.
"""

from collections.abc import Callable
from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import breakpoints, containers, control, nodes, questions, trees, turns

_REDUCERS: dict[str, Callable[[Record, Any], list[Address] | None]] = {
    "node-started": nodes.started,
    "node-finished": nodes.finished,
    "attempt-failed": nodes.attempt_failed,
    "node-failed": nodes.failed,
    "failure-caught": nodes.caught,
    "nodes-skipped": nodes.skipped,
    "items-listed": containers.items_listed,
    "agent-chosen": containers.agent_chosen,
    "call-opened": containers.call_opened,
    "call-aborted": containers.call_aborted,
    "gathered": containers.gathered,
    "waiting": containers.waiting,
    "merge-listed": containers.merge_listed,
    "unmerged": containers.unmerged,
    "merge-tried": containers.merge_tried,
    "conflicts-marked": containers.conflicts_marked,
    "markers-written": containers.markers_written,
    "resolution-judged": containers.resolution_judged,
    "trees-discarded": containers.trees_discarded,
    "turn-started": turns.started,
    "turn-ended": turns.ended,
    "used": turns.used,
    "session-opened": turns.session_opened,
    "handed-over": turns.handed_over,
    "chatted": turns.chatted,
    "asked": questions.asked,
    "answered": questions.answered,
    "decided": questions.decided,
    "supervised": questions.supervised,
    "pause-requested": control.pause_requested,
    "breakpoints-set": breakpoints.breakpoints_set,
    "budget-spent": control.budget_spent,
    "paused": control.halted,
    "interrupted": control.halted,
    "played": control.played,
    "continued": control.continued,
    "reopened": control.reopened,
    "rewound": control.rewound,
    "revised": control.revised,
    "run-ended": control.ended,
}
_GOING_ON = ("node-started", "reopened", "played", "continued", "revised")


def apply_event(record: Record, event: ev.Event) -> list[Address]:
    control.count_time(record, event)
    breakpoints.note_beginning(record, event)
    if reducer := _REDUCERS.get(event.type):
        asked, was_waiting = len(record.questions), record.is_waiting
        moved = reducer(record, event) or []
        has_news = len(record.questions) < asked or event.type in _GOING_ON
        record.is_waiting &= not has_news
        if len(record.questions) != asked or (was_waiting and has_news):
            return [*dict.fromkeys([*moved, *containers.follow_questions(record)])]
        return moved
    nodes.take_progress(record, event)
    trees.take_evidence(record, event)
    return []
