"""Runs every rule on a text."""

import itertools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from specflow_ls.checks import versions
from specflow_ls.checks.callees import Callees
from specflow_ls.checks.context import Callee, CheckContext, Facts
from specflow_ls.checks.fences import pasted_fence
from specflow_ls.checks.finding import Finding, Fix, at_most
from specflow_ls.checks.ignoring import without_ignored
from specflow_ls.checks.memory import Design
from specflow_ls.checks.rules import apply_rules
from specflow_ls.syntax.changes import Change, Edit, Put, Remove
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Mapping, Sequence, Span, Tree
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.skills import Skills

_TEXT_ENTRY = re.compile(r"""[ -]*\w+: +([^\s"'|>&*].*?) *$""")


@dataclass(frozen=True)
class Analysis:
    text: str
    tree: Tree
    findings: list[Finding]
    graph: Graph | None = None
    skills: Skills | None = None  # those that it was checked against
    files: dict[str, str] = field(default_factory=dict)  # the prompt files that were read, and the called files
    callees: dict[str, Callee] = field(default_factory=dict)  # by the value of `workflow`
    design: Design = field(default_factory=Design, compare=False)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def own_errors(self) -> list[Finding]:
        """A fault in the agent files is no fault of the workflow, and a rehearsal does not use them."""
        return [finding for finding in self.errors if finding.code != "broken-agent-file"]


def analyse(text: str, facts: Facts) -> Analysis:
    return _analyse(text, facts, Callees(facts, _analyse).of)


def _analyse(text: str, facts: Facts, callee_of: Callable[[str], Callee | None]) -> Analysis:
    tree = facts.memory.parser.parse(text) if facts.memory else parse(text)
    findings = at_most(Finding(problem.code, problem.message, problem.span) for problem in tree.problems)
    if not tree.complete:
        if findings[-1].code == "syntax" and (fence := pasted_fence(text, findings[-1].span.start)):
            return Analysis(text, tree, [fence])
        return Analysis(text, tree, [_with_syntax_fix(text, finding) for finding in findings])
    if not isinstance(tree.root, Mapping):
        return Analysis(text, tree, [_not_a_workflow(text, tree)])
    if other_version := versions.other_version(tree.root):
        return Analysis(text, tree, [other_version])
    context = CheckContext(text, tree.root, tree.anchored, facts, callee_of)
    found, design = apply_rules(context)
    findings += found
    for fix in (fix for finding in findings if context.graph.places for fix in finding.fixes):
        fix.changes = tuple(_as_written(context, change) for change in fix.changes)
    unique = without_ignored(
        list(dict.fromkeys(findings)), text, tree.root
    )  # a mistake under an anchor is met once per alias
    files = context.files | {name: one for callee in context.callees.values() for name, one in callee.files.items()}
    findings = sorted(unique, key=lambda finding: finding.span)
    return Analysis(text, tree, findings, context.graph, facts.skills, files, context.callees, design)


def _as_written(context: CheckContext, change: Change) -> Change:
    """Removing one edge of a list removes its item."""
    match change:
        case Remove(path=("edges", int(index))) if place := context.graph.places.get(index):
            return Remove(context.as_written(("edges", index, "from" if place.to_item is None else "to")))
        case Put() | Remove():
            return replace(change, path=context.as_written(change.path))
    return change


def as_revision_of(stored: str, analysis: Analysis) -> Analysis:
    """A run that began without a guard goes on without it, so only a guard that the new text loses is an error."""
    if all(finding.code != "lost-guard" for finding in analysis.findings):
        return analysis
    known = {finding.message for finding in analyse(stored, Facts()).findings if finding.code == "lost-guard"}
    findings = [replace(one, code="unknown-key") if one.message in known else one for one in analysis.findings]
    return replace(analysis, findings=findings)


def _not_a_workflow(text: str, tree: Tree) -> Finding:
    needs = 'A workflow is a map with "version: 2", "sessions", "nodes" and "edges".'
    if tree.root is None:
        return Finding("empty-file", f"The file is empty. {needs}", Span(0, 0))
    found = "a list" if isinstance(tree.root, Sequence) else "plain text"
    span = Span(tree.root.start, line_around(text, tree.root.start)[1])
    return Finding("not-a-workflow", f"The file holds {found} at the top. {needs}", span)


def _with_syntax_fix(text: str, finding: Finding) -> Finding:
    if text[finding.span.start : finding.span.start + 1] == "\t":
        indents = reversed(list(re.finditer(r"(?m)^\t+", text)))
        edits = [Edit(Span(*tabs.span()), "  " * len(tabs[0])) for tabs in itertools.islice(indents, 2000)]
        finding.fixes.append(Fix("Indent with spaces", *edits))
    elif (entry := _TEXT_ENTRY.match(text, *line_around(text, finding.span.start))) and ":" in entry[1]:
        quoting = Edit(Span(*entry.span(1)), json.dumps(entry[1], ensure_ascii=False))
        finding.fixes.append(Fix("Put the text in quotes", quoting))
    return finding
