"""A gate: an agent or a person picks a branch, within its bound."""

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import GateActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.nodes.common import handoff, pause_after, turn, within_bounds
from specflow_ls.engine.questions import ask_about_spent, ask_for_branch
from specflow_ls.engine.state import State
from specflow_ls.engine.verdict import Unusable, read_verdict
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.nodes import Gate


def advance_gate(state: State, name: Address, gate: Gate) -> Action:
    activation = state.record.activation(name, GateActivation)
    by_person = gate.decided_by == "human" and not state.record.header.rehearsal
    if activation.picked is None:
        if gate.decided_by == "human" and state.record.header.rehearsal and state.node(name).session is None:
            return Work(name, "check")  # there is no agent to play the person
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
    finished = ev.NodeFinished(node=name, branch=branch, source=state.node(name).source)
    return handoff(state, name, branch, activation) or finished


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
