"""Which of a finished run's events a continued run inherits, if the files stay as they are."""

from collections.abc import Container, Iterable, Iterator

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import (
    MAIN_TREE,
    TOP,
    Address,
    ScopeId,
    TreeId,
    holders,
    is_at_or_inside,
    split,
    within,
)
from specflow_ls.engine.rewinding import OF_TREES, Moment
from specflow_ls.engine.state import State

# What was spent stays spent, and no file is put back.
_IN_FILES = ev.Used | ev.HandedOver | OF_TREES


class Redone:
    """A node, and all that comes of it: what follows it, and what follows each call or for-each node around it."""

    def __init__(self, state: State, node: Address) -> None:
        self._record, self._around = state.record, {*holders(node)}
        self._by_scope = dict[ScopeId, set[str]]()
        for name in (node, *self._around):
            at, (scope, own) = state.node(name), split(name)
            self._by_scope[scope] = {own} if at.is_part else at.scope.graph.downstream(own)

    def __contains__(self, name: object) -> bool:
        scope = TOP
        *around, last = str(name).split("/")
        for part in around:
            if (inner := ScopeId(within(scope, part))) not in self._by_scope:
                return part.partition("@")[0] in self._by_scope[scope]
            scope = inner
        return name is not None and last in self._by_scope[scope]

    def passes_through(self, scope: ScopeId) -> bool:
        return scope in self._by_scope

    def renews(self, tree: TreeId) -> bool:
        """A call or an item that begins anew gets new trees."""
        parts = tree.split("/")
        stems = ("/".join(parts[:length]) for length in range(1, len(parts) + parts[-1][:1].isdigit()))
        return any(owner in self and owner not in self._around for owner in map(self._record.stems.get, stems))


def unended(events: Iterable[ev.Event]) -> list[ev.Event]:
    return [event for event in events if not isinstance(event, ev.RunEnded)]


def without_activations(
    state: State, events: list[ev.Event], moment: Moment, undone: Container[str] = ()
) -> list[ev.Event]:
    """Leaves out that activation and all that came of it, but not their work on the files, unless it is `undone`."""
    if moment.place == len(events):
        return events
    redone, nodes = Redone(state, moment.node), state.record.header.nodes
    kept, dropped_questions = events[: moment.place], set()
    begun_anew: set[str | None] = set()  # sessions whose present conversation belongs to a dropped activation
    for event in _still_in_files(events[moment.place :], redone, undone):
        if isinstance(event, ev.NodeStarted) and event.fresh and event.node in nodes:
            (begun_anew.add if event.node in redone else begun_anew.discard)(nodes[event.node].session)
        if isinstance(event, ev.SessionOpened) and event.session in begun_anew:
            continue
        if isinstance(event, ev.NodesSkipped):
            first = event.nodes[0]
            kept += [event] * (first not in redone and not redone.passes_through(split(first)[0]))
        elif isinstance(event, ev.BudgetSpent) or (isinstance(event, ev.Answered) and event.id in dropped_questions):
            continue
        elif isinstance(event, _IN_FILES) or getattr(event, "node", None) not in redone:  # work beside them stays done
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


def failures_beside(state: State, node: Address) -> list[Address]:
    """The failed items that stay so while `node` runs again, since their for-each node can do without them."""
    record = state.record
    around = (record.around(name) for name in (node, *holders(node)))
    lenient = (one for one in around if one and getattr(state.node(one.node).model, "continue_on_error", False))
    return [
        name
        for one in lenient
        if one.items
        for name, why in (one.failures | one.again).items()
        if why and not why.fatal and not is_at_or_inside(node, name)
    ]


def verdicts_that_stand(state: State) -> list[Address]:
    """Items that came to their own failure end or `fail` in a lenient node that was only cut off, as by Stop."""
    record, found = state.record, list[Address]()
    for inside in state.unfinished():
        if inside.items and getattr(state.node(inside.node).model, "continue_on_error", False):
            for name in inside.failures if not (inside.gathered and inside.gathered.error) else ():
                own, activation = record.nodes[name].inside, record.failed[name]
                has_failed_check = isinstance(activation, CheckActivation) and activation.has_result
                found += [name] * bool(has_failed_check or (own and own.gathered and own.gathered.is_verdict))
    return found


def _still_in_files(events: list[ev.Event], redone: Redone, undone: Container[str]) -> Iterator[ev.Event]:
    """Above all, a merge that was undone has to be made again."""
    gone = set[str]()
    for event in events:
        if isinstance(event, ev.TreeBefore) and event.node in redone:
            (gone.add if event.tree == MAIN_TREE and event.key in undone else gone.discard)(event.node)
        if not (isinstance(event, ev.TreeBefore | ev.TreeAfter | ev.Merged) and event.node in gone):
            yield event
