"""Cycles: each must cross a bounded branch, and have one entry."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import ERROR, Branching, Check, Fallible, Gate, branches_of

_LONGEST_CYCLE_SHOWN = 12


def check(context: CheckContext) -> Iterator[Finding]:
    yield from _unbounded_cycles(context)
    graph = context.graph
    for entry, index in graph.loops.side_entries:
        side = graph.edges[index].to
        message = (
            f"This edge enters a loop at {quoted(side)}, but the loop is also entered at {quoted(entry)}. "
            "A loop has one entry, so lead both ways to the same node."
        )
        yield Finding(
            "loop-entries",
            message,
            context.value("edges", index, "to"),
            [],
            [(context.key("nodes", entry), "The other entry.")],
        )


def _may_repeat_forever(context: CheckContext, index: int) -> bool:
    edge = context.graph.edges[index]
    origin = context.graph.nodes[edge.from_]
    if not isinstance(origin, Branching) and edge.branch not in branches_of(origin):
        return True
    branch = branches_of(origin).get(edge.branch)
    unread = context.unread("nodes", edge.from_, "branches", edge.branch, "maxTraversals")
    return branch is not None and branch.max_traversals is None and not unread


def _unbounded_cycles(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    # Each cycle that a start leads to has a closing edge.
    is_any_open = any(_may_repeat_forever(context, index) for index in graph.loops.closing)
    done = set() if is_any_open else {*graph.loops.order}
    for first in (*graph.loops.order, *graph.nodes):
        if first in done:
            continue
        trail, places, rests = [first], {first: 0}, [iter(graph.outgoing[first])]
        gate_edges: list[int | None] = [None]  # for each place on the trail, the last gate edge before it
        while trail:
            if (index := next(rests[-1], None)) is None:
                done.add(trail[-1])
                del places[trail.pop()], rests[-1], gate_edges[-1]
                continue
            target = graph.edges[index].to
            if target in done or not _may_repeat_forever(context, index):
                continue
            origin = graph.nodes[trail[-1]]
            is_choice = (
                isinstance(origin, Gate)
                or (isinstance(origin, Fallible) and graph.edges[index].branch == ERROR)
                or (isinstance(origin, Check) and graph.edges[index].branch != origin.GOOD)
            )
            gate_edge = index if is_choice else gate_edges[-1]
            if target not in places:
                places[target] = len(trail)
                trail.append(target)
                rests.append(iter(graph.outgoing[target]))
                gate_edges.append(gate_edge)
                continue
            inside = gate_edge is not None and places[graph.edges[gate_edge].from_] >= places[target]
            yield _unbounded(context, _describe(trail, places[target]), index, gate_edge if inside else None)


def _describe(trail: list[str], start: int) -> str:
    too_long = len(trail) - start > _LONGEST_CYCLE_SHOWN
    nodes = [*trail[start : start + 5], "…", *trail[-5:]] if too_long else trail[start:]
    return " → ".join(one_line(node, 80) for node in (*nodes, trail[start]))


def _unbounded(context: CheckContext, cycle: str, closing: int, gate_edge: int | None) -> Finding:
    fixes = []
    if gate_edge is None:
        advice = 'Lead it through a gate whose branch has "maxTraversals".'
        span = context.value("edges", closing, "to")
    else:
        edge = context.graph.edges[gate_edge]
        advice = f'Add "maxTraversals" to branch {quoted(edge.branch)}.'
        span = context.key("nodes", edge.from_, "branches", edge.branch)
        fixes = [Fix("Add maxTraversals: 2", Put(("nodes", edge.from_, "branches", edge.branch, "maxTraversals"), 2))]
    related = [(context.value("edges", closing, "to"), "This edge closes the loop.")] if fixes else []
    return Finding("unbounded-loop", f"The loop {cycle} could go on forever. {advice}", span, fixes, related)
