"""A step: its turn, then its questions, its schema, its pause and its handoffs."""

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts, step_questions
from specflow_ls.engine.actions import Action, Work
from specflow_ls.engine.activations import StepActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.failures import failing
from specflow_ls.engine.nodes.common import agent_and_model, can_restore, pause_after, turn
from specflow_ls.engine.nodes.leaving import leave
from specflow_ls.engine.replies import read_output
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import ERROR, Step


def advance_step(state: State, name: Address, step: Step) -> Action:
    activation = state.record.activation(name, StepActivation)
    if activation.caught is not None:
        return leave(state, name, ERROR, ev.NodeFailed(node=name, error=activation.caught))
    if state.node(name).item and (chosen := agent_of_item(state, name, step)):
        return chosen
    if activation.adopted:
        return Work(name, "adopt")
    if activation.awaits and _restores_before(state, name, step, activation.awaits) and can_restore(state, name):
        return Work(name, "restore")
    if not activation.replies:
        return turn(state, name, "step", prompts.step(state, name, step, activation.cut_off))
    if step.max_questions and (asking := step_questions.read_asking(activation.replies[-1])):
        return _decide(state, name, step, asking)
    if step.output_schema is not None and not activation.validated and not state.record.header.rehearsal:
        text, faults = read_output(state.record.nodes[name].output or "", step.output_schema)
        if not faults:
            return ev.OutputValidated(node=name, text=text)
        if len(activation.replies) == 1:
            return turn(state, name, "repair", prompts.output_repair(step, faults))
        error = f'The reply does not fit "outputSchema", even when asked again: {"; ".join(faults)}.'
        return failing(state, name, error)
    return leave(state, name, None) if state.node(name).item else finish_step(state, name, step)


def finish_step(state: State, name: Address, step: Step) -> Action:
    """Once it has its output. With `forEach`, that is the list."""
    activation = state.record.activation(name, StepActivation)
    if step.save_as and not activation.saved:
        return Work(name, "save")
    if step.pause_after_run and (pause := pause_after(state, name, activation, f"Step {quoted(name)} has run.")):
        return pause
    return leave(state, name, None)


def agent_of_item(state: State, name: Address, step: Step) -> ev.AgentChosen | None:
    record, session = state.record, state.node(name).session
    assert session
    known = record.sessions[session]
    if record.activation(name, StepActivation).has_agent or known.acp_session_id or known.owed_history:
        return None
    agent, model = agent_and_model(state, name, step)
    agent = record.agent_chosen_for(session) or agent
    if record.header.rehearsal or (agent in (None, known.agent) and not model):
        return None
    return ev.AgentChosen(node=name, session=session, agent=agent or known.agent, model=model)


def _restores_before(state: State, name: Address, step: Step, next_up: str) -> bool:
    return step.restore or (
        next_up == "fallback" and state.node(name).scope.graph.workflow.sessions[step.session].restore
    )


def _decide(state: State, name: Address, step: Step, asking: step_questions.Asking | list[str]) -> Action:
    record, activation = state.record, state.record.activation(name, StepActivation)
    may_repair = len(activation.replies) == 1
    if len(activation.decisions) >= step.max_questions:
        if may_repair:
            return turn(state, name, "repair", prompts.decided(state, name, step))
        return failing(state, name, f'It keeps asking, past its "maxQuestions" of {step.max_questions}.')
    if isinstance(asking, list):
        if may_repair:
            return turn(state, name, "repair", prompts.asking_repair(asking))
        return failing(state, name, f"Its question is unusable, even when asked again: {'; '.join(asking)}.")
    if choice := activation.answers.get("decision"):
        return step_questions.by_person(name, asking, choice, activation.words)
    settled = step_questions.without_a_person(name, asking) if record.header.never_ask else None
    return settled or step_questions.as_question(record.next_question_id, name, asking)
