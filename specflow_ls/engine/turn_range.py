"""The fewest and the most agent turns that a run can take, without repairs, retries or granted rounds."""

import heapq
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from specflow_ls.engine.known_values import Values, at_start, item_count, passed_on
from specflow_ls.engine.nodes.merge import TRIES
from specflow_ls.engine.schedule import Schedule
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part
from specflow_ls.workflow.nodes import (
    ERROR,
    Branching,
    Call,
    Gate,
    Merge,
    Step,
    bound_variable,
    branches_of,
    is_for_each,
)

_EFFORT_PER_NODE, _EFFORT = 12, 30_000
_MOST_CALLS = 200  # that are counted with their own values. Calls inside calls could have millions
_MOST_LISTS = 50

_Turns = tuple[int, int]  # the fewest and the most


@dataclass(frozen=True)
class TurnRange:
    fewest: int
    most: int
    exact: bool  # or else the true range lies within this one
    open_ended: Literal["", "variables", "budget"] = ""  # what sets the most, if `most` does not
    defaults: frozenset[str] = frozenset()  # "bounds" and "lists", if such variables count with their defaults
    # The nodes whose number of items is not known, by paths such as `fix/each`. Each item comes on top of the range.
    per_item: tuple[tuple[str, "TurnRange"], ...] = ()


def turn_range(graph: Graph, given: Mapping[str, str] | None = None) -> TurnRange:
    """For a workflow without errors. Tries every way through, unless there are too many."""
    return _Costs(graph, at_start(graph.workflow, given or {}), {}).total()


class _Costs:
    """Of the nodes of one file."""

    def __init__(self, graph: Graph, values: Values, called: dict[Hashable, TurnRange]) -> None:
        self.graph = graph
        self._values, self._called = values, called
        self._texts = {name: known.text for name, known in values.items()}
        self._defaults: set[str] = set()
        self._counts = {name: self._count(name) for name in graph.loops.order if is_for_each(graph.nodes[name])}
        self._once = {name: self._of_one(name) for name in graph.loops.order}

    def total(self) -> TurnRange:
        graph = self.graph
        branches = [branch for node in graph.nodes.values() for branch in branches_of(node).values()]
        is_unlimited = any(branch.max_traversals == UNLIMITED for branch in branches)
        is_open = is_unlimited or any(edge.when or graph.ways(edge.from_) == [None, ERROR] for edge in graph.edges)
        found = None if is_open else _Search(self).run()
        fewest, most = found or (self.lower_bound(), self.upper_bound())
        bounds = [self._values.get(variable) for variable in map(bound_variable, branches) if variable]
        defaults = self._defaults.union(*(one.defaults for one in self._once.values()))
        defaults |= {"bounds" for known in bounds if known and known.is_default}
        within = [one for name, one in self._once.items() if self._counts.get(name, 1)]
        ends = {one.open_ended for one in within} | {"variables" for known in bounds if known is None}
        return TurnRange(
            fewest,
            most,
            exact=found is not None and all(one.exact for one in within),
            open_ended="budget" if is_unlimited or "budget" in ends else "variables" if "variables" in ends else "",
            defaults=frozenset(defaults),
            per_item=tuple(self._per_item()[:_MOST_LISTS]),
        )

    def of(self, name: str, branch: str | None) -> _Turns:
        """Of one activation, with its handoffs."""
        graph, node, once = self.graph, self.graph.nodes[name], self._once[name]
        count = self._counts.get(node.items if isinstance(node, Merge) else name, 1) or 0
        fewest = once.fewest * count
        if branch == ERROR and isinstance(node, Step | Call):  # which may come with the first item, or its first node
            fewest = min(fewest, isinstance(node, Step))
        handoffs = sum(bool(graph.edges[index].handoff_prompt) for index in graph.taken(name, branch))
        return fewest + handoffs, once.most * count + handoffs

    def bound(self, name: str, key: str) -> int | None:
        variable = bound_variable(branch) if (branch := branches_of(self.graph.nodes[name]).get(key)) else None
        return 1 if variable and variable not in self._values else self.graph.bound(name, key, self._texts)

    def lower_bound(self) -> int:
        """The cheapest path from a start to a place where a run may stop."""
        graph = self.graph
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
                        heapq.heappush(todo, (turns + self.of(name, way)[0], target))
        return 0

    def upper_bound(self) -> int:
        ways = self.graph.ways
        return sum(times * max(self.of(name, way)[1] for way in ways(name)) for name, times in self._passes.items())

    @cached_property
    def _passes(self) -> dict[str, int]:
        """The most of each node. Each further pass of a loop uses up a bounded branch that leads to a closing edge."""
        graph, further = self.graph, Counter[str]()
        for edge in (graph.edges[index] for index in graph.loops.closing):
            further[edge.to] += self.bound(edge.from_, edge.branch) or sum(
                self.bound(name, key) or 0
                for name in graph.loops.nodes_of(Part(edge.to, True))
                for key in branches_of(graph.nodes[name])
            )
        found, bodies = {}, [(graph.loops.bodies[None], 1)]
        for body, passes in bodies:
            for part in body:
                if part.is_loop:
                    bodies.append((graph.loops.bodies[part.node], passes + further[part.node]))
                else:
                    found[part.node] = passes
        return found

    def _count(self, name: str) -> int | None:
        count, is_default = item_count(self.graph, name, self._values) or (None, False)
        self._defaults.update(["lists"] * is_default)
        return count

    def _of_one(self, name: str) -> TurnRange:
        """Of one item, or one worktree to merge, or else of the node."""
        node = self.graph.nodes[name]
        if isinstance(node, Call) and (callee := self.graph.callee(name)):
            values = passed_on(node, callee.workflow, self._values) if len(self._called) < _MOST_CALLS else {}
            if (key := (id(callee.workflow), frozenset(values.items()))) not in self._called:
                self._called[key] = _Costs(callee, values, self._called).total()
            return self._called[key]
        if isinstance(node, Merge) and node.resolve_with:
            return TurnRange(0, TRIES, exact=True)
        own = int(isinstance(node, Step) or (isinstance(node, Gate) and node.decider == "agent"))
        return TurnRange(own, own, exact=True)

    def _per_item(self) -> list[tuple[str, TurnRange]]:
        loops, resolving, found = self.graph.loops, Counter[str](), []
        for name, once in self._once.items():
            if isinstance(merge := self.graph.nodes[name], Merge) and self._counts.get(merge.items, 0) is None:
                is_in_step = [*loops.enclosing(name)] == [*loops.enclosing(merge.items)]
                resolving[merge.items] += once.most * (1 if is_in_step else self._passes[name])
        for name, once in self._once.items():
            if (count := self._counts.get(name, 1)) is None:
                found.append((name, replace(once, most=once.most + resolving[name], per_item=())))
            found += [(f"{name}/{path}", inner) for path, inner in once.per_item if count != 0]
        return found


