"""Divides a run's events at the moment before an activation: what stands, and what is taken back.

An activation that was open at the same time as that one stands too. The claims kept the two apart, so neither can have
built on the other. So do the other items of a for-each node, whenever they ran. A call or for-each node around the
activation is open again.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, SessionId, holder, holders, index_of, is_at_or_inside, split
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, quoted, suggestion

# What was spent, chosen by a person or done to the run as a whole is not taken back.
_LASTING = (
    ev.Used
    | ev.Revised
    | ev.SecretMasked
    | ev.SecretKept
    | ev.CheckoutReady
    | ev.ScratchDeclined
    | ev.Interrupted
    | ev.PauseRequested
    | ev.Paused
    | ev.Played
    | ev.BreakpointsSet
    | ev.Continued
)

# What a node has done to a tree. A resolution moves a worktree's base, so it stands or falls with its files.
OF_TREES = ev.TreeBefore | ev.TreeAfter | ev.Merged | ev.ConflictsMarked | ev.ResolutionJudged | ev.TreesDiscarded

Turn = tuple[SessionId, float]  # the same in every run that inherits it


@dataclass(frozen=True)
class Moment:
    node: Address
    activation: int
    place: int  # of its first event. It is past the last if the node was next when the run ended


@dataclass(frozen=True)
class Division:
    at: float
    before: list[ev.Event]
    beside: list[ev.Event]  # the later ones that stand
    dropped: list[ev.Event]

    @property
    def kept(self) -> list[ev.Event]:
        return [*self.before, *self.beside]

    @property
    def dropped_work(self) -> set[str]:
        return {event.key for event in self.dropped if isinstance(event, ev.TreeBefore)}


def moments(events: list[ev.Event]) -> Iterator[Moment]:
    """A start or an end has only the event of its finish."""
    counts, begun = dict[Address, int](), set[Address]()
    for place, event in enumerate(events):
        if isinstance(event, ev.NodeFinished) and event.node in begun:
            begun.remove(event.node)
        elif isinstance(event, ev.NodeStarted | ev.NodeFinished):
            counts[event.node] = counts.get(event.node, 0) + 1
            begun.update([event.node] * isinstance(event, ev.NodeStarted))
            yield Moment(event.node, counts[event.node], place)


def find_moment(
    header: ev.Header, events: list[ev.Event], node: str, activation: int | None, ready: Iterable[str] = ()
) -> Moment:
    """By default, before the node's last activation. `header` is as the last edit has left it."""
    choices = [name for name, info in header.nodes.items() if info.kind != "end"]
    if node not in choices:
        raise Refusal(
            f"Run {header.id} has no such node to go back to: {quoted(node)}. {suggestion(node, choices)}", "not-found"
        )
    if (around := holder(node)) and header.nodes[around].kind == "merge":
        raise Refusal(f"{quoted(node)} only resolved a conflict. Name its merge, {quoted(around)}.", "invalid-input")
    own = [moment for moment in moments(events) if moment.node == node]
    if node in ready and (activation or len(own) or 1) == len(own) + 1:
        return Moment(Address(node), len(own) + 1, len(events))
    if not own:
        raise Refusal(f"Run {header.id} never reached {quoted(node)}. Name a node that ran.", "wrong-state")
    if activation is not None and not 1 <= activation <= len(own):
        raise Refusal(f"{quoted(node)} has had {counted(len(own), 'activation')}.", "not-found")
    return own[(activation or len(own)) - 1]


def without_idle_starts(events: list[ev.Event], moment: Moment) -> list[ev.Event]:
    """A later node that only waits, as at a breakpoint, would keep its tree and its job from the moment's node."""
    idle, asking = dict[Address | None, list[int]](), dict[str, Address]()
    for place, event in enumerate(events[moment.place + 1 :], moment.place + 1):
        if isinstance(event, ev.Asked):
            asking[event.id] = event.node
        node = asking.get(event.id) if isinstance(event, ev.Answered) else getattr(event, "node", None)
        if isinstance(event, ev.NodeStarted):
            idle[node] = [place]
        elif isinstance(event, ev.Computed | ev.Answered) or (
            isinstance(event, ev.Asked) and event.kind == "breakpoint"
        ):
            idle.get(node, []).append(place)
        else:
            idle.pop(node, None)
    places = {place for own in idle.values() for place in own}
    return [event for place, event in enumerate(events) if place not in places]


