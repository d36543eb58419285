"""The last things that every node does: its edges' conditions, the texts that they carry, and its finish."""

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import StepActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.common import can_restore, turn
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Gate


def edge_conditions(state: State, name: Address, branch: str | None) -> dict[int, ev.Condition]:
    """By edge. Raises EvaluationError. A rehearsal takes every edge, and so shows the whole flow."""
    conditional = {index: edge.when for index, edge in state.node(name).taken(branch).items() if edge.when}
    if not conditional or state.record.header.rehearsal:
        return {}
    names = Names(state, name, state.outcome(name, branch))
    results = {index: names.evaluate(when, is_condition=True) for index, when in conditional.items()}
    return {index: ev.Condition(holds=holds, why=why) for index, (holds, why) in results.items()}


def leave(state: State, name: Address, branch: str | None, unhandled: ev.NodeFailed | None = None) -> Action:
    """`unhandled` is what happens instead if no edge is taken."""
    if state.record.header.attempt:
        return ev.NodeFinished(node=name, branch=branch)  # the rest is for the run that adopts it
    node, activation, conditions = state.node(name), state.record.open[name], edge_conditions(state, name, branch)
    taken = {
        index: edge for index, edge in node.taken(branch).items() if index not in conditions or conditions[index].holds
    }
    if unhandled and not taken:
        return unhandled
    for index, edge in ((index, edge) for index, edge in taken.items() if index not in activation.handoffs):
        if edge.carry == "diff":
            return Work(name, "diff", index)
        if edge.handoff_prompt:
            names = Names(state, name, state.outcome(name, branch))
            return turn(state, name, "handoff", prompts.handoff(state, name, edge, names), index)
    has_failed = isinstance(activation, StepActivation) and activation.caught is not None and not activation.restored
    if has_failed and any(edge.restore for edge in taken.values()) and can_restore(state, name):
        return Work(name, "restore")  # last, so that an edge can carry the diff that failed
    source = node.source if isinstance(node.model, Gate) else None
    return ev.NodeFinished(node=name, branch=branch, source=source, conditions=conditions or None)
