"""How far a run has come, in terms that outlast an edit, and the schedule that this gives on another graph.

Only the present pass of each loop is replayed, so an edit to a loop need not fit its earlier passes.
"""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from specflow_ls.engine.schedule import Schedule
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part
from specflow_ls.workflow.nodes import ERROR, Fallible


class Finish(NamedTuple):
    branch: str | None
    carried: dict[tuple[str, str], str]  # the texts on its edges, by their `carry` and `handoffPrompt`
    edges: frozenset[tuple[str, str, str]]  # that it took
    declined: frozenset[tuple[str, str, str]]  # whose condition did not hold

    def taken(self, graph: Graph, name: str) -> list[int]:
        """On any graph. A condition is never evaluated after the fact, so a new edge that has one is not taken."""
        edges = ((index, graph.edges[index]) for index in graph.taken(name, self.branch))
        return [index for index, one in edges if one.key in self.edges or not (one.when or one.key in self.declined)]

    def given_up(self, graph: Graph, name: str) -> list[int]:
        """The edges that no longer count, even if an earlier pass took them."""
        has_failed = self.branch == ERROR and isinstance(graph.nodes[name], Fallible)
        edges = ((index, graph.edges[index]) for index in graph.outgoing[name])
        return [index for index, one in edges if one.key in self.declined or (has_failed and not one.branch)]


@dataclass(frozen=True)
class Resumption:
    schedule: Schedule
    behind: set[str]  # did not run in this pass, and lie before something that did
    stranded: set[str]  # ran or are open, but would now have to wait for something that has not run
    withdrawn: set[int]


@dataclass
class ReplayPosition:
    passed: dict[str, Finish] = field(default_factory=dict)  # a loop's nodes stay until its next pass really begins
    lingering: set[tuple[str, str, str]] = field(default_factory=set)  # edges out of a loop, from an earlier pass

    def begin(self, graph: Graph, schedule: Schedule, node: str) -> None:
        if node not in graph.loops.bodies:
            return
        body = set(graph.loops.nodes_of(Part(node, True)))
        finishes = [(name, self.passed.pop(name)) for name in body if name in self.passed]
        taken = (index for name, finish in finishes for index in finish.taken(graph, name))
        self.lingering.update(graph.edges[index].key for index in taken if index in graph.loops.closing)
        # An outer loop may have been asked for another pass, which this one's does not take back.
        self.lingering = {key for key in self.lingering if key[0] not in body or key[2] in schedule.due_again}
        self.lingering.update(edge.key for index in schedule.awaited if (edge := graph.edges[index]).from_ in body)

    def resume(self, graph: Graph, still_open: Collection[str], ran: Iterable[str]) -> Resumption:
        loops, schedule = graph.loops, Schedule(graph)
        reached = {name for name in (*self.passed, *still_open) if Part(name, False) in loops.around}
        behind = _before(graph, reached) - reached
        # What has run counts as invited, whichever edges now lead to it.
        invited = reached | {entry for name in reached for entry in loops.enclosing(name)}
        edges = {index for name in invited for index in graph.incoming[name]} - loops.closing
        schedule.presume(edges | set(self._lingering_in(graph)), ran)
        todo, withdrawn = reached | behind, set[int]()
        while (name := next((name for name in schedule.ready if name in todo), None)) is not None:
            todo.remove(name)
            if name in behind:
                schedule.ready.remove(name)
                schedule.finish(name, _way_through(graph, name, reached | behind))
            else:
                schedule.begin(name)
                if name in still_open:
                    continue
                schedule.finish(name, self.passed[name].taken(graph, name), self.passed[name].given_up(graph, name))
            withdrawn.update(schedule.withdrawn)
        return Resumption(schedule, behind, (todo & reached) | ({*still_open} - reached), withdrawn)

    def _lingering_in(self, graph: Graph) -> Iterable[int]:
        """An edge that is gone is taken to have become those that leave the same loops by the same branch."""
        keys = {edge.key: index for index, edge in enumerate(graph.edges)} if self.lingering else {}
        for origin, branch, target in (key for key in self.lingering if key[0] in graph.nodes):
            if (origin, branch, target) in keys:
                yield keys[origin, branch, target]
                continue
            left = {*graph.loops.enclosing(origin)} - {*graph.loops.enclosing(target)}
            for index in graph.taken(origin, branch):
                if left and left.isdisjoint(graph.loops.enclosing(graph.edges[index].to)):
                    yield index


def in_order(schedule: Schedule, earlier: Schedule) -> None:
    """What an edit has inserted goes first, and the rest keeps its place."""
    places = {name: place for place, name in enumerate(earlier.ready)}
    ready = sorted(schedule.ready, key=lambda name: -1 if name in schedule.inserted else places.get(name, len(places)))
    schedule.ready = deque(ready)


def _before(graph: Graph, names: set[str]) -> set[str]:
    found, todo = set(names), list(names)
    while todo:
        for index in graph.incoming[todo.pop()]:
            if index not in graph.loops.closing and (origin := graph.edges[index].from_) not in found:
                found.add(origin)
                todo.append(origin)
    return found


def _way_through(graph: Graph, name: str, onward: set[str]) -> list[int]:
    ways = ([index for index in graph.taken(name, way) if index not in graph.loops.closing] for way in graph.ways(name))
    return next((edges for edges in ways if any(graph.edges[index].to in onward for index in edges)), [])
