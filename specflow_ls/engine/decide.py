"""What to do next.

A decision depends only on the state and on which work is under way, so a runner that takes over decides as the dead one
would have. Nothing is decided twice: the event that records a decision changes the state that led to it. Once a node
has failed no further work begins, and the run ends when the work under way has.
"""

from collections.abc import Collection

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Turn, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.claims import next_to_start
from specflow_ls.engine.nodes import advance
from specflow_ls.engine.questions import ask_about_budget, ask_at_checkpoint
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import End, Start, Step


def decide(state: State, busy: Collection[Address] = ()) -> Action | None:
    """An event to record, or a turn or work to begin. None: nothing, until something ends or a person acts.

    `busy` has the nodes whose work is under way. A run pauses, asks and ends only when nothing is.
    """
    record = state.record
    if record.ending or record.halt:
        return None
    working = {*busy, *(turn.node for turn in record.turns)}
    wanted = [advance(state, name) for name in record.open if name not in working]
    for action in wanted:
        if isinstance(action, Work) and action.kind == "snapshot":
            return action  # at once, since the node holds its tree until then
    if record.questions:
        return None
    for action in wanted:
        if not isinstance(action, Turn | Work | ev.Asked):
            return action
    if failure := record.failure:
        error = failure.error if failure.blameless else f"{state.called(failure.node)} failed: {failure.error}"
        return None if working else ev.RunEnded(status="error", error=error)
    for scope in (scope for scope in state.scopes.values() if scope.schedule.out_of_reach):
        return ev.NodesSkipped(nodes=[*map(scope.address, scope.schedule.out_of_reach)])
    if record.at_checkpoint and record.last_finished:
        return None if working else _at_checkpoint(state, record.last_finished)
    following = (
        next((one for one in wanted if isinstance(one, ev.Asked)), None) or next(iter(wanted), None) or _start(state)
    )
    if following is None:
        return None if working else _ending(state)
    halt = _halt_before(state, following)
    return following if halt is None else None if working else halt


def after_failure(state: State, name: Address, error: str, *, retryable: bool, login_needed: bool) -> ev.Event:
    node = state.node(name).model
    if retryable and isinstance(node, Step) and state.record.open[name].failures < node.retries:
        return ev.AttemptFailed(node=name, error=error)
    return ev.NodeFailed(node=name, error=error, login_needed=login_needed)


def _at_checkpoint(state: State, name: Address) -> Action:
    if ev.SUPERVISOR not in state.record.sessions:
        return ask_at_checkpoint(state, name)
    turn = ev.TurnStarted(node=name, session=ev.SUPERVISOR, purpose="step")
    return _halt_before(state, turn) or Work(name, "supervise")


def _start(state: State) -> ev.Event | None:
    if (name := next_to_start(state)) is None:
        return None
    match state.node(name).model:
        case Step(session=session):
            return ev.NodeStarted(
                node=name, fresh=state.node(name).scope.graph.workflow.sessions[session].fresh or None
            )
        case Start() | End():
            return ev.NodeFinished(node=name)
    return ev.NodeStarted(node=name)


def _halt_before(state: State, action: Action) -> ev.Event | None:
    if isinstance(action, ev.Asked):
        return action
    if state.record.pause_requested:
        return ev.Paused()
    begins = action.started if isinstance(action, Turn) else action
    return ask_about_budget(state, begins) if isinstance(begins, ev.TurnStarted | ev.NodeStarted) else None


def _ending(state: State) -> ev.RunEnded:
    ends = {state.top.address(name): node for name, node in state.graph.nodes.items() if isinstance(node, End)}
    reached = [name for name in ends if state.record.nodes[name].activations]
    for name in reached:
        if ends[name].outcome == "failure":
            return ev.RunEnded(status="error", error=f"The run reached {quoted(name)}, whose outcome is failure.")
    if reached or not ends:
        return ev.RunEnded(status="success")
    return ev.RunEnded(status="error", error=f"The run reached no end node.{_dead_end(state)}")


def _dead_end(state: State) -> str:
    for name, node in state.record.nodes.items():
        if node.activations and not state.node(name).taken(node.branch):
            what = (f"branch {quoted(node.branch)} of " if node.branch else "") + state.node(name).model.kind
            return f" No edge leaves {what} {quoted(name)}."
    return ""
