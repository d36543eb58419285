"""How a run or a called workflow ends once nothing is left to do, and with which outputs."""

from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.scope import Scope
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import End
from specflow_ls.workflow.tokens import fill


def ending(state: State, scope: Scope) -> ev.RunEnded:
    who = "The called workflow" if scope.call else "The run"
    ends = {scope.address(name): node for name, node in scope.graph.nodes.items() if isinstance(node, End)}
    reached = [name for name in ends if state.record.nodes[name].activations]
    for name in (name for name in reached if ends[name].outcome == "failure"):
        said = fill(ends[name].message, Names(state, name).tokens("shown", [ends[name].message])).strip()
        error = said or f"{who} reached {quoted(name)}, whose outcome is failure."
        return in_error(state, scope, error, ends[name].exit_code)
    if ends and not reached:
        return in_error(state, scope, f"{who} reached no end node.{_dead_end(scope)}")
    try:
        return ev.RunEnded(status="success", outputs=_outputs(state, scope, strictly=True))
    except EvaluationError as error:
        ended = in_error(state, scope, f"The outputs could not be computed. {error}")
        return ended.model_copy(update={"lacks_outputs": True})


def in_error(state: State, scope: Scope, error: str, exit_code: int | None = None) -> ev.RunEnded:
    return ev.RunEnded(status="error", error=error, exit_code=exit_code, outputs=_outputs(state, scope, strictly=False))


def why_failed(state: State, failure: ev.NodeFailed) -> str:
    return failure.error if failure.blameless else f"{state.called(failure.node)} failed: {failure.error}"


def exit_code_of(state: State, failure: ev.NodeFailed) -> int | None:
    """That of a called workflow's failure end, which no error edge has taken."""
    return (
        state.record.nodes[failure.node].exit_code if state.record.header.nodes[failure.node].kind == "call" else None
    )


def _outputs(state: State, scope: Scope, *, strictly: bool) -> dict[str, Any] | None:
    """What rests on an absent value is null. In a run that has failed already, so is all that cannot be computed."""
    workflow, names = scope.graph.workflow, Names(state, scope)
    for key, expression in workflow.let.items():
        try:
            names.lets[key] = names.evaluate(expression)[0]
        except EvaluationError as error:
            if strictly and not (error.is_about_absence or state.record.header.rehearsal):
                raise
    return {key: names.typed(text) for key, text in workflow.outputs.items()} or None


def _dead_end(scope: Scope) -> str:
    for name, finish in scope.position.passed.items():
        if not finish.edges and name in scope.graph.nodes:
            what = (f"branch {quoted(finish.branch)} of " if finish.branch else "") + scope.graph.nodes[name].kind
            if finish.declined:
                return f" No condition was true on the edges that leave {what} {quoted(name)}."
            return f" No edge leaves {what} {quoted(name)}."
    return ""
