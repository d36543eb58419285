"""A gate: conditions, an agent or a person pick a branch, within its bound."""

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import GateActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.common import pause_after, turn, within_bounds
from specflow_ls.engine.nodes.leaving import leave
from specflow_ls.engine.questions import ask_about_spent, ask_for_branch
from specflow_ls.engine.state import State
from specflow_ls.engine.verdict import Unusable, read_verdict
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Gate


def advance_gate(state: State, name: Address, gate: Gate) -> Action:
    activation = state.record.activation(name, GateActivation)
    is_rehearsed = state.record.header.rehearsal
    by_person = gate.decider == "human" and not is_rehearsed
    if activation.picked is None:
        if is_rehearsed and (gate.decider == "conditions" or state.node(name).session is None):
            return Work(name, "check")  # there is no agent to ask
        if gate.decider == "conditions":
            return _by_conditions(state, name, gate)
        if not by_person:
            return _ask_agent(state, name, gate, activation.replies)
        if "gate" not in activation.answers:
            return ask_for_branch(state, name, gate)
        return ev.BranchPicked(node=name, branch=activation.answers["gate"], reason="A person's decision.")
    branch = within_bounds(state, name, gate, activation.picked)
    if branch is None and not by_person:  # a person who picks a spent branch grants one more round
        return ask_about_spent(state, name, gate, activation.picked)
    branch = branch or activation.picked
    took = f"Gate {quoted(name)} takes branch {quoted(branch)}."
    if gate.pause_after_run and (pause := pause_after(state, name, activation, took)):
        return pause
    return leave(state, name, branch)


def _by_conditions(state: State, name: Address, gate: Gate) -> ev.BranchPicked:
    names, conditions = Names(state, name), dict[str, ev.Condition]()
    for key, when in ((key, branch.when) for key, branch in gate.branches.items() if branch.when):
        holds, why = names.evaluate(when, is_condition=True)
        conditions[key] = ev.Condition(holds=holds, why=why)
        if holds:
            reason = (claim := f"{one_line(when, 300)} is true") + f": {why}" * (why not in ("", claim))
            return ev.BranchPicked(node=name, branch=key, reason=f"{reason}.", conditions=conditions)
    why = ", ".join(dict.fromkeys(one.why for one in conditions.values() if one.why))
    reason = one_line("No condition is true" + f": {why}" * bool(why), 1000)
    return ev.BranchPicked(node=name, branch=gate.default_branch or "", reason=f"{reason}.", conditions=conditions)


def _ask_agent(state: State, name: Address, gate: Gate, replies: list[str]) -> Action:
    if not replies:
        return turn(state, name, "gate", prompts.gate(state, name, gate))
    verdict = read_verdict(replies[-1], gate.branches)
    if not isinstance(verdict, Unusable):
        return ev.BranchPicked(node=name, branch=verdict.branch, reason=verdict.reason)
    if len(replies) == 1:
        return turn(state, name, "repair", prompts.repair(state, name, gate, verdict.why))
    error = f"The agent gave no usable answer, even when asked again: {verdict.why}. Its reply: "
    return ev.NodeFailed(node=name, error=error + (one_line(replies[-1]) or "(empty)"))
