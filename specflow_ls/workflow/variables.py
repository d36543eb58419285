"""The values of a workflow's variables. They are given and stored as text, and a `schema` says how that is read."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from specflow_ls.syntax.json_text import load_json
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.model import Variable, Workflow
from specflow_ls.workflow.nodes import bound_variable, branches_of
from specflow_ls.workflow.validation import Validator
from specflow_ls.workflow.value_types import TEXT, ValueType, as_text, kind_of


def variable_type(variable: Variable) -> ValueType:
    return TEXT if variable.schema_ is None else ValueType.of(variable.schema_)


def variable_value(variable: Variable, text: str) -> Any:
    """An empty text is null, unless the variable is text. What is no JSON of a fitting kind stays text."""
    wanted = variable_type(variable)
    if wanted.kinds == {"string"} or text in (wanted.enum or ()):
        return text
    if not (bare := text.strip()):
        return None
    with suppress(ValueError):
        value = _parsed(bare)
        if wanted.may_be(kind_of(value)):
            return int(value) if wanted.kinds == {"integer"} and value % 1 == 0 else value
    return text


@lru_cache(maxsize=32)  # each of many items may read one long list. No value is ever changed
def _parsed(text: str) -> Any:
    return load_json(text.lower() if text.lower() in ("true", "false") else text, parse_constant=_refuse)


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def why_unfit(variable: Variable, text: str) -> str | None:
    """Goes on a sentence that begins with the value. An empty one is judged by `required`."""
    if variable.schema_ is None or not text.strip():
        return None
    value, wanted = variable_value(variable, text), variable_type(variable)
    if not (faults := Validator(variable.schema_).violations(value)):
        return None
    if wanted.enum or not wanted.may_be(kind_of(value)):
        return f"must be {wanted}" + ", written as JSON" * (not wanted.kinds.isdisjoint({"array", "object"}))
    if isinstance(value, str):  # which may be a secret, and the library would quote it
        return f"does not fit its schema {one_line(as_text(variable.schema_))}"
    return f"does not fit its schema: {'; '.join(fault.removeprefix('$: ') for fault in faults)}"


def value_faults(workflow: Workflow, given: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each variable that a run could not start with, and why."""
    bounds = {bound_variable(one) for node in workflow.nodes.values() for one in branches_of(node).values()}
    for name, variable in workflow.variables.items():
        text = given.get(name, variable.default_value)
        if why := why_unfit(variable, text):
            yield name, f"The value of {quoted(name)} {why}."
        elif name in bounds and not (type(value := variable_value(variable, text)) is int and value >= 0):
            yield name, f"The value of {quoted(name)} bounds a loop, so it must be a whole number of 0 or more."
