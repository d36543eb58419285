"""What more than one front or page is told. `make schemas` derives TypeScript from these types.

`Annotated[dict[str, Any], A, B]` is the dump of the model or dataclass A, with the keys of B.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypedDict, TypeVar, cast

from specflow_ls.agents.turn import Request
from specflow_ls.runs.status import Question
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.model import Variable

_State = TypeVar("_State", bound=Mapping[str, object])


class _Hinted(TypedDict):
    hint: str


class _Named(TypedDict):
    name: str


class _Typed(_Named):
    """How a form asks for the value. `hint` is its type in words."""

    control: Literal["text", "choice", "integer", "number", "json"]
    choices: list[str]
    hint: str


HintedField = Annotated[dict[str, Any], FormField, _Hinted]
NamedVariable = Annotated[dict[str, Any], Variable, _Named]
StartVariable = Annotated[dict[str, Any], Variable, _Typed]


class PageQuestion(Question):
    fields: list[HintedField]


def describe_fields(fields: list[FormField]) -> list[HintedField]:
    return [field.model_dump() | {"hint": field.hint} for field in fields]


def describe_request(question_id: str, request: Request) -> PageQuestion:
    return {
        "id": question_id,
        "kind": request.kind,
        "text": request.title,
        "choices": list(request.labels),
        "labels": request.labels,
        "detail": request.detail,
        "fields": describe_fields(request.fields),
    }


def describe_variables(variables: Mapping[str, Variable]) -> list[NamedVariable]:
    return [{"name": name, **variable.model_dump(by_alias=True)} for name, variable in variables.items()]


def news(state: _State, sent: dict[str, object]) -> _State:
    """The parts of a page's state that differ from those last sent, which they then replace in `sent`."""
    changed = {name: part for name, part in state.items() if name not in sent or sent[name] != part}
    sent |= changed
    return cast(_State, changed)
