"""What to do next."""

from dataclasses import dataclass

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.record import Activation, Record
from specflow_ls.engine.state import State
from specflow_ls.engine.verdict import Unusable, read_verdict
from specflow_ls.wording import counted, one_line, quoted
from specflow_ls.workflow.model import End, Gate, Step


@dataclass(frozen=True)
class Turn:
    """Record `started`, send `prompt`, and record the reply as TurnEnded, or else NodeFailed."""

    started: ev.TurnStarted
    prompt: str


Decision = ev.Event | Turn


def decide(state: State) -> Decision | None:
    """An event to record or a turn to take. None: nothing, until an agent or a person acts."""
    record, schedule = state.record, state.schedule
    if record.status != "running" or record.turns:
        return None
    if failure := record.failure:
        kind = record.header.nodes[failure.node].kind.capitalize()
        return ev.RunEnded(status="error", error=f"{kind} {quoted(failure.node)} failed: {failure.error}")
    if schedule.out_of_reach:
        return ev.NodesSkipped(nodes=list(schedule.out_of_reach))
    for name, activation in record.open.items():
        match state.graph.nodes[name]:
            case Step() as step:
                return _advance_step(state, name, step, activation)
            case Gate() as gate:
                return _advance_gate(state, name, gate, activation)
    if not schedule.ready:
        return _ending(state)
    name = schedule.ready[0]
    return ev.NodeStarted(node=name) if isinstance(state.graph.nodes[name], Step | Gate) else ev.NodeFinished(node=name)


def is_spent(record: Record, name: str, gate: Gate, branch: str) -> bool:
    bound = gate.branches[branch].max_traversals
    return bound is not None and record.traversals[name, branch] >= bound


def _advance_step(state: State, name: str, step: Step, activation: Activation) -> Decision:
    if not activation.replies:
        return _turn(state, name, "step", prompts.step(state, name, step, activation.cut_off))
    if step.pause_after_run and (pause := _pause(state, name, activation, f"Step {quoted(name)} has run.")):
        return pause
    return _handoff(state, name, None, activation) or ev.NodeFinished(node=name)


def _advance_gate(state: State, name: str, gate: Gate, activation: Activation) -> Decision:
    if activation.picked is None:
        return _ask_agent(state, name, gate, activation.replies)
    branch = activation.picked
    if is_spent(state.record, name, gate, branch):
        instead = gate.branches[branch].when_spent
        if instead and not is_spent(state.record, name, gate, instead):
            branch = instead
        elif "spent-branch" in activation.answers:
            branch = activation.answers["spent-branch"]
        else:
            return _ask_about_spent(state, name, gate, branch)
    took = f"Gate {quoted(name)} takes branch {quoted(branch)}."
    if gate.pause_after_run and (pause := _pause(state, name, activation, took)):
        return pause
    finished = ev.NodeFinished(node=name, branch=branch, source=state.graph.source(name))
    return _handoff(state, name, branch, activation) or finished


def _ask_agent(state: State, name: str, gate: Gate, replies: list[str]) -> Decision:
    if not replies:
        return _turn(state, name, "gate", prompts.gate(state, name, gate))
    verdict = read_verdict(replies[-1], gate.branches)
    if not isinstance(verdict, Unusable):
        return ev.BranchPicked(node=name, branch=verdict.branch, reason=verdict.reason)
    if len(replies) == 1:
        return _turn(state, name, "repair", prompts.repair(state, name, gate, verdict.why))
    error = f"The agent gave no usable answer, even when asked again: {verdict.why}. Its reply: "
    return ev.NodeFailed(node=name, error=error + (one_line(replies[-1]) or "(empty)"))


def _ask_about_spent(state: State, name: str, gate: Gate, picked: str) -> ev.Asked:
    record = state.record
    times = counted(record.traversals[name, picked], "time")
    return ev.Asked(
        id=record.next_question_id,
        kind="spent-branch",
        node=name,
        text=f"Gate {quoted(name)} picked {quoted(picked)}, which is spent: it was taken {times}. Pick a branch.",
        choices=list(gate.branches),
        labels={
            key: "one more round" if is_spent(record, name, gate, key) else branch.label
            for key, branch in gate.branches.items()
        },
        detail=record.nodes[name].reason or "",
    )


def _pause(state: State, name: str, activation: Activation, text: str) -> ev.Asked | None:
    if "pause" in activation.answers or state.record.header.rehearsal:
        return None
    return ev.Asked(id=state.record.next_question_id, kind="pause", node=name, text=text, choices=[ev.PLAY])


def _handoff(state: State, name: str, branch: str | None, activation: Activation) -> Turn | None:
    for index in state.graph.taken(name, branch):
        edge = state.graph.edges[index]
        if edge.handoff_prompt and index not in activation.handoffs:
            return _turn(state, name, "handoff", prompts.handoff(state, edge), index)
    return None


def _turn(state: State, name: str, purpose: ev.Purpose, prompt: str, edge: int | None = None) -> Turn:
    session = state.graph.session(name)
    assert session is not None, "the checks give every gate a source step"
    return Turn(ev.TurnStarted(node=name, session=session, purpose=purpose, edge=edge), prompt)


def _ending(state: State) -> ev.RunEnded:
    ends = {name: node for name, node in state.graph.nodes.items() if isinstance(node, End)}
    reached = [name for name in ends if state.record.nodes[name].activations]
    for name in reached:
        if ends[name].outcome == "failure":
            return ev.RunEnded(status="error", error=f"The run reached {quoted(name)}, whose outcome is failure.")
    if reached or not ends:
        return ev.RunEnded(status="success")
    return ev.RunEnded(status="error", error=f"The run reached no end node.{_dead_end(state)}")


def _dead_end(state: State) -> str:
    for name, node in state.record.nodes.items():
        if node.activations and not state.graph.taken(name, node.branch):
            what = f"branch {quoted(node.branch)} of gate" if node.branch else "step"
            return f" No edge leaves {what} {quoted(name)}."
    return ""
