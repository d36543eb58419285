"""Which node has surely finished, or may have, when another one runs. Sets of nodes are bit masks, for speed."""

from functools import cached_property
from typing import Literal

from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part
from specflow_ls.workflow.nodes import ERROR

# sure: it has succeeded. maybe: it is over, but may have been skipped or have failed. last-pass: it can only have run
# in an earlier pass of a loop. beside: it may be at work. never: it cannot have finished.
Relation = Literal["sure", "maybe", "last-pass", "beside", "never"]
_EFFORT = 200_000  # nodes that are visited for the rare cases. After that they count as sure, and so stay silent


class Precedence:
    """Of the nodes that a start leads to."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._loops = graph.loops
        self._bits = {name: 1 << place for place, name in enumerate(graph.loops.order)}
        self._unsure: dict[str, set[str]] = {}
        self._effort = _EFFORT

    def __contains__(self, node: str) -> bool:
        return node in self._bits

    def relation(self, named: str, reader: str) -> Relation:
        if named not in self:
            return "never"
        if named != reader and self._passed[reader] & self._bits[named]:
            return "sure" if self._has_succeeded(named, reader) else "maybe"
        if self.is_before(named, reader):
            return "sure" if self._has_succeeded(named, reader) and reader not in self._without(named) else "maybe"
        shares_loop = not {*self._loops.enclosing(named)}.isdisjoint(self._loops.enclosing(reader))
        if named == reader or self.is_before(reader, named) or self._exclude_each_other(named, reader):
            return "last-pass" if shares_loop else "never"
        return "beside"

    def is_sure_with(self, node: str, other: str) -> bool:
        """Whether `node` runs in every run in which `other` does."""
        return other not in self._without(node) and node in self._unsure

    def is_before(self, first: str, second: str) -> bool:
        """Within one pass. All of a loop comes before what follows that loop."""
        return bool(self._before[second] & self._bits[first])

    def choices(self, index: int) -> dict[str, str]:
        """The branch that each node has taken, whenever this edge is taken."""
        edge, found = self._graph.edges[index], {}
        for name in self._deciders if edge.from_ in self else ():
            for way in self._graph.ways(name) if self._passed[edge.from_] & self._bits[name] else ():
                if self._chosen[edge.from_] & self._way_bits[name, way or ""]:
                    found[name] = way or ""
        return found | ({edge.from_: edge.branch} if edge.from_ in self._deciders else {})

    def is_sure_to_be_taken(self, index: int) -> bool:
        """Whenever its target runs."""
        edge = self._graph.edges[index]
        if self._forward(edge.to) == [index]:
            return True
        if index in self._loops.closing or edge.when or self.relation(edge.from_, edge.to) != "sure":
            return False
        return edge.from_ not in self._deciders or bool(self._chosen[edge.to] & self._way_bits[edge.from_, edge.branch])

    def _forward(self, node: str) -> list[int]:
        edges = self._graph.edges
        return [i for i in self._graph.incoming[node] if i not in self._loops.closing and edges[i].from_ in self._bits]

    @cached_property
    def _deciders(self) -> dict[str, None]:
        return {name: None for name in self._loops.order if len(self._graph.ways(name)) > 1}

    @cached_property
    def _way_bits(self) -> dict[tuple[str, str], int]:
        ways = ((name, way or "") for name in self._deciders for way in self._graph.ways(name))
        return {way: 1 << place for place, way in enumerate(ways)}

    @cached_property
    def _passed(self) -> dict[str, int]:
        """The nodes that lie on every path to each node."""
        found: dict[str, int] = {}
        for name, bit in self._bits.items():
            common = -1
            for index in self._forward(name):
                common &= found[self._graph.edges[index].from_]
            found[name] = max(common, 0) | bit
        return found

    @cached_property
    def _chosen(self) -> dict[str, int]:
        """The branches that lie on every path to each node."""
        found: dict[str, int] = {}
        for name in self._bits:
            common = -1
            for edge in (self._graph.edges[index] for index in self._forward(name)):
                common &= found[edge.from_] | self._way_bits.get((edge.from_, edge.branch), 0)
            found[name] = max(common, 0)
        return found

    @cached_property
    def _before(self) -> dict[str, int]:
        found: dict[str, int] = {}
        bodies = {
            loop: sum(map(self._bits.__getitem__, self._loops.nodes_of(Part(loop, True))))
            for loop in self._loops.bodies
            if loop
        }
        for name in self._bits:
            mask, around = 0, {*self._loops.enclosing(name)}
            for origin in (self._graph.edges[index].from_ for index in self._forward(name)):
                mask |= found[origin] | self._bits[origin]
                for loop in (loop for loop in self._loops.enclosing(origin) if loop not in around):
                    mask |= bodies[loop]
            found[name] = mask
        return found

    def _has_succeeded(self, named: str, reader: str) -> bool:
        return (
            ERROR not in self._graph.ways(named)
            or self._graph.nodes[named].kind not in ("step", "call")
            or bool(self._chosen[reader] & self._way_bits[named, ""])
        )

    def _exclude_each_other(self, one: str, other: str) -> bool:
        def way_to(node: str, name: str) -> int:
            return sum(self._chosen[node] & self._way_bits[name, way or ""] for way in self._graph.ways(name))

        shared = (name for name in self._deciders if self._passed[one] & self._passed[other] & self._bits[name])
        # A gate in a loop may take one branch in one pass and another in the next, so outside it both may follow.
        around = {*self._loops.enclosing(one)} & {*self._loops.enclosing(other)}
        return any(
            0 != way_to(one, name) != way_to(other, name) != 0
            for name in shared
            if around.issuperset(self._loops.enclosing(name))
        )

    def _without(self, named: str) -> set[str]:
        """The nodes that a run can get to although it skips `named`."""
        if named not in self._unsure and (effort := self._effort - 2 * len(self._bits)) > 0:
            graph, certain, self._effort = self._graph, {named}, effort

            def leads_there(name: str, way: str | None) -> bool:
                edges = (index for index in graph.taken(name, way) if index not in self._loops.closing)
                return any(graph.edges[index].to in certain and not graph.edges[index].when for index in edges)

            for name in reversed(self._bits):
                ways = [way for way in graph.ways(name) if not graph.leads_back(name, way)]
                if ways and all(leads_there(name, way) for way in ways):
                    certain.add(name)
            found = self._unsure[named] = set(graph.starts if certain.isdisjoint(graph.starts) else ())
            for name in (name for name in self._bits if name not in certain):
                edges = (graph.edges[index] for index in self._forward(name))
                if any(edge.from_ in found and not leads_there(edge.from_, edge.branch) for edge in edges):
                    found.add(name)
        return self._unsure.get(named, set())
