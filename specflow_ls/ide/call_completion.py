"""Completion of what a call takes from the workflow that it calls: variables, their values, and sessions."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from specflow_ls.ide.called import ReadCalled
from specflow_ls.ide.cursor import Place
from specflow_ls.syntax.tree import keys_at
from specflow_ls.workflow.calls import variable_of
from specflow_ls.workflow.model import Variable, Workflow
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workflow.value_types import ANY, ValueType
from specflow_ls.workflow.variables import variable_type


class Choice(NamedTuple):
    detail: str
    about: str = ""


class Library(NamedTuple):
    """The workflows that can be called."""

    read: ReadCalled | None = None
    by_id: Callable[[], Mapping[str, Choice]] = dict


def is_needed(variable: Variable) -> bool:
    return variable.required and not variable.default_value.strip()


def described_input(variable: Variable) -> str:
    return f"{variable_type(variable)}, {'required' if is_needed(variable) else 'optional'}"


def open_inputs(place: Place) -> dict[str, Variable]:
    """The variables that the call at the cursor does not give yet, by their keys. The required ones come first."""
    if (callee := _callee(place)) is None:
        return {}
    given = {variable_of(key, callee) for key in keys_at(place.root, *place.path[:2], "with")}
    ordered = sorted(callee.variables.items(), key=lambda entry: not is_needed(entry[1]))
    return {name.removeprefix(PREFIX): variable for name, variable in ordered if name not in given}


def call_keys(place: Place) -> dict[str, Choice]:
    """Under `with` or `sessions`."""
    match place.path[2:]:
        case ("with",):
            return {
                key: Choice(described_input(one), one.description or one.title or variable_type(one).description)
                for key, one in open_inputs(place).items()
            }
        case ("with", *_):
            return {key: Choice(str(part), part.description) for key, part in _wanted(place).fields.items()}
        case ("sessions",) if callee := _callee(place):
            return {name: Choice(session.agent_server_id) for name, session in callee.sessions.items()}
    return {}


def input_values(place: Place) -> Iterator[tuple[str, bool]]:
    """Each that the variable allows, and whether it is a text."""
    wanted = _wanted(place)
    for value in wanted.enum or ([True, False] if "boolean" in wanted.kinds else []):
        yield (value, True) if isinstance(value, str) else (json.dumps(value), False)


def _callee(place: Place) -> Workflow | None:
    return callee.workflow if (callee := place.graph.callee(str(place.path[1]))) else None


def _wanted(place: Place) -> ValueType:
    callee = _callee(place) if place.path[3:] else None
    variable = callee.variables.get(variable_of(str(place.path[3]), callee)) if callee else None
    wanted = variable_type(variable) if variable else ANY
    for key in place.path[4:]:
        wanted = wanted.part(key) or ANY
    return wanted
