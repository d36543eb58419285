"""What follows from a workflow's variables before a run: the lengths of its lists, and what its calls pass on."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from specflow_ls.engine.evaluation import Absent, EvaluationError, evaluate, part_of
from specflow_ls.workflow.calls import variable_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.names import Site, meaning, names_at
from specflow_ls.workflow.nodes import Call
from specflow_ls.workflow.tokens import TOKEN, fill, token_name
from specflow_ls.workflow.value_types import as_text
from specflow_ls.workflow.variables import variable_value


class Known(NamedTuple):
    text: str
    is_default: bool = False  # of the file that is started, so a person may yet give another


Values = Mapping[str, Known]  # by variable. One whose value is not known is left out


def at_start(workflow: Workflow, given: Mapping[str, str]) -> Values:
    texts = {name: given.get(name, variable.default_value) for name, variable in workflow.variables.items()}
    return {name: Known(text, name not in given) for name, text in texts.items() if text.strip()}


def passed_on(call: Call, callee: Workflow, values: Values) -> Values:
    found = {name: Known(variable.default_value) for name, variable in callee.variables.items()}
    for key, value in call.with_.items():
        read = [token_name(token) for token in TOKEN.finditer(as_text(value))]
        if all(name in values for name in read):
            text = fill(as_text(value), {name: values[name].text for name in read})
            found[variable_of(key, callee)] = Known(text, any(values[name].is_default for name in read))
        else:
            found.pop(variable_of(key, callee), None)
    return {name: known for name, known in found.items() if known.text.strip()}


def item_count(graph: Graph, name: str, values: Values) -> tuple[int, bool] | None:
    """Of a node with `forEach`, and whether it rests on a default."""
    source = getattr(graph.nodes[name], "for_each", None)
    if not isinstance(source, str):
        return len(source or ()), False
    read = names_at(graph, Site((), source, "list", name))
    if not all(one.kind == "variable" and one.root in values for one in read):
        return None

    def look_up(keys: list[str | int]) -> Any:
        if (named := meaning(graph, name, keys)) is None:
            return Absent("there is no such name")
        value = variable_value(graph.workflow.variables[named.root], values[named.root].text)
        for key in named.path:
            value = part_of(value, key, named.root)
        return value

    with suppress(EvaluationError):
        if isinstance(items := evaluate(source, look_up)[0], list):
            return len(items), any(values[one.root].is_default for one in read)
    return None
