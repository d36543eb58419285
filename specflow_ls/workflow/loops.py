"""Finds a graph's loops and how they nest, in about linear time and without recursion.

With each inner loop folded into one part, the body of a loop (and the workflow as a whole) has no cycle.
The scheduler walks these bodies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from specflow_ls.workflow.model import Edge


class Part(NamedTuple):
    """A node, or the whole loop whose entry that node is."""

    node: str
    is_loop: bool


@dataclass
class Loops:
    """A loop is named by its entry node, and the workflow as a whole by None."""

    order: list[str] = field(default_factory=list)  # reachable nodes, each before its successors in a pass
    closing: set[int] = field(default_factory=set)
    bodies: dict[str | None, list[Part]] = field(default_factory=dict)
    around: dict[Part, str | None] = field(default_factory=dict)
    inputs: dict[Part, list[int]] = field(default_factory=dict)  # the edges into a part, from its own body
    successors: dict[Part, list[tuple[int, Part]]] = field(default_factory=dict)
    side_entries: list[tuple[str, int]] = field(default_factory=list)  # a loop, and an edge that avoids its entry

    def enclosing(self, node: str) -> Iterator[str]:
        """The loops that hold a node, from the inside out."""
        loop = self.around.get(Part(node, False))
        while loop is not None:
            yield loop
            loop = self.around[Part(loop, True)]

    def nodes_of(self, part: Part) -> Iterator[str]:
        parts = [part]
        while parts:
            part = parts.pop()
            if part.is_loop:
                parts.extend(self.bodies[part.node])
            else:
                yield part.node


def find_loops(
    starts: list[str], edges: list[Edge], outgoing: dict[str, list[int]], incoming: dict[str, list[int]]
) -> Loops:
    loops = Loops()
    first, last = _walk(starts, edges, outgoing, loops)
    folded_into: dict[str, str] = {}

    def outermost(node: str) -> str:
        inner = []
        while node in folded_into:
            inner.append(node)
            node = folded_into[node]
        folded_into.update(dict.fromkeys(inner, node))
        return node

    def gather(entry: str | None, found: list[str]) -> list[Part]:
        """Walk backwards from `found` to the entry, linking each part to those before it."""
        body: dict[str, Part] = {}
        while found:
            node = found.pop()
            if node == entry or node in body:
                continue
            body[node] = part = Part(node, node in loops.bodies)
            loops.inputs[part] = []
            for index in incoming[node]:
                if index in loops.closing or edges[index].from_ not in first:
                    continue
                before = outermost(edges[index].from_)
                if entry is not None and not first[entry] <= first[before] <= last[entry]:
                    loops.side_entries.append((entry, index))
                    continue
                loops.inputs[part].append(index)
                loops.successors.setdefault(Part(before, before in loops.bodies), []).append((index, part))
                found.append(before)
        return list(body.values())

    for entry in reversed(first):
        if sources := [outermost(edges[index].from_) for index in incoming[entry] if index in loops.closing]:
            inner = gather(entry, sources)
            folded_into.update((part.node, entry) for part in inner)
            loops.bodies[entry] = [Part(entry, False), *inner]
    loops.bodies[None] = gather(None, [node for node in first if node not in folded_into])
    loops.around = {part: loop for loop, body in loops.bodies.items() for part in body}
    for successors in loops.successors.values():
        successors.sort()
    return loops


def _walk(
    starts: list[str], edges: list[Edge], outgoing: dict[str, list[int]], loops: Loops
) -> tuple[dict[str, int], dict[str, int]]:
    """Depth first. Gives each node its number, and the highest number among its descendants."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for start in starts:
        if start in first:
            continue
        first[start] = len(first)
        trail = [(start, iter(outgoing[start]))]
        while trail:
            node, rest = trail[-1]
            if (index := next(rest, None)) is None:
                last[node] = len(first) - 1
                trail.pop()
            elif (target := edges[index].to) not in first:
                first[target] = len(first)
                trail.append((target, iter(outgoing[target])))
            elif target not in last:
                loops.closing.add(index)
    loops.order = list(reversed(last))
    return first, last
