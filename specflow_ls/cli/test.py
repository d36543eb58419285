"""`specflow test` and `specflow save-test`."""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from specflow_ls.cli import exits
from specflow_ls.cli.workspace import current_workspace, named_workflow, shown, workspace_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.lines import Lines
from specflow_ls.text import counted, inert, one_line, quoted
from specflow_ls.workspace.bundled import tests_of
from specflow_ls.workspace.layout import absolute, is_test_file, workflow_id
from specflow_ls.workspace.suites import CaseResult, Failure, OpenSuite, SuiteResult
from specflow_ls.workspace.writing import check_writable

_MOST_SHOWN = 1500


def test(arguments: Namespace) -> int:
    results = [suite.run() for suite in _suites(arguments.flows)]
    for result in results:
        print(inert("\n".join(_lines(result))))
    if arguments.junit:
        try:
            report = check_writable(current_workspace().root, Path(arguments.junit), anywhere=True)
            report.parent.mkdir(parents=True, exist_ok=True)
            ElementTree.ElementTree(_junit(results)).write(report, "utf-8", xml_declaration=True)
        except OSError as error:
            raise Refusal(f"The report {quoted(arguments.junit)} cannot be written: {error.strerror}.") from error
    tally = Counter(case.status for result in results for case in _cases(result))
    words = {"passed": "passed", "failed": "failed", "error": "could not run"}
    print(", ".join(f"{tally[status]} {words[status]}" for status in words if tally[status]) + ".")
    return exits.FAILED if tally["failed"] or tally["error"] else exits.SUCCESS


def save_test(arguments: Namespace) -> int:
    from specflow_ls.cli.named_run import named_run
    from specflow_ls.runs.saving_cases import save_as_case

    saved = save_as_case(named_run(arguments), arguments.name, {})
    print(inert(f"Saved the case {quoted(saved.name)} in {shown(saved.path)}. {saved.warning}".strip()))
    return exits.SUCCESS


def _suites(flows: list[str]) -> list[OpenSuite]:
    here = current_workspace()
    found: dict[Path, Path | None] = dict.fromkeys([] if flows else here.test_files())
    for flow in flows:
        if is_test_file(path := absolute(Path(flow))):
            found[path] = None
            continue
        workspace = workspace_of(workflow := named_workflow(flow))
        own = tests_of(workspace, workflow)
        if not own:
            place = shown(workspace.test_folders[0] / f"{workflow_id(workflow)}.yaml")
            raise Refusal(f'{quoted(flow)} has no tests. Write them in {place}, or use "specflow save-test".')
        found |= dict.fromkeys(own, workflow)
    if not found:
        raise Refusal(f'There are no tests in {shown(here.test_folders[0])}. "specflow save-test" makes one of a run.')
    return [OpenSuite(workspace_of(path), path, {}, workflow) for path, workflow in found.items()]


def _cases(result: SuiteResult) -> list[CaseResult]:
    return [CaseResult(result.path.name, "error", result.errors)] if result.errors else result.cases


def _lines(result: SuiteResult) -> Iterator[str]:
    yield (
        f"{workflow_id(result.path)}: {counted(len(result.cases), 'case')}"
        if result.cases
        else workflow_id(result.path)
    )
    for case in _cases(result):
        yield f"  {'✓' if case.status == 'passed' else '✗'} {one_line(case.name)}"
        yield from (f"    {line}" for failure in case.failures for line in _failure(result, failure).split("\n"))
    if result.untaken:
        yield f"  No case takes: {_untaken(result)}"


def _untaken(result: SuiteResult) -> str:
    return ", ".join(f"{node}.{branch}" for node, branch in result.untaken)


def _failure(result: SuiteResult, failure: Failure) -> str:
    line, column = Lines(result.text, "utf-32").position(failure.span.start)
    lines = [f"{shown(result.path)}:{line + 1}:{column + 1} {failure.message}"]
    if failure.expected is not None and failure.actual:
        for word, text in (("expected:", failure.expected), ("actual:  ", failure.actual)):
            cut = text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"
            lines.append(f"  {word} " + cut.strip().replace("\n", "\n" + " " * 12))
    return "\n".join(lines)


def _junit(results: list[SuiteResult]) -> ElementTree.Element:
    def fit(text: str) -> str:
        return re.sub("[\ufffe\uffff]", "\ufffd", inert(text))  # XML has no way to write these

    def counts(cases: list[CaseResult]) -> dict[str, str]:
        tally = Counter(case.status for case in cases)
        seconds = f"{sum(case.seconds for case in cases):.4f}"
        return {
            "tests": str(len(cases)),
            "failures": str(tally["failed"]),
            "errors": str(tally["error"]),
            "time": seconds,
        }

    top = ElementTree.Element("testsuites", counts([case for result in results for case in _cases(result)]))
    for result in results:
        name = fit(workflow_id(result.path))
        suite = ElementTree.SubElement(top, "testsuite", {"name": name, **counts(_cases(result))})
        for case in _cases(result):
            about = {"name": fit(case.name), "classname": name, "file": fit(shown(result.path))}
            element = ElementTree.SubElement(suite, "testcase", about | {"time": f"{case.seconds:.4f}"})
            if case.failures:
                kind = "error" if case.status == "error" else "failure"
                fault = ElementTree.SubElement(element, kind, message=fit(case.failures[0].message))
                fault.text = fit("\n".join(_failure(result, failure) for failure in case.failures))
        if result.untaken:
            ElementTree.SubElement(suite, "system-out").text = f"No case takes: {_untaken(result)}"
    ElementTree.indent(top)
    return top
