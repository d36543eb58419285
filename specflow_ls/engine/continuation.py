"""Which of a finished run's events a continued run inherits, if the files stay as they are."""

from collections.abc import Container, Iterable, Iterator

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE
from specflow_ls.engine.rewinding import Moment
from specflow_ls.workflow.graph import Graph


def unended(events: Iterable[ev.Event]) -> list[ev.Event]:
    return [event for event in events if not isinstance(event, ev.RunEnded)]


def without_activations(
    graph: Graph, events: list[ev.Event], moment: Moment, undone: Container[str] = ()
) -> list[ev.Event]:
    """Leaves out that activation and all that came of it, but not their work on the files, unless it is `undone`."""
    if moment.place == len(events):
        return events
    redone = graph.downstream(moment.node)
    kept, dropped_questions = events[: moment.place], set()
    begun_anew: set[str | None] = set()  # sessions whose present conversation belongs to a dropped activation
    for event in _still_in_files(events[moment.place :], redone, undone):
        if isinstance(event, ev.NodeStarted) and event.fresh:
            (begun_anew.add if event.node in redone else begun_anew.discard)(graph.session(event.node))
        if isinstance(event, ev.SessionOpened) and event.session in begun_anew:
            continue
        if isinstance(event, ev.NodesSkipped | ev.BudgetSpent) or (
            isinstance(event, ev.Answered) and event.id in dropped_questions
        ):
            continue
        # What was spent stays spent, and no file is put back. Work beside the redone nodes stays done.
        if (
            isinstance(event, ev.Used | ev.HandedOver | ev.TreeBefore | ev.TreeAfter | ev.Merged)
            or getattr(event, "node", None) not in redone
        ):
            kept.append(event)
        elif isinstance(event, ev.Asked):
            dropped_questions.add(event.id)
    # A session whose every turn is redone begins anew.
    still_used = {ev.SUPERVISOR, *(event.session for event in kept if isinstance(event, ev.TurnStarted))}
    return [
        event
        for event in kept
        if not isinstance(event, ev.SessionOpened | ev.HandedOver) or event.session in still_used
    ]


def _still_in_files(events: list[ev.Event], redone: set[str], undone: Container[str]) -> Iterator[ev.Event]:
    """Above all, a merge that was undone has to be made again."""
    gone = set[str]()
    for event in events:
        if isinstance(event, ev.TreeBefore) and event.node in redone:
            (gone.add if event.tree == MAIN_TREE and event.key in undone else gone.discard)(event.node)
        if not (isinstance(event, ev.TreeBefore | ev.TreeAfter | ev.Merged) and event.node in gone):
            yield event
