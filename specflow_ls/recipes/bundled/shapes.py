"""The JSON that passes between the steps. Forks of the workflows rest on it, so it changes only by addition."""

from typing import Literal

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

Severity = Literal["high", "medium", "low"]


class Input(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class TestRun(Input):
    summary: str
    passed: bool
    complete: bool  # it visibly got through all its tests
    passing: int | None
    failures: list[str]
    new_failures: list[str] = []
    numbered: str
    output: str


class Comparison(Input):
    before: TestRun
    must_pass: list[str] = []


class Grouping(Input):
    numbers: list[int]
    cause: str = ""


class Triage(Input):
    failures: list[str]
    groups: list[Grouping]


class Finding(Input):
    file: str
    line: int
    severity: Severity
    problem: str


class Confirmed(Finding):
    numbers: list[int]


class Rejected(Input):
    numbers: list[int]
    reason: str


class Ruling(Input):
    confirmed: list[Confirmed] = []
    rejected: list[Rejected] = []
