"""Which node may run next. The work per finished node does not grow with the graph or the run.

A part (a node, or a whole inner loop) is due when every part before it in the same body has settled.
It then runs if an edge into it was taken, and is ruled out otherwise. So a node runs at most once in a pass, a pass
begins only when the last has drained, and nothing after a loop runs before its last pass.
"""

import copy
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable

from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part


class Schedule:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._loops = graph.loops
        self.ready: deque[str] = deque(graph.starts)
        reachable = set(self._loops.order)
        self.out_of_reach = [name for name in graph.nodes if name not in reachable]
        self.withdrawn: list[int] = []  # edges that the last `finish` took back
        self._ran: set[str] = set()
        self._taken: set[int] = set()
        self._inputs_left: dict[Part, int] = {}
        self._parts_left: dict[str, int] = {}
        self._another_pass: set[str] = set()
        self._verdicts: defaultdict[str, list[int]] = defaultdict(list)
        self.skipped: set[str] = set()  # ruled out in their latest pass
        self.streaks: dict[str, int] = {}  # in how many passes in a row each node has begun
        self.inserted: set[str] = set()  # by an edit, to run next
        self.settled: set[str] = set()  # the nodes that cannot run any more

    def copy(self) -> "Schedule":
        """For trying a way through. The copy does not know which nodes are out of reach."""
        other = copy.copy(self)
        other.ready, other.out_of_reach, other._ran = self.ready.copy(), [], set()
        other.skipped, other.streaks, other.settled = set(), {}, set()
        other._taken, other._another_pass = self._taken.copy(), self._another_pass.copy()
        other._inputs_left, other._parts_left = self._inputs_left.copy(), self._parts_left.copy()
        other._verdicts = defaultdict(list, {loop: edges.copy() for loop, edges in self._verdicts.items()})
        return other

    def position(self) -> Hashable:
        """Equal for two schedules that would go on alike."""
        counters = frozenset(self._inputs_left.items()), frozenset(self._parts_left.items())
        verdicts = frozenset((loop, *edges) for loop, edges in self._verdicts.items())
        return tuple(self.ready), frozenset(self._taken), frozenset(self._another_pass), counters, verdicts

    def may_repeat(self, node: str) -> bool:
        return any(loop in self._parts_left for loop in self._loops.enclosing(node))

    @property
    def awaited(self) -> set[int]:
        """The edges that are taken, and whose targets are not yet due."""
        return self._taken

    @property
    def due_again(self) -> set[str]:
        """The entries of the loops that have been asked for another pass."""
        return self._another_pass

    def presume(self, edges: Iterable[int], ran: Iterable[str]) -> None:
        """For a schedule that takes over from another: these edges are taken, and these nodes have run."""
        self._take(edges)
        self._ran.update(ran)
        self.out_of_reach = [name for name in self.out_of_reach if name not in self._ran]

    def begin(self, node: str) -> None:
        self.ready.remove(node)
        self.inserted.discard(node)
        self._ran.add(node)
        self.skipped.discard(node)
        self.streaks[node] = self.streaks.get(node, 0) + 1

    def finish(self, node: str, edges: list[int], declined: Iterable[int] = ()) -> None:
        """`declined` are edges that it does not take this time, even if it did in an earlier pass."""
        self.withdrawn = [*self._taken.intersection(declined)]
        self._taken.difference_update(self.withdrawn)
        self._take(edges)
        if edges and self._graph.edges[edges[0]].branch:
            self._note_verdict(node, edges)
        settled = deque([Part(node, False)])
        while settled:
            part = settled.popleft()
            settled.extend(self._release_successors(part))
            settled.extend(self._leave_body(part))

    def _take(self, edges: Iterable[int]) -> None:
        for index in edges:
            if index in self._loops.closing:
                self._another_pass.add(self._graph.edges[index].to)
            else:
                self._taken.add(index)

    def _note_verdict(self, gate: str, edges: list[int]) -> None:
        """A branch that only leaves a loop judged this pass's work, so another pass takes it back."""
        stays_in = {loop for index in edges for loop in self._loops.enclosing(self._graph.edges[index].to)}
        for loop in self._loops.enclosing(gate):
            if loop in stays_in:
                break
            self._verdicts[loop].extend(edges)

    def _release_successors(self, part: Part) -> list[Part]:
        ruled_out = []
        for _, successor in self._loops.successors.get(part, ()):
            inputs = self._loops.inputs[successor]
            if left := self._inputs_left.pop(successor, len(inputs)) - 1:
                self._inputs_left[successor] = left
            elif self._taken.isdisjoint(inputs):
                ruled_out.append(successor)
                self.skipped.update(nodes := [*self._loops.nodes_of(successor)])
                self.streaks.update(dict.fromkeys(nodes, 0))
            else:
                self.streaks.update(dict.fromkeys(self._loops.nodes_of(successor) if successor.is_loop else (), 0))
                self._taken.difference_update(inputs)
                self._enter(successor)
        return ruled_out

    def _leave_body(self, part: Part) -> list[Part]:
        """Gives the loop around `part`, if that has now ended."""
        loop = self._loops.around[part]
        if loop is None:
            self.settled.update(self._loops.nodes_of(part))
            self.out_of_reach.extend(node for node in self._loops.nodes_of(part) if node not in self._ran)
            return []
        self._parts_left[loop] -= 1
        if self._parts_left[loop]:
            return []
        verdicts = self._verdicts.pop(loop, [])
        if loop not in self._another_pass:
            del self._parts_left[loop]
            return [Part(loop, True)]
        self._another_pass.remove(loop)
        self.withdrawn += self._taken.intersection(verdicts)
        self._taken.difference_update(verdicts)
        self._enter(Part(loop, True))
        return []

    def _enter(self, part: Part) -> None:
        if part.is_loop:
            self._parts_left[part.node] = len(self._loops.bodies[part.node])
        if self._graph.nodes[part.node].kind in ("gate", "audit") or part.node in self.inserted:
            self.ready.appendleft(part.node)  # before the session or tree that it judges has moved on
        else:
            self.ready.append(part.node)
