"""A session's conversation, as far as a journal tells it."""

from collections.abc import Iterable

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.addresses import SessionId
from specflow_ls.engine.state import State
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Step


def step_exchanges(
    graph: Graph, header: ev.Header, events: Iterable[ev.Event], session: SessionId, run_dir: str
) -> list[tuple[str | None, str]]:
    """The prompt and reply of each finished step turn in the session's present conversation. A chat has no prompt."""
    state, found = State(graph, header, run_dir), list[tuple[str | None, str]]()
    for event in events:
        if isinstance(event, ev.Chatted) and event.session == session:
            found.append((None, event.text))
        if isinstance(event, ev.NodeStarted | ev.TurnEnded):
            step = state.node(event.node).model
            if isinstance(step, Step) and state.node(event.node).session == session:
                if isinstance(event, ev.NodeStarted):
                    found = [] if event.fresh else found
                elif not state.record.open[event.node].has_result:
                    found.append((prompts.step(state, event.node, step, cut_off=False), event.text))
        state.apply(event)
    return found
