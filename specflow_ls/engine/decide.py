"""What to do next.

A decision depends only on the state and on which work is under way, so a runner that takes over decides as the dead one
would have. Nothing is decided twice: the event that records a decision changes the state that led to it. Once a node
has failed no further work begins, and the run ends when the work under way has.
"""

from collections.abc import Collection

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Turn, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.budget import over_budget
from specflow_ls.engine.claims import next_to_start
from specflow_ls.engine.ending import ending, in_error
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.nodes import advance
from specflow_ls.engine.nodes.leaving import edge_conditions
from specflow_ls.engine.questions import ask_at_checkpoint
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import End, Start, Step


def decide(state: State, busy: Collection[Address] = ()) -> Action | None:
    """An event to record, or a turn or work to begin. None: nothing, until something ends or a person acts.

    `busy` has the nodes whose work is under way. A run pauses, asks and ends only when nothing is.
    """
    record = state.record
    if record.ending or record.halt:
        return None
    working = {*busy, *(turn.node for turn in record.turns)}
    attempt = record.header.attempt
    due = (name for name in record.open if name not in working and (attempt is None or name == attempt.node))
    wanted = [advance(state, name) for name in due]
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
        return None if working else in_error(state, error)
    if attempt and not wanted:
        return None if working else ev.RunEnded(status="success")
    if record.spent:
        return None if working else in_error(state, record.spent.text)
    for scope in (scope for scope in state.scopes.values() if scope.schedule.out_of_reach):
        return ev.NodesSkipped(nodes=[*map(scope.address, scope.schedule.out_of_reach)])
    if record.at_checkpoint and record.last_finished:
        return None if working else _at_checkpoint(state, record.last_finished)
    following = (
        next((one for one in wanted if isinstance(one, ev.Asked)), None) or next(iter(wanted), None) or _start(state)
    )
    if following is None:
        return None if working else ending(state)
    halt = _halt_before(state, following)
    return following if halt is None else None if working else halt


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
            try:
                return ev.NodeFinished(node=name, conditions=edge_conditions(state, name, None) or None)
            except EvaluationError as error:
                return in_error(state, f"{state.called(name)} failed: {error}")
    return ev.NodeStarted(node=name)


def _halt_before(state: State, action: Action) -> ev.Event | None:
    if isinstance(action, ev.Asked):
        return action
    if state.record.pause_requested and not isinstance(action, ev.RunEnded):
        return ev.Paused()
    begins = action.started if isinstance(action, Turn) else action
    return over_budget(state, begins) if isinstance(begins, ev.TurnStarted | ev.NodeStarted) else None
