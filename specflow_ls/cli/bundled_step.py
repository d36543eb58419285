"""`specflow bundled-step`."""

import json
import os
import sys
from argparse import Namespace
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from specflow_ls.cli.notes import note
from specflow_ls.cli.recipe import print_result, this_run
from specflow_ls.engine.addresses import Address
from specflow_ls.recipes.bundled import entrants, files, reviewing, testing
from specflow_ls.recipes.bundled.place import Place
from specflow_ls.recipes.bundled.shapes import Comparison, Evidence, Finding, Ruling, TestRun, Triage
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted

_T = TypeVar("_T")
_JUDGING = ("verify", "check-files")


def bundled_step(arguments: Namespace) -> int:
    try:
        passed, result = True, _carry_out(arguments)
    except Refusal as refusal:
        details, _, summary = str(refusal).rpartition("\n")
        passed, result = (
            False,
            Evidence(summary=summary, details=details) if arguments.step in _JUDGING else str(refusal),
        )
    if isinstance(value := result.model_dump() if isinstance(result, BaseModel) else result, str):
        return print_result(passed, [value])
    note(value["summary"] if isinstance(value, dict) else counted(len(value), "item"))  # for the node's line in a run
    return print_result(passed, [json.dumps(value, ensure_ascii=False)])


def _carry_out(given: Namespace) -> str | BaseModel | dict[str, Any] | list[Any]:
    if given.step == "number-findings":
        return reviewing.number_findings(_input(list[list[Finding]]))
    if given.step == "group-failures":
        return testing.group_failures(_input(Triage), given.most)
    place = Place(this_run("fork"), Address(os.environ.get("SPECFLOW_NODE", "")))
    match given.step:
        case "run-tests":
            return testing.run_tests(place, given.line, _input(list[str], b"[]"), may_be_broken=given.may_be_broken)
        case "expect-failure":
            return testing.expect_failure(place, given.line, _input(TestRun), given.since)
        case "verify":
            return testing.verify(place, given.line, _input(Comparison), given.since, given.same_tests_since)
        case "check-entrants":
            return entrants.check_entrants(place.run.folder.workspace, _input(list[str]))
        case "try-check":
            return files.try_check(place, given.line, given.file)
        case "list-files":
            return files.list_files(place, given.glob, given.line, given.most)
        case "check-files":
            return files.check_files(place, given.line, _input(list[str]), given.since, given.passing)
        case "branch-diff":
            return reviewing.branch_diff(place, given.branch, given.base)
        case "check-out":
            return reviewing.check_out(place, given.head)
        case _:
            return reviewing.settle_findings(
                place, _input(Ruling), given.count, [given.head, given.base], given.fail_on
            )


def _input(shape: type[_T], otherwise: bytes = b"") -> _T:
    try:
        return TypeAdapter(shape).validate_json(sys.stdin.buffer.read() or otherwise)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(
            f"The step's stdin does not fit at {'.'.join(map(str, first['loc'])) or 'its top'}: {first['msg']}."
        ) from error
