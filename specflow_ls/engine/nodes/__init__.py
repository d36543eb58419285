"""What an open node needs next, with a module for each kind."""

from contextlib import suppress
from typing import assert_never

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.breakpoints import pause_before
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.failures import failing
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.call import advance_call
from specflow_ls.engine.nodes.check import advance_check
from specflow_ls.engine.nodes.gate import advance_gate
from specflow_ls.engine.nodes.items import advance_items
from specflow_ls.engine.nodes.merge import advance_merge, advance_resolving
from specflow_ls.engine.nodes.read_only import breach_of_read_only
from specflow_ls.engine.nodes.step import advance_step
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Call, Check, Command, End, Gate, Merge, Start, Step, lets_of


def advance(state: State, name: Address, *, is_idle: bool) -> Action | None:
    """None while it waits for what is inside it. `is_idle`: none of that is at work."""
    if breach := breach_of_read_only(state, name, state.record.open[name]):
        return breach
    try:
        return computed_lets(state, name) or pause_before(state, name) or _of_its_kind(state, name, is_idle)
    except EvaluationError as error:
        return failing(state, name, str(error), in_expression=True)


def computed_lets(state: State, name: Address) -> ev.Computed | None:
    activation, lets = state.record.open[name], lets_of(state.node(name).model)
    if not lets or activation.lets is not None or activation.caught is not None or state.node(name).has_items:
        return None
    names = Names(state, name)
    for key, expression in lets.items():
        # A rehearsal's values are made up, so what fails on them is no fault of the workflow.
        with suppress(*(EvaluationError,) if state.record.header.rehearsal else ()):
            names.lets[key] = names.evaluate(expression)[0]
    return ev.Computed(node=name, values=names.lets)


def _of_its_kind(state: State, name: Address, is_idle: bool) -> Action | None:
    match node := (at := state.node(name)).model:
        case Step() | Call() | Command() if at.has_items:
            return advance_items(state, name, node, is_idle)
        case Step() if at.resolving:
            return advance_resolving(state, name, node)
        case Step():
            return advance_step(state, name, node)
        case Call():
            return advance_call(state, name, node, is_idle)
        case Merge() if node.items or node.resolve_with:
            return advance_merge(state, name, node, is_idle)
        case Gate():
            return advance_gate(state, name, node)
        case Check():
            return advance_check(state, name, node)
        case Start() | End():
            raise KeyError(name)  # these take no time, and so are never open
        case _:
            assert_never(node)
