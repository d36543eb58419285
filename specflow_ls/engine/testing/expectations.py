"""Holds a trial against what its case expects."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import TypeVar

from specflow_ls.engine.addresses import Address, index_of, without_numbers
from specflow_ls.engine.testing.case_runner import CaseRunner
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import inert, one_line, quoted
from specflow_ls.workflow.case_addresses import Pattern, find_target, pattern_of
from specflow_ls.workflow.cases import Case
from specflow_ls.workflow.graph import Graph

_T = TypeVar("_T")


@dataclass(frozen=True)
class Miss:
    path: KeyPath  # under `expect`
    message: str
    expected: str | None = None
    actual: str | None = None


def misses(trial: CaseRunner) -> Iterator[Miss]:
    expect, record = trial.case.expect, trial.record
    status = expect.status or (None if expect.error or expect.exit_code or expect.path is not None else "success")
    error = (record.ending.error if record.ending else None) or ""
    if status and record.status != status:
        why = error or next((asked.text for asked in record.questions.values()), "")
        yield Miss(("status",), f"The status is {record.status}, not {status}. {one_line(why, 600)}".strip())
    if expect.error not in error:
        found = f"It is: {one_line(error, 600)}" if error else "There is none."
        yield Miss(("error",), f"The run's error does not contain {quoted(expect.error)}. {found}")
    if expect.exit_code and (code := record.ending.exit_code if record.ending else None) != expect.exit_code:
        yield Miss(("exitCode",), f"The run has {f'the exit code {code}' if code else 'no exit code of its own'}.")
    for name, value in expect.outputs.items():
        wanted, found = (
            json.dumps(one, ensure_ascii=False, sort_keys=True) for one in (value, record.outputs.get(name))
        )
        if value != record.outputs.get(name) or isinstance(value, bool) != isinstance(record.outputs.get(name), bool):
            message = f"The output {quoted(name)} is {one_line(found, 300)}, not {one_line(wanted, 300)}."
            yield Miss(("outputs", name), message, inert(wanted), inert(found))
    if expect.path is not None:
        yield from _path(expect.path, path_of(trial, expect.path))
    yield from _prompts(trial)
    for node, indexes in expect.merged.items():
        taken = _under(trial.merged, pattern_of(node))
        if not taken or taken[-1] != indexes:
            did = f"took the items {one_line(str(taken[-1]), 300)}, not {one_line(str(indexes), 300)}" if taken else ""
            yield Miss(("merged", node), f"Merge {quoted(node)} {did or 'never ran'}.")


def _under(by_address: Mapping[str, _T], pattern: Pattern) -> list[_T]:
    return [value for address, value in by_address.items() if pattern.covers(pattern_of(address, 1))]


def _prompts(trial: CaseRunner) -> Iterator[Miss]:
    for node, texts in trial.case.expect.prompts.items():
        prompts = [*chain(*_under(trial.prompts, pattern := pattern_of(node)))]
        for text in (text for text in texts if not any(text in prompt for prompt in prompts)):
            has_run = any(pattern.covers(pattern_of(name, 1)) for name in trial.path)
            message = f"No prompt of {quoted(node)} contains {quoted(text)}." + " It never ran." * (not has_run)
            yield Miss(("prompts", node), message, text, inert("\n---\n".join(prompts)))
    for node, texts in trial.case.expect.not_in_prompts.items():
        prompts = [*chain(*_under(trial.prompts, pattern_of(node)))]
        for text in (text for text in texts if any(text in prompt for prompt in prompts)):
            yield Miss(("notInPrompts", node), f"A prompt of {quoted(node)} contains {quoted(text)}.")


def path_of(trial: CaseRunner, expected: Iterable[str] = ()) -> list[str]:
    """Starts, ends, a node's items and a called file's nodes count only where the expected path names one."""

    def sort_of(address: str, kind: str) -> object:
        return pattern_of(address).level, kind if kind in ("start", "end") else ""

    counting = {sort_of(name, find_target(trial.graph, name).node.kind) for name in expected} | {sort_of("", "")}
    return [name for name in trial.path if sort_of(name, trial.record.header.nodes[Address(name)].kind) in counting]


def _path(expected: list[str], actual: list[str]) -> Iterator[Miss]:
    def fits(written: str, address: str) -> bool:
        wanted, found = pattern_of(written), pattern_of(address, 1)
        return wanted.covers(found) and wanted.is_item == found.is_item

    same = sum(takewhile(bool, map(fits, expected, actual)))
    if same == len(expected) == len(actual):
        return
    wanted, found = (quoted(path[same]) if same < len(path) else "nothing" for path in (expected, actual))
    where = f"After {quoted(actual[same - 1])}, as node {same + 1}," if same else "First"
    yield Miss(("path",), f"{where} comes {found}, not {wanted}.", ", ".join(expected), ", ".join(actual))


def taken_branches(trial: CaseRunner) -> set[tuple[str, str]]:
    """By addresses without numbers. What an item takes is not yet what its node does."""
    return {(without_numbers(name), way) for name, way in +trial.record.traversals if index_of(name) is None}


def branches_of(graph: Graph, cases: Iterable[Case]) -> list[tuple[str, str]]:
    """Those that a case could take. A called file has tests of its own, so it counts only if a case scripts it."""
    scripted = (pattern_of(address).ids[:-1] for case in cases for address in (*case.replies, *case.answers))
    files = {"": graph}
    for call in map("/".join, sorted({*scripted} - {()})):
        if callee := (target := find_target(graph, call)).graph.callee(target.id):
            files[f"{call}/"] = callee
    return [
        (prefix + name, way)
        for prefix, file in files.items()
        for name in sorted(file.loops.order, key={name: place for place, name in enumerate(file.nodes)}.__getitem__)
        for way in file.ways(name)
        if way
    ]
