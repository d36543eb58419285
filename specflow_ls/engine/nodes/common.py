"""What several kinds of node do alike: turns, pauses and bounds."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.activations import Activation
from specflow_ls.engine.addresses import MAIN_TREE, Address
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Branching, fallback

_LONGEST_BACK_OFF = 60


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
