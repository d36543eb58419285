"""What to do next.

A decision depends only on the state and on which work is under way, so a runner that takes over decides as the dead one
would have. Nothing is decided twice: the event that records a decision changes the state that led to it. Once a node
has failed no further work begins in its run or call, which ends when the work under way has. A question holds the whole
run, or only the item that it comes from.
"""

from collections.abc import Collection

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Turn, Work
from specflow_ls.engine.addresses import Address, holders, is_inside
from specflow_ls.engine.breakpoints import pause_at_failure, pause_before
from specflow_ls.engine.budget import over_budget
from specflow_ls.engine.claims import may_go_on, next_to_start
from specflow_ls.engine.ending import ending, exit_code_of, in_error, why_failed
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.nodes import advance
from specflow_ls.engine.nodes.common import started
from specflow_ls.engine.nodes.leaving import edge_conditions
from specflow_ls.engine.questions import ask_at_checkpoint
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import End, Start


def decide(state: State, busy: Collection[Address] = ()) -> Action | None:
    """An event to record, or a turn or work to begin. None: nothing, until something ends or a person acts.

    `busy` has the nodes whose work is under way. A run pauses, asks and ends only when nothing is.
    """
    record = state.record
    if record.ending or record.halt:
        return None
    working, held = {*busy, *(turn.node for turn in record.turns)}, record.held
    if (action := _next(state, working, held)) or not held or None in held or record.is_waiting:
        return action
    return ev.Waiting() if working <= {question.node for question in record.questions.values()} else None


def _next(state: State, working: set[Address], held: set[Address | None]) -> Action | None:
    record, attempt = state.record, state.record.header.attempt
    due = [name for name in record.open if name not in working and (attempt is None or name == attempt.node)]
    for name in (name for name in due if name in record.evidence.working):
        return Work(name, "snapshot")  # at once, since the node holds its tree until then
    if None in held:
        return None
    wanted = dict[Address, Action]()
    for name in sorted((name for name in due if not record.is_held(name, held)), key=lambda one: _rank(state, one)):
        is_idle = bool(record.nodes[name].inside) and not any(is_inside(one, name) for one in working)
        if (action := advance(state, name, is_idle=is_idle)) and not isinstance(action, Turn | Work | ev.Asked):
            return action
        if action and (attempt or may_go_on(state, name, held)):
            wanted[name] = action
    if failure := record.failure:
        return None if working else pause_at_failure(state, failure) or _failed(state, failure)
    if attempt and not wanted:
        return None if working else ev.RunEnded(status="success")
    if record.spent:
        return None if working else in_error(state, state.top, record.spent.text)
    if skipped := state.top.schedule.out_of_reach:
        return ev.NodesSkipped(nodes=[*map(state.top.address, skipped)])
    if record.at_checkpoint and record.last_finished:
        return None if working else _at_checkpoint(state, record.last_finished)
    return _following(state, [*wanted.values()], working, held)


def _failed(state: State, failure: ev.NodeFailed) -> ev.RunEnded:
    return in_error(state, state.top, why_failed(state, failure), exit_code_of(state, failure))


def _rank(state: State, name: Address) -> int:
    """What is inside a node has its say first."""
    return 100 - name.count("/") if state.record.nodes[name].inside else 0


def _following(state: State, wanted: list[Action], working: set[Address], held: set[Address | None]) -> Action | None:
    record = state.record
    asked = [one for one in wanted if isinstance(one, ev.Asked)]
    if of_item := next((one for one in asked if record.held_by(one)), None):
        return of_item
    has_room = len(working) < record.header.jobs  # an item that has had its answer may find none
    goal = record.breaks.goal
    towards_goal = goal and (next((one for one in asked if one.node == goal), None) or _start(state, working, held))
    following = towards_goal or next(iter(asked or (wanted if has_room else ())), None) or _start(state, working, held)
    if following is None:
        return None if working or held else ending(state, state.top)
    halt = _halt_before(state, following)
    is_local = isinstance(halt, ev.CallAborted) or (isinstance(halt, ev.Asked) and record.held_by(halt))
    return following if halt is None else halt if is_local or not working else None


def _at_checkpoint(state: State, name: Address) -> Action:
    if ev.SUPERVISOR not in state.record.sessions:
        return ask_at_checkpoint(state, name)
    turn = ev.TurnStarted(node=name, session=ev.SUPERVISOR, purpose="step")
    return _halt_before(state, turn) or Work(name, "supervise")


def _start(state: State, working: set[Address], held: set[Address | None]) -> ev.Event | None:
    if (name := next_to_start(state, working, held)) is None:
        return None
    if name in state.record.failed:
        return ev.Reopened(node=name)
    if not isinstance(state.node(name).model, Start | End):
        return started(state, name)
    if pause := pause_before(state, name):
        return pause
    try:
        return ev.NodeFinished(node=name, conditions=edge_conditions(state, name, None) or None)
    except EvaluationError as error:
        why, call = f"{state.called(name)} failed: {error}", next(holders(name), None)
        return ev.CallAborted(node=call, error=why) if call else in_error(state, state.top, why)


def _halt_before(state: State, action: Action) -> ev.Event | None:
    if isinstance(action, ev.Asked):
        return action
    if state.record.pause_requested and not isinstance(action, ev.RunEnded):
        return ev.Paused()
    begins = action.started if isinstance(action, Turn) else action
    return over_budget(state, begins) if isinstance(begins, ev.TurnStarted | ev.NodeStarted) else None
