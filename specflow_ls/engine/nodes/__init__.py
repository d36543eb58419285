"""What an open node needs next, with a module for each kind."""

from contextlib import suppress
from typing import assert_never

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.failures import failing
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.check import advance_check
from specflow_ls.engine.nodes.gate import advance_gate
from specflow_ls.engine.nodes.read_only import breach_of_read_only
from specflow_ls.engine.nodes.step import advance_step
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Check, End, Gate, Start, Step, lets_of


def advance(state: State, name: Address) -> Action:
    if name in state.record.evidence.working:
        return Work(name, "snapshot")
    if breach := breach_of_read_only(state, name, state.record.open[name]):
        return breach
    try:
        return _computed(state, name) or _of_its_kind(state, name)
    except EvaluationError as error:
        return failing(state, name, str(error), in_expression=True)


def _computed(state: State, name: Address) -> ev.Computed | None:
    activation, lets = state.record.open[name], lets_of(state.node(name).model)
    if not lets or activation.lets is not None or activation.caught is not None:
        return None
    names = Names(state, name)
    for key, expression in lets.items():
        # A rehearsal's values are made up, so what fails on them is no fault of the workflow.
        with suppress(*(EvaluationError,) if state.record.header.rehearsal else ()):
            names.lets[key] = names.evaluate(expression)[0]
    return ev.Computed(node=name, values=names.lets)


def _of_its_kind(state: State, name: Address) -> Action:
    match node := state.node(name).model:
        case Step():
            return advance_step(state, name, node)
        case Gate():
            return advance_gate(state, name, node)
        case Check():
            return advance_check(state, name, node)
        case Start() | End():
            raise KeyError(name)  # these take no time, and so are never open
        case _:
            assert_never(node)
