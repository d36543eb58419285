"""A command, audit, merge or wait: the runner does its work, and the result picks the branch."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.nodes.common import pause_after, within_bounds
from specflow_ls.engine.nodes.leaving import leave
from specflow_ls.engine.questions import ask_about_spent, ask_whose_changes
from specflow_ls.engine.state import State
from specflow_ls.text import tail
from specflow_ls.workflow.nodes import Check, Command, Merge


def advance_check(state: State, name: Address, node: Check) -> Action:
    activation = state.record.activation(name, CheckActivation)
    if reason := activation.postponed:
        return ev.Asked(id=state.record.next_question_id, kind="pause", node=name, text=reason, choices=[ev.PLAY])
    if (checked := activation.checked) is None:
        return Work(name, "check")
    if checked.doubt and (pause := pause_after(state, name, activation, checked.doubt)):
        return pause
    # Whoever continues a run that an audit failed is asked about all that was not declared.
    doubtful = checked.undeclared if activation.continued else checked.foreign
    if doubtful and "own-changes" not in activation.answers:
        return ask_whose_changes(state, name, doubtful)
    if (branch := within_bounds(state, name, node, checked.branch)) is None:
        return ask_about_spent(state, name, node, checked.branch)
    if isinstance(node, Merge) and checked.branch == node.BAD and branch in (node.GOOD, node.RETRY):
        return Work(name, "check")  # no answer makes it merged, not even one that an earlier release offered
    if branch == node.GOOD:
        return leave(state, name, branch)
    printed = tail(checked.output, 12) if isinstance(node, Command) else ""
    error = f"{checked.reason.partition('.')[0]}.\n{printed}" if printed else checked.reason
    return leave(state, name, branch, ev.NodeFailed(node=name, error=error))
