"""A call: its variables, then the called workflow's nodes, and then that workflow's outputs."""

import json
from contextlib import suppress

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action
from specflow_ls.engine.addresses import Address, SessionId, within, without_numbers
from specflow_ls.engine.containers import Container
from specflow_ls.engine.ending import ending, exit_code_of, in_error, why_failed
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.common import agent_and_model, fail_with, started
from specflow_ls.engine.nodes.leaving import leave
from specflow_ls.engine.samples import sample
from specflow_ls.engine.scope import describe_nodes_of
from specflow_ls.engine.state import State
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.nodes import ERROR, Call
from specflow_ls.workflow.secrets import MASK, shown_values
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workflow.variables import value_faults


def advance_call(state: State, name: Address, call: Call, is_idle: bool) -> Action | None:
    inside, caught = state.record.inside(name), state.record.open[name].caught
    if caught is not None:
        return leave(state, name, ERROR, ev.NodeFailed(node=name, error=caught))
    if inside.restarts:
        return started(state, name)
    if inside.gathered:
        return fail_with(state, name, inside.gathered.error) if inside.gathered.error else leave(state, name, None)
    if not inside.opened:
        return _opened(state, name, call)
    scope = state.scopes[inside.id]
    if inside.is_failing:
        failure = inside.fatal or next(iter(inside.failures.values()), None)
        error = why_failed(state, failure) if failure else inside.aborted.error if inside.aborted else ""
        ended = in_error(state, scope, error, exit_code_of(state, failure) if failure else None)
        return _gathered(inside, ended, is_verdict=False) if is_idle else None
    if skipped := scope.schedule.out_of_reach:
        return ev.NodesSkipped(nodes=[*map(scope.address, skipped)])
    if inside.open or inside.again or scope.schedule.ready:
        return None
    ended = ending(state, scope)
    return _gathered(inside, ended, is_verdict=ended.status == "error" and not ended.lacks_outputs)


def _gathered(inside: Container, ended: ev.RunEnded, *, is_verdict: bool) -> ev.Gathered:
    outputs = ended.outputs or {"result": inside.result.text if inside.result else None}
    return ev.Gathered(
        node=inside.node,
        output=json.dumps(outputs, ensure_ascii=False),
        error=ended.error,
        exit_code=ended.exit_code,
        is_verdict=is_verdict or None,
    )


def _opened(state: State, name: Address, call: Call) -> ev.CallOpened:
    record, scope = state.record, state.scope_for(name)
    callee, (agent, model) = scope.graph.workflow, agent_and_model(state, name, call)
    around = state.node(name).scope.call  # whose `agent` and `model` hold for all that it calls
    while around and isinstance(outer := around.model, Call):
        outer_agent, outer_model = agent_and_model(state, around.address, outer)
        agent, model, around = agent or outer_agent, model or outer_model, around.scope.call
    chosen, sessions = record.header.agents, {}
    for own in callee.sessions.keys() - call.sessions.keys():
        session = SessionId(within(scope.id, own))
        wanted = chosen.get(session) or chosen.get(without_numbers(session)) or chosen.get("") or agent
        sessions[session] = (
            REHEARSAL_AGENT if record.header.rehearsal else wanted or callee.sessions[own].agent_server_id
        )
    arguments = _made_up(state, name, callee) if record.header.rehearsal else checked_arguments(state, name, callee)
    return ev.CallOpened(
        node=name,
        arguments=shown_values(callee, arguments),
        nodes=describe_nodes_of(scope),
        sessions=dict(sorted(sessions.items())),
        model=model,
    )


def checked_arguments(state: State, name: Address, callee: Workflow) -> dict[str, str]:
    values = Names(state, name).arguments()
    for variable, fault in value_faults(callee, values):
        if not MASK.search(values.get(variable, "")):  # of a secret, only the mask is at hand
            raise EvaluationError(fault)
    needed = (key for key, variable in callee.variables.items() if variable.required)
    if empty := [quoted(key) for key in needed if not values.get(key, callee.variables[key].default_value).strip()]:
        raise EvaluationError(f'The called workflow needs a value for {listed(empty)}, but "with" gives an empty one.')
    return values


def _made_up(state: State, name: Address, callee: Workflow) -> dict[str, str]:
    """A rehearsal's values may not fit, which is no fault of the workflow."""
    values = dict[str, str]()
    with suppress(EvaluationError):
        values = Names(state, name).arguments()
    for key, _ in [*value_faults(callee, values)]:
        values[key] = callee.variables[key].default_value or as_text(sample(callee.variables[key].schema_ or {}, key))
    return values
