"""What a front sends with a request. Editors, pages and MCP name these fields alike."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from specflow_ls.engine.addresses import Address, SessionId
from specflow_ls.refusal import Refusal


class Argument(BaseModel):
    # An option that is not known must not be ignored: a misspelt `rehearse` would start a paid run.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class InvalidArgument(Refusal):
    code = "invalid-input"


_A = TypeVar("_A", bound=Argument)


def read_argument(model: type[_A], given: object, request: str) -> _A:
    try:
        return model.model_validate(given or {})
    except ValidationError as invalid:
        faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'argument'}: {e['msg']}" for e in invalid.errors())
        raise InvalidArgument(f"{request} cannot take this argument. {faults}.") from None


class OfRun(Argument):
    run_id: str


class Answer(OfRun):
    id: str | None = None
    choice: str
    values: dict[str, Any] | None = None


class OfActivation(OfRun):
    """By default, the node's last."""

    node: Address
    activation: int | None = None


class OfSession(OfRun):
    session: SessionId
