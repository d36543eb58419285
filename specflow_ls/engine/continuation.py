"""Which of a finished run's events a continued run inherits."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.state import fold
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.graph import Graph


def inheritance(graph: Graph, header: ev.Header, events: list[ev.Event], again_from: str | None) -> list[ev.Event]:
    """With `again_from`, that node's last activation is left out, and all that came of it."""
    kept: list[ev.Event] = [event for event in events if not isinstance(event, ev.RunEnded)]
    if again_from is not None:
        kept = _rewound(graph, header, kept, again_from)
        try:
            fold(graph, header, kept)
        except (KeyError, ValueError) as error:
            raise Refusal(
                f"Run {header.id} was edited since {quoted(again_from)} ran, in a way that rests on it."
            ) from error
        return kept
    if not fold(graph, header, events).record.can_continue:
        raise Refusal(
            f"Run {header.id} left nothing unfinished. Name a node to run again from, with --from.", "wrong-state"
        )
    return kept


def check_same_shape(before: Graph, after: Graph) -> None:
    """Inherited events name nodes, branches and edges, so only what these hold may differ."""

    def shape(graph: Graph) -> dict[str, object]:
        return {
            "nodes": {
                name: (node.kind, graph.session(name), graph.tree_owner(name), {*graph.ways(name)})
                for name, node in graph.nodes.items()
            },
            "edges": [(edge.from_, edge.branch, edge.to) for edge in graph.edges],
            "sessions": {
                name: (session.agent_server_id, session.workspace) for name, session in graph.workflow.sessions.items()
            },
            "workspace": graph.workflow.workspace,
            "variables": {*graph.workflow.variables},
        }

    after = after.with_scratch_trees(before.has_scratch_trees)
    if changed := [part for part, was in shape(before).items() if was != shape(after)[part]]:
        raise Refusal(
            f"The workflow's {' and '.join(changed)} are no longer those of the run. "
            "A run can go on with other prompts, settings and bounds only."
        )


def _rewound(first: Graph, header: ev.Header, events: list[ev.Event], node: str) -> list[ev.Event]:
    graph = (state := fold(first, header, events)).graph
    if node not in graph.nodes or graph.nodes[node].kind == "end":
        choices = [name for name, other in graph.nodes.items() if other.kind != "end"]
        raise Refusal(
            f"Run {header.id} has no node to run again called {quoted(node)}. {suggestion(node, choices)}", "not-found"
        )
    begins = ev.NodeFinished if graph.nodes[node].kind == "start" else ev.NodeStarted
    starts = [place for place, event in enumerate(events) if isinstance(event, begins) and event.node == node]
    if not starts:
        if node in state.top.schedule.ready:
            return events
        raise Refusal(
            f"Run {header.id} never reached {quoted(node)}, so its inputs are missing. Name an earlier node.",
            "wrong-state",
        )
    redone = graph.downstream(node)
    kept, dropped_questions = events[: starts[-1]], set()
    begun_anew: set[str | None] = set()  # sessions whose present conversation belongs to a dropped activation
    for event in events[starts[-1] :]:
        if isinstance(event, ev.NodeStarted) and event.fresh:
            (begun_anew.add if event.node in redone else begun_anew.discard)(graph.session(event.node))
        if isinstance(event, ev.SessionOpened) and event.session in begun_anew:
            continue
        if isinstance(event, ev.NodesSkipped | ev.BudgetSpent) or (
            isinstance(event, ev.Answered) and event.id in dropped_questions
        ):
            continue
        # What was spent stays spent, and no file is put back. Work beside the redone nodes stays done.
        if (
            isinstance(event, ev.Used | ev.HandedOver | ev.TreeBefore | ev.TreeAfter | ev.Merged)
            or getattr(event, "node", None) not in redone
        ):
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