_Counts = frozenset[tuple[tuple[str, str], int]]


class _Search:
    """Runs the real scheduler from gate to gate. Ways that meet in the same position are followed once."""

    def __init__(self, costs: _Costs) -> None:
        self._costs, self._graph = costs, costs.graph
        self._effort = _EFFORT + _EFFORT_PER_NODE * len(costs.graph.nodes)

    def run(self) -> _Turns | None:
        schedule = Schedule(self._graph)
        before = self._to_next_gate(schedule)
        first = (schedule.position(), frozenset[tuple[tuple[str, str], int]]())
        schedules: dict[tuple[Hashable, _Counts], Schedule] = {first: schedule}
        moves: dict[tuple[Hashable, _Counts], list[tuple[_Turns, tuple[Hashable, _Counts]]]] = {}
        ranges: dict[Hashable, _Turns] = {}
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
                ends = [_sum(turns, ranges[to]) for turns, to in moves[position]] or [(0, 0)]
                ranges[position] = min(low for low, _ in ends), max(high for _, high in ends)
        return None if todo else _sum(before, ranges[first])

    def _moves(self, schedule: Schedule, counts: _Counts) -> list[tuple[_Turns, Schedule, _Counts]]:
        if not schedule.ready or not isinstance(self._graph.nodes[name := schedule.ready[0]], Branching):
            return []
        moves = []
        for key in filter(None, self._graph.ways(name)):
            taken = Counter(dict(counts))
            if (bound := self._costs.bound(name, key)) is not None:
                if taken[name, key] >= bound:
                    continue
                taken[name, key] += 1
            after = schedule.copy()
            turns = _sum(self._pass(after, name, key), self._to_next_gate(after))
            self._effort -= 1 + len(taken) + len(after.ready)
            moves.append((turns, after, frozenset(item for item in taken.items() if after.may_repeat(item[0][0]))))
        return moves

    def _to_next_gate(self, schedule: Schedule) -> _Turns:
        turns = (0, 0)
        while schedule.ready and not isinstance(self._graph.nodes[schedule.ready[0]], Branching):
            turns = _sum(turns, self._pass(schedule, schedule.ready[0], None))
            self._effort -= 1
        return turns

    def _pass(self, schedule: Schedule, name: str, branch: str | None) -> _Turns:
        schedule.begin(name)
        schedule.finish(name, self._graph.taken(name, branch))
        return self._costs.of(name, branch)


def _sum(one: _Turns, other: _Turns) -> _Turns:
    return one[0] + other[0], one[1] + other[1]