def divide(header: ev.Header, events: list[ev.Event], moment: Moment) -> Division:
    before, dropped = _without_earlier_attempts(events[: moment.place], moment.node)
    around = {*holders(moment.node)}
    items = [name for name in (moment.node, *around) if index_of(name) is not None]
    standing, beside, asked = _open_after(before) - around, list[ev.Event](), set[str]()
    is_over, dropped_calls = False, set[Address]()

    def is_beside(name: Address) -> bool:
        if name == moment.node or name in around:
            return False
        is_other_item = any(split(name)[0] == split(item)[0] for item in items)
        return is_other_item or holder(name) in standing or (not is_over and holder(name) in (None, *around))

    for event in events[moment.place :]:
        node = getattr(event, "node", None)
        if isinstance(event, ev.NodeStarted | ev.NodeFinished) and is_beside(event.node):
            standing.add(event.node)
        match event:
            case ev.CallOpened() if node not in standing:
                stands = False
                dropped_calls.add(event.node)  # with any question about their own budgets
            case ev.Asked():
                stands = node in standing or (event.kind == "budget" and event.node not in dropped_calls)
                (asked.add if stands else asked.discard)(event.id)
            case ev.Answered():
                stands = event.id in asked
            case ev.HandedOver(node=None) | ev.WorktreeMade():
                stands = True
            case ev.RunDirChanged():  # in doubt, a file is kept
                stands = not standing.isdisjoint(event.by) or not (event.by or is_over)
            case ev.NodesSkipped():
                stands = holder(event.nodes[0]) in standing
            case ev.SessionOpened():
                stands = any(header.nodes[name].session == event.session for name in standing & header.nodes.keys())
            case ev.Rewound():  # the conversations that it left behind are no better now
                stands, event = True, event.model_copy(update={"repeating": []})
            case _:
                stands = node in standing or isinstance(event, _LASTING)
        (beside if stands else dropped).append(event)
        if isinstance(event, ev.NodeFinished):
            standing.discard(event.node)
            is_over |= event.node == moment.node
        is_over |= isinstance(event, ev.Gathered) and event.node in around
    used = {event.tree for event in beside if isinstance(event, ev.TreeBefore)}
    used |= {event.tree for event in beside if isinstance(event, ev.ScratchSet) and event.parent}
    stems = {tree[: slash.start()] for tree in used for slash in re.finditer("/", tree)}  # they are copies of those
    beside = [
        event
        for event in beside
        if not isinstance(event, ev.WorktreeMade)
        or event.tree in used
        or ("/" in event.tree and event.tree.rstrip("/") in stems)
    ]
    at = events[min(moment.place, len(events) - 1)].at if events else header.created_at
    return Division(at, before, beside, dropped)


def sessions_that_know(division: Division, others: Iterable[Turn]) -> list[SessionId]:
    """Those whose conversation has had a turn that does not stand. `others` are the turns of related runs."""
    opened = {event.session: event.at for event in division.kept if isinstance(event, ev.SessionOpened)}
    standing = turns_in([*division.before, *(event for event in division.beside if not isinstance(event, ev.Used))])
    later = {*turns_in([*division.beside, *division.dropped]), *others} - standing
    return sorted({session for session, at in later if at >= opened.get(session, float("inf"))})


def turns_in(events: Iterable[ev.Event]) -> set[Turn]:
    """A chat or a supervisor's turn shows only by its use, which is recorded however it ended."""
    return {
        (event.session, event.at)
        for event in events
        if isinstance(event, ev.TurnStarted) or (isinstance(event, ev.Used) and event.node is None)
    }


def _open_after(events: list[ev.Event]) -> set[Address]:
    """Also those that have failed, which Continue opens again."""
    found = set[Address]()
    for event in events:
        if isinstance(event, ev.NodeStarted | ev.NodeFinished):
            (found.add if isinstance(event, ev.NodeStarted) else found.discard)(event.node)
    return found


def _without_earlier_attempts(events: list[ev.Event], node: Address) -> tuple[list[ev.Event], list[ev.Event]]:
    """A rewind that left the files has kept the work of the node, and of what followed. That goes back too."""
    start = max((place + 1 for place, event in enumerate(events) if isinstance(event, ev.NodeStarted)), default=0)
    working, kept, dropped = _open_after(events[:start]), events[:start], list[ev.Event]()
    for event in events[start:]:
        is_left_over = isinstance(event, OF_TREES) and event.node not in working
        if isinstance(event, ev.NodeFinished):
            working.discard(event.node)
        if dropped and isinstance(event, ev.RunDirChanged):
            is_left_over = working.isdisjoint(event.by)
        if is_left_over and (dropped or (isinstance(event, ev.TreeBefore) and is_at_or_inside(event.node, node))):
            dropped.append(event)
        elif dropped and isinstance(event, ev.Rewound):
            kept.append(event.model_copy(update={"repeating": []}))
        elif not (dropped and isinstance(event, ev.WorktreeMade)):
            kept.append(event)
    return kept, dropped
