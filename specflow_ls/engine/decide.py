"""What to do next."""

from dataclasses import dataclass

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.questions import ask_about_budget, ask_about_spent, ask_for_branch
from specflow_ls.engine.record import Activation
from specflow_ls.engine.state import State
from specflow_ls.engine.verdict import Unusable, read_verdict
from specflow_ls.wording import one_line, quoted
from specflow_ls.workflow.model import End, Gate, Step


@dataclass(frozen=True)
class Turn:
    """Record `started`, send `prompt`, and record the reply as TurnEnded, or else what `after_failure` gives."""

    started: ev.TurnStarted
    prompt: str
    delay: float = 0  # seconds of back-off


Decision = ev.Event | Turn

_LONGEST_BACK_OFF = 60


def decide(state: State) -> Decision | None:
    """An event to record or a turn to take. None: nothing, until an agent or a person acts."""
    record = state.record
    if record.status != "running" or record.turns:
        return None
    decision = _next(state)
    begins = decision.started if isinstance(decision, Turn) else decision
    if isinstance(begins, ev.NodeFinished) and begins.node not in record.open and record.pause_requested:
        return ev.Paused()
    if isinstance(begins, ev.TurnStarted | ev.NodeStarted):
        return ev.Paused() if record.pause_requested else ask_about_budget(state, begins) or decision
    return decision


def after_failure(state: State, name: str, error: str, *, retryable: bool, login_needed: bool) -> ev.Event:
    node = state.graph.nodes[name]
    if retryable and isinstance(node, Step) and state.record.open[name].failures < node.retries:
        return ev.AttemptFailed(node=name, error=error)
    return ev.NodeFailed(node=name, error=error, login_needed=login_needed)


def _next(state: State) -> Decision:
    record, schedule = state.record, state.schedule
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
    match state.graph.nodes[name]:
        case Step(session=session):
            return ev.NodeStarted(node=name, fresh=state.graph.workflow.sessions[session].fresh or None)
        case Gate():
            return ev.NodeStarted(node=name)
    return ev.NodeFinished(node=name)


def _advance_step(state: State, name: str, step: Step, activation: Activation) -> Decision:
    if not activation.replies:
        return _turn(state, name, "step", prompts.step(state, name, step, activation.cut_off))
    if step.pause_after_run and (pause := _pause(state, name, activation, f"Step {quoted(name)} has run.")):
        return pause
    return _handoff(state, name, None, activation) or ev.NodeFinished(node=name)


def _advance_gate(state: State, name: str, gate: Gate, activation: Activation) -> Decision:
    by_person = gate.decided_by == "human" and not state.record.header.rehearsal
    if activation.picked is None:
        if not by_person:
            return _ask_agent(state, name, gate, activation.replies)
        if "gate" not in activation.answers:
            return ask_for_branch(state, name, gate)
        return ev.BranchPicked(node=name, branch=activation.answers["gate"], reason="A person's decision.")
    branch = activation.picked
    if state.is_spent(name, branch):
        instead = gate.branches[branch].when_spent
        if instead and not state.is_spent(name, instead):
            branch = instead
        elif "spent-branch" in activation.answers:
            branch = activation.answers["spent-branch"]
        elif not by_person:  # a person who picks a spent branch grants one more round
            return ask_about_spent(state, name, gate, branch)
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
    failures = state.record.open[name].failures if state.record.open[name].cut_off else 0
    delay = min(2 ** (failures - 1), _LONGEST_BACK_OFF) if failures else 0
    return Turn(ev.TurnStarted(node=name, session=session, purpose=purpose, edge=edge), prompt, delay)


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
