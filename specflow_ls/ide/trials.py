"""Tries a fix or a refactoring on the text, to see whether it does what it says."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import file_key
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.rewriting import rewrite

# While one of these stands, the checks that depend on its place are silent. So do those whose code begins with
# "unknown-" or "unsupported-". An error that appears once it is fixed was there all along.
_HIDING = {"syntax", "missing-key", "wrong-type", "lost-guard", "version-1-form", "gate-mode", "bad-expression"}
_HIDING |= {"no-start", "start-without-edge", "edge-into-start", "edge-from-end", "missing-branch"}
_NEVER_UNCOVERED = frozenset(["syntax", "duplicate-key"])


@dataclass(frozen=True, eq=False)
class Trial:
    fix: Fix
    file: str  # the `file_key` of the prompt file that it edits, or "" for the workflow
    edits: list[Edit]
    after: Analysis
    new_errors: Counter[str]


def try_out(source: Source, fix: Fix, created: dict[str, str] | None = None) -> Trial | None:
    """None if the text's form does not allow it, or if it changes nothing."""
    file = file_key(fix.file) if fix.file else ""
    try:
        result = (
            rewrite(source.files[file], fix.changes)
            if file
            else rewrite(source.text, fix.changes, source.analysis.tree)
        )
    except Refusal:
        return None
    if not result.edits:
        return None
    after = (source.edited(source.text, {file: result.text}) if file else source.edited(result.text, created)).analysis
    errors = Counter(one.code for one in after.errors) - Counter(one.code for one in source.analysis.errors)
    return Trial(fix, file, result.edits, after, errors)


def working_fixes(source: Source, finding: Finding, fixes: Iterable[Fix]) -> list[Trial]:
    """Those that remove the finding, and bring no error of their own."""
    trials = [one for fix in fixes if (one := try_out(source, fix)) and _removes(source.analysis, finding, one)]
    if finding.code == "syntax":
        return trials
    if not hides_errors(finding.code):
        return [one for one in trials if not one.new_errors]
    trials = [one for one in trials if not one.new_errors.keys() & _NEVER_UNCOVERED]
    # All uncover the same errors, so one that has more has caused them. But declaring a misspelt name may uncover
    # nothing, so corrections are compared only with each other.
    corrections = [one for one in trials if _rewrites(one, finding)]
    least = min((one.new_errors.total() for one in trials), default=0) if finding.severity == "error" else 0
    least_of_corrections = min((one.new_errors.total() for one in corrections), default=0)
    return [one for one in trials if one.new_errors.total() <= (least_of_corrections if one in corrections else least)]


def _rewrites(trial: Trial, finding: Finding) -> bool:
    """Whether it puts other words in the place that is marked."""
    span = finding.file.span if finding.file and trial.file else finding.span
    return any(one.text.strip() and one.span.start < span.end and span.start < one.span.end for one in trial.edits)


def hides_errors(code: str) -> bool:
    return code in _HIDING or code.startswith(("unknown-", "unsupported-"))


def _removes(before: Analysis, finding: Finding, trial: Trial) -> bool:
    after = trial.after
    if finding.code == "syntax":  # of which only the first is reported
        at = finding.span.start
        at += sum(
            len(one.text) - (min(one.span.end, at) - one.span.start) for one in trial.edits if one.span.start < at
        )
        is_line_gone = any(not one.text and one.span.start <= finding.span.start < one.span.end for one in trial.edits)
        end = at if is_line_gone else line_around(after.text, at)[1]
        return all(one.span.start > end for one in after.errors if one.code == "syntax")
    were, are = (
        [one.message for one in analysis.findings if (one.code, one.severity) == (finding.code, finding.severity)]
        for analysis in (before, after)
    )
    # It may uncover another of its own kind.
    return len(are) < len(were) or (
        hides_errors(finding.code) and are.count(finding.message) < were.count(finding.message)
    )
