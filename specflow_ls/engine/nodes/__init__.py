"""What an open node needs next, with a module for each kind."""

from typing import assert_never

from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.nodes.check import advance_check
from specflow_ls.engine.nodes.gate import advance_gate
from specflow_ls.engine.nodes.read_only import breach_of_read_only
from specflow_ls.engine.nodes.step import advance_step
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Check, End, Gate, Start, Step


def advance(state: State, name: Address) -> Action:
    if name in state.record.evidence.working:
        return Work(name, "snapshot")
    if breach := breach_of_read_only(state, name, state.record.open[name]):
        return breach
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
