"""`specflow bundled-step`."""

import json
import os
import sys
from argparse import Namespace
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from specflow_ls.cli.recipe import print_result, this_run
from specflow_ls.engine.addresses import Address
from specflow_ls.recipes.bundled import files, reviewing, testing
from specflow_ls.recipes.bundled.place import Place
from specflow_ls.recipes.bundled.shapes import Comparison, Finding, Ruling, TestRun, Triage
from specflow_ls.refusal import Refusal

_T = TypeVar("_T")


def bundled_step(arguments: Namespace) -> int:
    try:
        result = _carry_out(arguments)
    except Refusal as refusal:
        return print_result(False, [str(refusal)])
    value = result.model_dump() if isinstance(result, BaseModel) else result
    return print_result(True, [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)])


def _carry_out(given: Namespace) -> object:
    if given.step == "number-findings":
        return reviewing.number_findings(_input(list[list[Finding]]))
    if given.step == "group-failures":
        return testing.group_failures(_input(Triage), given.most)
    place = Place(this_run("fork"), Address(os.environ.get("SPECFLOW_NODE", "")))
    match given.step:
        case "run-tests":
            return testing.run_tests(place, given.line, may_be_broken=given.may_be_broken)
        case "expect-failure":
            return testing.expect_failure(place, given.line, _input(TestRun), given.since)
        case "verify":
            frozen = given.same_tests_since
            return testing.verify(place, given.line, _input(Comparison), given.since, frozen, brief=given.brief)
        case "list-files":
            return files.list_files(place, given.glob, given.line, given.most)
        case "check-files":
            return files.check_files(place, given.line, _input(list[str]))
        case "branch-diff":
            return reviewing.branch_diff(place, given.branch, given.base)
        case "check-out":
            return reviewing.check_out(place, given.head)
        case _:
            return reviewing.settle_findings(
                place, _input(Ruling), given.count, [given.head, given.base], given.fail_on
            )


def _input(shape: type[_T]) -> _T:
    try:
        return TypeAdapter(shape).validate_json(sys.stdin.buffer.read())
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(
            f"The step's stdin does not fit at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}."
        ) from error
