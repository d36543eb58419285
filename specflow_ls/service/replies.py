"""What more than one front or page is told. `make schemas` derives TypeScript from these types.

`Annotated[dict[str, Any], A, B]` is the dump of the model or dataclass A, with the keys of B.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal, TypedDict, TypeVar, cast

from specflow_ls.agents.turn import Request
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Asked, QuestionKind
from specflow_ls.engine.question_view import FORM, Option, QuestionView, view_of
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.model import Variable
from specflow_ls.workflow.question_parts import Part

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


class PageQuestion(TypedDict):
    """A `QuestionView`, as a page gets it."""

    id: str
    kind: QuestionKind
    text: str
    size: str
    parts: list[Annotated[dict[str, Any], Part]]
    options: list[Annotated[dict[str, Any], Option]]
    fields: list[HintedField]
    formChoices: list[str]
    default: str | None


def page_question(question: Asked, view: QuestionView) -> PageQuestion:
    """A page's inputs say all that the part about a form does."""
    return {
        "id": question.id,
        "kind": question.kind,
        "text": view.text,
        "size": view.size,
        "parts": [part.model_dump() for part in view.parts if not (view.inputs and part.title == FORM)],
        "options": [asdict(option) for option in view.options],
        "fields": [field.model_dump() | {"hint": field.hint} for field in view.inputs],
        "formChoices": view.form_choices,
        "default": view.default,
    }


def as_question(request: Request, question_id: str = "") -> Asked:
    """What an agent asks in a chat is in no journal, but is shown as a run's question is."""
    return Asked(
        id=question_id,
        kind=request.kind,
        node=Address(""),
        text=request.title,
        choices=list(request.labels),
        labels=request.labels,
        parts=request.parts,
        fields=request.fields,
    )


def describe_request(question_id: str, request: Request) -> PageQuestion:
    return page_question(question := as_question(request, question_id), view_of(question))


def describe_variables(variables: Mapping[str, Variable]) -> list[NamedVariable]:
    return [{"name": name, **variable.model_dump(by_alias=True)} for name, variable in variables.items()]


def news(state: _State, sent: dict[str, object]) -> _State:
    """The parts of a page's state that differ from those last sent, which they then replace in `sent`."""
    changed = {name: part for name, part in state.items() if name not in sent or sent[name] != part}
    sent |= changed
    return cast(_State, changed)
