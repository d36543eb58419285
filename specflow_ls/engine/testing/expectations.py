"""Holds a trial against what its case expects."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from specflow_ls.engine.testing.case_runner import CaseRunner
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import inert, one_line, quoted
from specflow_ls.workflow.graph import Graph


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
    for node, texts in expect.prompts.items():
        for text in (text for text in texts if not any(text in prompt for prompt in trial.prompts[node])):
            message = f"No prompt of {quoted(node)} contains {quoted(text)}." + " It never ran." * (
                node not in trial.path
            )
            yield Miss(("prompts", node), message, text, inert("\n---\n".join(trial.prompts[node])))
    for node, texts in expect.not_in_prompts.items():
        for text in (text for text in texts if any(text in prompt for prompt in trial.prompts[node])):
            yield Miss(("notInPrompts", node), f"A prompt of {quoted(node)} contains {quoted(text)}.")


def path_of(trial: CaseRunner, expected: Iterable[str] = ()) -> list[str]:
    """Starts and ends count only where the expected path names one."""
    nodes = trial.graph.nodes
    left_out = {"start", "end"} - {nodes[name].kind for name in expected}
    return [name for name in trial.path if nodes[name].kind not in left_out]


def _path(expected: list[str], actual: list[str]) -> Iterator[Miss]:
    if expected == actual:
        return
    same = next(
        place for place, pair in enumerate(zip([*expected, ""], [*actual, ""], strict=False)) if len({*pair}) > 1
    )
    wanted, found = (quoted(path[same]) if same < len(path) else "nothing" for path in (expected, actual))
    where = f"After {quoted(actual[same - 1])}, as node {same + 1}," if same else "First"
    yield Miss(("path",), f"{where} comes {found}, not {wanted}.", ", ".join(expected), ", ".join(actual))


def branches_of(graph: Graph) -> list[tuple[str, str]]:
    """Those that a case could take."""
    reachable = set(graph.loops.order)
    return [(name, way) for name in graph.nodes if name in reachable for way in graph.ways(name) if way]
