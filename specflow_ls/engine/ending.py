"""How a run ends once nothing is left to do, and with which outputs."""

from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.state import State
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import End
from specflow_ls.workflow.tokens import fill


def ending(state: State) -> ev.RunEnded:
    ends = {state.top.address(name): node for name, node in state.graph.nodes.items() if isinstance(node, End)}
    reached = [name for name in ends if state.record.nodes[name].activations]
    for name in (name for name in reached if ends[name].outcome == "failure"):
        said = fill(ends[name].message, Names(state, name).tokens("shown", [ends[name].message])).strip()
        error = said or f"The run reached {quoted(name)}, whose outcome is failure."
        return in_error(state, error, ends[name].exit_code)
    if ends and not reached:
        return in_error(state, f"The run reached no end node.{_dead_end(state)}")
    try:
        return ev.RunEnded(status="success", outputs=_outputs(state, strictly=True))
    except EvaluationError as error:
        return in_error(state, f"The outputs could not be computed. {error}").model_copy(update={"lacks_outputs": True})


def in_error(state: State, error: str, exit_code: int | None = None) -> ev.RunEnded:
    return ev.RunEnded(status="error", error=error, exit_code=exit_code, outputs=_outputs(state, strictly=False))


def _outputs(state: State, *, strictly: bool) -> dict[str, Any] | None:
    """What rests on an absent value is null. In a run that has failed already, so is all that cannot be computed."""
    workflow, names = state.graph.workflow, Names(state, None)
    for key, expression in workflow.let.items():
        try:
            names.lets[key] = names.evaluate(expression)[0]
        except EvaluationError as error:
            if strictly and not (error.is_about_absence or state.record.header.rehearsal):
                raise
    return {key: names.typed(text) for key, text in workflow.outputs.items()} or None


def _dead_end(state: State) -> str:
    for name, finish in state.top.position.passed.items():
        if not finish.edges and name in state.graph.nodes:
            what = (f"branch {quoted(finish.branch)} of " if finish.branch else "") + state.graph.nodes[name].kind
            if finish.declined:
                return f" No condition was true on the edges that leave {what} {quoted(name)}."
            return f" No edge leaves {what} {quoted(name)}."
    return ""
