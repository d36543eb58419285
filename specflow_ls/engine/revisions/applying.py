"""Moves a run onto another text of the file that it was started with."""

from collections.abc import Iterable, Iterator

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import Activation
from specflow_ls.engine.record import Record
from specflow_ls.engine.revisions.replay_position import Resumption, in_order
from specflow_ls.engine.scope import Scope
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import lets_of
from specflow_ls.workflow.reading import graph_in


def resumption_on(scope: Scope, record: Record, graph: Graph) -> Resumption:
    ran = (name for name in scope.graph.nodes if record.nodes[scope.address(name)].activations)
    return scope.position.resume(graph, open_in(scope, record), ran)


def open_in(scope: Scope, record: Record) -> dict[str, Activation]:
    """By id. In a call, also what has failed and has yet to open again."""
    if scope.call is None:
        return {name: one for name, one in record.open.items() if "/" not in name}
    activations = (
        (name, record.open.get(scope.address(name)) or record.failed.get(scope.address(name)))
        for name in scope.graph.nodes
    )
    return {name: one for name, one in activations if one}


def new_deliveries(
    scope: Scope, record: Record, graph: Graph, resumption: Resumption
) -> Iterator[tuple[int, str | None]]:
    """The edges of `graph` by which a finished node now owes a text. None: that can no longer be had."""
    known = set(scope.graph.edges)
    for name, finish in scope.position.passed.items():
        for index in finish.taken(graph, name) if name in graph.nodes else ():
            if (edge := graph.edges[index]).transmit and edge not in known and index not in resumption.withdrawn:
                is_output = edge.carry == "output" and not edge.handoff_prompt
                last = record.nodes[scope.address(name)]
                output = (last.outcome.error or last.output) if is_output else None
                yield index, finish.carried.get((edge.carry, edge.handoff_prompt), output)


def revise(scope: Scope, record: Record, event: ev.Revised) -> None:
    _move(scope, record, graph_in(event.text, event.files, event.reading), event.skipped)


def follow_caller(scope: Scope, record: Record) -> None:
    """A continued run or an attempt may have another text for a call that is open. It has the same nodes."""
    assert scope.call
    graph = scope.call.scope.graph.callee(scope.call.id)
    if graph is None or graph.workflow != scope.graph.workflow:
        skipped = [name for name in scope.graph.nodes if record.nodes[scope.address(name)].status == "skipped"]
        _move(scope, record, graph if graph and graph.nodes.keys() == scope.graph.nodes.keys() else None, skipped)


def _move(scope: Scope, record: Record, graph: Graph | None, skipped: Iterable[str]) -> None:
    if graph is None or (resumption := resumption_on(scope, record, graph)).stranded:
        raise ValueError("the revision does not fit the run")
    old, schedule, still_open = scope.graph, resumption.schedule, open_in(scope, record)
    current = (name for name in (*still_open, record.last_finished) if name in graph.nodes)
    following = {graph.edges[index].to for name in current for index in graph.outgoing[str(name)]}
    schedule.inserted = scope.schedule.inserted | (following - old.nodes.keys())
    schedule.out_of_reach = sorted({*schedule.out_of_reach}.difference(skipped))
    schedule.skipped |= scope.schedule.skipped - schedule.streaks.keys()
    schedule.streaks = scope.schedule.streaks
    in_order(schedule, scope.schedule)
    _forget_deliveries(scope, record, graph)
    for index, text in new_deliveries(scope, record, graph, resumption):
        if text is not None:
            scope.delivered[graph.edges[index].to][graph.edges[index].output_tag] = text
    for name, activation in still_open.items():
        if lets_of(old.nodes[name]) != lets_of(graph.nodes[name]):
            activation.lets = None
        made = {(old.edges[i].carry, old.edges[i].handoff_prompt): text for i, text in activation.handoffs.items()}
        wanted = {
            index: (graph.edges[index].carry, graph.edges[index].handoff_prompt) for index in graph.outgoing[name]
        }
        activation.handoffs = {index: made[what] for index, what in wanted.items() if what in made}
    reachable = set(graph.loops.order)
    scope.position.passed = {name: finish for name, finish in scope.position.passed.items() if name in reachable}
    scope.graph, scope.schedule = graph.with_scratch_trees(old.has_scratch_trees), schedule


def _forget_deliveries(scope: Scope, record: Record, graph: Graph) -> None:
    """Those whose edge is gone. A node that is at work keeps what it began with."""
    edges = {(edge.from_, edge.to, edge.output_tag) for edge in graph.edges}
    kept = {(edge.to, edge.output_tag) for edge in scope.graph.edges if (edge.from_, edge.to, edge.output_tag) in edges}
    for name in scope.delivered.keys() - open_in(scope, record).keys():
        scope.delivered[name] = {tag: text for tag, text in scope.delivered[name].items() if (name, tag) in kept}
