"""The fewest and the most agent turns that a run can take, without repairs, retries or granted rounds."""

import heapq
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal

from specflow_ls.engine.schedule import Schedule
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part
from specflow_ls.workflow.nodes import ERROR, Branching, Gate, Step, branches_of

_EFFORT_PER_NODE, _EFFORT = 12, 30_000


@dataclass(frozen=True)
class TurnRange:
    fewest: int
    most: int
    exact: bool  # or else the true range lies within this one
    rests_on: Literal["", "variables", "budget"] = (
        ""  # bounds that are variables have their defaults; `unlimited` has no most
    )


def turn_range(graph: Graph) -> TurnRange:
    """For a workflow without errors. Tries every way through, unless there are too many."""
    bounds = {branch.max_traversals for node in graph.nodes.values() for branch in branches_of(node).values()}
    is_open = UNLIMITED in bounds or any(edge.when or graph.ways(edge.from_) == [None, ERROR] for edge in graph.edges)
    found = None if is_open else _Search(graph).run()
    found = found or TurnRange(_lower_bound(graph), _upper_bound(graph), exact=False)
    by_variables = any(isinstance(bound, str) for bound in bounds)
    return replace(found, rests_on="budget" if UNLIMITED in bounds else "variables" if by_variables else "")


def _cost(graph: Graph, name: str, branch: str | None) -> int:
    node = graph.nodes[name]
    own = isinstance(node, Step) or (isinstance(node, Gate) and node.decider == "agent")
    return own + sum(bool(graph.edges[index].handoff_prompt) for index in graph.taken(name, branch))


_Counts = frozenset[tuple[tuple[str, str], int]]


class _Search:
    """Runs the real scheduler from gate to gate. Ways that meet in the same position are followed once."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._effort = _EFFORT + _EFFORT_PER_NODE * len(graph.nodes)

    def run(self) -> TurnRange | None:
        schedule = Schedule(self._graph)
        before = self._to_next_gate(schedule)
        first = (schedule.position(), frozenset[tuple[tuple[str, str], int]]())
        schedules: dict[tuple[Hashable, _Counts], Schedule] = {first: schedule}
        moves: dict[tuple[Hashable, _Counts], list[tuple[int, tuple[Hashable, _Counts]]]] = {}
        ranges: dict[Hashable, tuple[int, int]] = {}
        todo = [first]
        while todo and self._effort > 0:
            if (position := todo[-1]) in ranges:
                todo.pop()
            elif position not in moves:
                moves[position] = []
                for turns, after, counts in self._moves(schedules.pop(position), position[1]):
                    moves[position].append((turns, following := (after.position(), counts)))
                    if following not in moves:
                        schedules[following] = after
                        todo.append(following)
            else:
                ends = [(turns + ranges[to][0], turns + ranges[to][1]) for turns, to in moves[position]] or [(0, 0)]
                ranges[position] = min(low for low, _ in ends), max(high for _, high in ends)
        return None if todo else TurnRange(before + ranges[first][0], before + ranges[first][1], exact=True)

    def _moves(self, schedule: Schedule, counts: _Counts) -> list[tuple[int, Schedule, _Counts]]:
        if not schedule.ready or not isinstance(self._graph.nodes[name := schedule.ready[0]], Branching):
            return []
        moves = []
        for key in filter(None, self._graph.ways(name)):
            taken = Counter(dict(counts))
            if (bound := self._graph.bound(name, key)) is not None:
                if taken[name, key] >= bound:
                    continue
                taken[name, key] += 1
            after = schedule.copy()
            turns = self._pass(after, name, key) + self._to_next_gate(after)
            self._effort -= 1 + len(taken) + len(after.ready)
            moves.append((turns, after, frozenset(item for item in taken.items() if after.may_repeat(item[0][0]))))
        return moves

    def _to_next_gate(self, schedule: Schedule) -> int:
        turns = 0
        while schedule.ready and not isinstance(self._graph.nodes[schedule.ready[0]], Branching):
            turns += self._pass(schedule, schedule.ready[0], None)
            self._effort -= 1
        return turns

    def _pass(self, schedule: Schedule, name: str, branch: str | None) -> int:
        schedule.begin(name)
        schedule.finish(name, self._graph.taken(name, branch))
        return _cost(self._graph, name, branch)


def _lower_bound(graph: Graph) -> int:
    """The cheapest path from a start to a place where a run may stop."""
    todo, seen = [(0, start) for start in sorted(graph.starts)], set()
    while todo:
        turns, name = heapq.heappop(todo)
        if not name:
            return turns
        if name not in seen:
            seen.add(name)
            for way in graph.ways(name):
                edges = [graph.edges[index] for index in graph.taken(name, way)]
                for target in [edge.to for edge in edges] + [""] * all(edge.when for edge in edges):
                    heapq.heappush(todo, (turns + _cost(graph, name, way), target))
    return 0


def _upper_bound(graph: Graph) -> int:
    """Each further pass of a loop uses up a bounded branch that leads to one of its closing edges."""
    loops, further = graph.loops, Counter[str]()
    for index in loops.closing:
        edge = graph.edges[index]
        bound = graph.bound(edge.from_, edge.branch)
        further[edge.to] += bound or sum(_bounds(graph, name) for name in loops.nodes_of(Part(edge.to, True)))
    total, bodies = 0, [(loops.bodies[None], 1)]
    for body, passes in bodies:
        for part in body:
            if part.is_loop:
                bodies.append((loops.bodies[part.node], passes + further[part.node]))
            else:
                total += passes * max(_cost(graph, part.node, way) for way in graph.ways(part.node))
    return total


def _bounds(graph: Graph, name: str) -> int:
    return sum(graph.bound(name, key) or 0 for key in branches_of(graph.nodes[name]))
