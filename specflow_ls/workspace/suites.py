"""Finds a test file's workflow, checks the file against it, and runs its cases."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.cases import CheckedSuite, check_suite
from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Finding
from specflow_ls.engine.skills import keep_skills
from specflow_ls.engine.testing.case_runner import CaseRunner
from specflow_ls.engine.testing.expectations import branches_of, misses, taken_branches
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted, suggestion
from specflow_ls.workspace.called_files import workflow_with_id
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.workflow_files import Unreadable, analyse_text, read_workflow_text


@dataclass(frozen=True)
class Failure:
    message: str
    span: Span
    expected: str | None = None
    actual: str | None = None


@dataclass(frozen=True)
class CaseResult:
    name: str
    status: str  # passed, failed, or error if it could not be run
    failures: list[Failure]
    seconds: float = 0


@dataclass(frozen=True)
class SuiteResult:
    path: Path
    text: str
    errors: list[Failure]  # that keep all of its cases from running
    cases: list[CaseResult] = field(default_factory=list)
    untaken: list[tuple[str, str]] = field(default_factory=list)  # branches


class OpenSuite:
    """`buffers` has the texts that an editor holds."""

    def __init__(
        self, workspace: Workspace, path: Path, buffers: dict[Path, str], workflow: Path | None = None
    ) -> None:
        self.path = path
        self.workflow: Analysis | None = None
        self._obstacle = ""
        try:
            self.workflow = self._analyse(
                workspace, workflow or workflow_with_id(workspace, workflow_id(path)), buffers
            )
            missing = []
        except Refusal as refusal:
            missing = [Finding("missing-workflow", f"A test file has the id of its workflow. {refusal}", Span(0, 0))]
        try:
            text = buffers[path] if path in buffers else read_workflow_text(path)
            self.suite = check_suite(text, self.workflow.graph if self.workflow and not self._obstacle else None)
        except Unreadable as fault:
            self.suite = CheckedSuite("", None, [Finding(fault.check, str(fault), Span(0, 0))])
        self.suite.findings.extend(missing)

    def _analyse(self, workspace: Workspace, path: Path, buffers: dict[Path, str]) -> Analysis:
        # No agent takes part, so the agent files do not count.
        analysis = analyse_text(path, workspace.root, KnownAgents(), buffers.get(path), buffers)
        if analysis.errors:
            self._obstacle = f"{workspace.relative(path)} has errors: {analysis.errors[0].message}"
        return analysis

    def run(self, only: Collection[str] | None = None) -> SuiteResult:
        suite = self.suite
        errors = [Failure(finding.message, finding.span) for finding in suite.findings]
        errors += [Failure(self._obstacle, suite.span("cases"))] * bool(self._obstacle)
        if errors or self.workflow is None or (graph := self.workflow.graph) is None:
            return SuiteResult(self.path, suite.text, errors)
        for name in (name for name in only or () if name not in suite.cases):
            raise Refusal(f"{self.path.name} has no case {quoted(name)}. {suggestion(name, suite.cases)}")
        skills, results, taken = keep_skills(graph, self.workflow.skills), [], set[tuple[str, str]]()
        for name, case in ((name, case) for name, case in suite.cases.items() if only is None or name in only):
            if isinstance(case, list):
                results.append(CaseResult(name, "error", [Failure(one.message, one.span) for one in case]))
                continue
            began, trial = time.perf_counter(), CaseRunner(graph, case, skills)
            taken.update(taken_branches(trial))
            failures = [
                Failure(miss.message, suite.span("cases", name, "expect", *miss.path), miss.expected, miss.actual)
                for miss in misses(trial)
            ]
            results.append(CaseResult(name, "failed" if failures else "passed", failures, time.perf_counter() - began))
        sound = (case for case in suite.cases.values() if not isinstance(case, list))
        untaken = [branch for branch in branches_of(graph, sound) if branch not in taken] if only is None else []
        return SuiteResult(self.path, suite.text, [], results, untaken)
