"""What several kinds of node do alike: turns, pauses and bounds."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.activations import Activation
from specflow_ls.engine.addresses import MAIN_TREE, Address
from specflow_ls.engine.failures import failing
from specflow_ls.engine.names import Names
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Branching, Call, Step, fallback
from specflow_ls.workflow.tokens import fill

_LONGEST_BACK_OFF = 60


def started(state: State, name: Address) -> ev.NodeStarted:
    node, record = state.node(name), state.record
    is_fresh = isinstance(node.model, Step) and node.session and (one := state.session(node.session)) and one.fresh
    stem = record.free_stem(name) if node.is_container or node.item else None
    return ev.NodeStarted(
        node=name,
        fresh=bool(is_fresh or node.resolving) or None,
        stem=stem if stem and stem != record.usual_stem(name) else None,
    )


def turn(state: State, name: Address, purpose: ev.Purpose, prompt: str, edge: int | None = None) -> Turn:
    session = state.node(name).session
    assert session is not None, "the checks give every gate a source step"
    failures = state.record.open[name].failures if state.record.open[name].cut_off else 0
    delay = min(2 ** (failures - 1), _LONGEST_BACK_OFF) if failures else 0
    return Turn(ev.TurnStarted(node=name, session=session, purpose=purpose, edge=edge), prompt, delay)


def pause_after(state: State, name: Address, activation: Activation, text: str) -> ev.Asked | None:
    if "pause" in activation.answers or state.record.header.rehearsal or state.record.header.attempt:
        return None
    return ev.Asked(id=state.record.next_question_id, kind="pause", node=name, text=text, choices=[ev.PLAY])


def within_bounds(state: State, name: Address, node: Branching, picked: str) -> str | None:
    """The branch to take, or None if a person has to say."""
    if not state.is_spent(name, picked) or state.record.header.attempt:
        return picked
    instead = fallback(node, picked)
    if instead and not state.is_spent(name, instead):
        return instead
    return state.record.open[name].answers.get("spent-branch")


def can_restore(state: State, name: Address) -> bool:
    """Never in a person's checkout, where a scratch session works if it cannot have its tree."""
    header = state.record.header
    return header.git and (state.node(name).tree != MAIN_TREE or header.checkout is not None)


def agent_and_model(state: State, name: Address, node: Step | Call) -> tuple[str | None, str | None]:
    """Raises EvaluationError. An empty one leaves the session's own."""
    if state.record.header.rehearsal or not (node.agent or node.model):
        return None, None
    values = Names(state, name).tokens("shown", [node.agent, node.model], as_arguments=True)
    return fill(node.agent, values).strip() or None, fill(node.model, values).strip() or None


def fail_with(state: State, name: Address, error: str) -> ev.Event:
    """For a call or a for-each node, because of what has happened inside it."""
    inside = state.record.inside(name)
    login_needed = any(failure.login_needed for failure in inside.failures.values())
    if inside.fatal:
        return ev.NodeFailed(node=name, error=error, fatal=state.record.around(name) is not None or None)
    if (inside.aborted and inside.aborted.by_budget) or any(failure.by_budget for failure in inside.failures.values()):
        return ev.NodeFailed(node=name, error=error, by_budget=True)
    return failing(state, name, error, login_needed=login_needed)
