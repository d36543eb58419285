"""Code actions. Each is tried on the text first, and offered only if it does what it says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.ids import valid_id, valid_variable
from specflow_ls.checks.ignoring import ignoring_fix
from specflow_ls.ide.migration import migrate
from specflow_ls.ide.prompt_actions import missing_file, moves
from specflow_ls.ide.refactorings import refactorings
from specflow_ls.ide.rename import renamable, rename
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import file_key
from specflow_ls.ide.trials import Trial, try_out, working_fixes
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.tree import Span
from specflow_ls.text import one_line

_MOST_FINDINGS = 8  # a wide selection gets the fixes of its first ones


@dataclass(frozen=True)
class Action:
    title: str
    kind: Literal["quickfix", "refactor"]
    edits: list[Edit]  # to the workflow
    finding: Finding | None = None
    files: dict[str, list[Edit]] = field(default_factory=dict)  # the edits to prompt files, by `file_key`
    created: dict[str, str] = field(default_factory=dict)  # new prompt files, with their texts
    silences: bool = False  # it only hides its finding


def quick_fixes(source: Source, selection: Span, file: str = "") -> Iterator[Action]:
    """`selection` is in the prompt file `file`, if one is given."""
    analysis = source.analysis
    touched = [one for one in analysis.findings if _touches(one, selection, file)]
    for finding in touched[:_MOST_FINDINGS]:
        can_ignore = finding.severity != "error" and analysis.graph and analysis.tree.root
        ignoring = [ignoring_fix(finding, source.text, analysis.tree.root)] if can_ignore and analysis.tree.root else []
        for trial in working_fixes(source, finding, (*finding.fixes, *_renaming(source, finding), *ignoring)):
            yield replace(_action(trial, finding, {}), silences=trial.fix in ignoring)
        for name, text in missing_file(source, finding):
            yield Action(one_line(f"Create {name}", 100), "quickfix", [], finding, created={name: text})
    for finding in (one for one in analysis.findings if one.code == "version-1"):
        with suppress(Refusal):
            yield Action("Migrate to version 2", "quickfix", migrate(source.text).edits, finding)


def refactoring_actions(source: Source, offset: int, *, is_asked: bool = True) -> Iterator[Action]:
    for fix, created in (
        *moves(source, offset, is_asked=is_asked),
        *((one, {}) for one in refactorings(source, offset)),
    ):
        if (trial := try_out(source, fix, created)) and not trial.new_errors:
            yield _action(trial, None, created)


def _touches(finding: Finding, selection: Span, file: str) -> bool:
    if file and not (finding.file and file_key(finding.file.name) == file):
        return False
    span = finding.file.span if file and finding.file else finding.span
    return span.start <= selection.end and selection.start <= span.end


def _renaming(source: Source, finding: Finding) -> Iterator[Fix]:
    if finding.code == "bad-id" and not finding.fixes and (found := renamable(source.symbols, sum(finding.span) // 2)):
        name = (valid_variable if found.symbol.kind == "variable" else valid_id)(found.symbol.name)
        name = name.replace("-", "_") if found.symbol.kind == "let" else name
        with suppress(Refusal):
            if (edits := rename(source, found.span.start, name)).keys() == {""}:
                yield Fix(f"Rename to {name}", *reversed(edits[""]))


def _action(trial: Trial, finding: Finding | None, created: dict[str, str]) -> Action:
    own, files = ([], {trial.file: trial.edits}) if trial.file else (trial.edits, {})
    return Action(one_line(trial.fix.title, 100), "quickfix" if finding else "refactor", own, finding, files, created)
