"""What the tools have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from specflow_ls.service.arguments import Argument

PAGE = 20_000
LONGEST_WAIT, USUAL_WAIT = 50, 25  # many clients give up on a call after a minute
Result = dict[str, Any]


@dataclass(frozen=True)
class Proposal:
    """What a tool gives in place of a result, if the person has to agree first."""

    question: str
    command: str  # with which the person can do it
    key: str  # which differs if anything does that they would agree to
    carry_out: Callable[[], Result]


@dataclass(frozen=True)
class Tool:
    """Its description is its argument's docstring."""

    name: str
    argument: type[Argument]
    call: Callable[[Any], Result | Proposal]
    only_reads: bool = False


class OfRun(Argument):
    run_id: str = Field(description='A run\'s id, or "last".')


class Paged(Argument):
    offset: int = Field(0, ge=0, description="The `nextOffset` of the last call, to read on.")


class Waiting(Argument):
    seconds: float = Field(USUAL_WAIT, ge=0, le=LONGEST_WAIT, description="The call returns after this long at most.")


class Replacement(Argument):
    old: str = Field(description="A text that is in the workflow exactly once.")
    new: str


def page(text: str, offset: int) -> Result:
    more = {"nextOffset": offset + PAGE, "characters": len(text)} if offset + PAGE < len(text) else {}
    return {"text": text[offset : offset + PAGE], **more}


def rows(key: str, items: list[Any], offset: int, most: int) -> Result:
    more = {"nextOffset": offset + most, "count": len(items)} if offset + most < len(items) else {}
    return {key: items[offset : offset + most], **more}
