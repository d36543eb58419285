"""The mechanical steps of a Compose run, up to its commits. Each is safe to repeat."""

import difflib
import os
from collections.abc import Callable, Iterator

from specflow_ls.checks.specs import check_spec
from specflow_ls.recipes.compose import delivery, spec_file
from specflow_ls.recipes.compose.ignored_files import IgnoredFiles
from specflow_ls.recipes.compose.messages import commit_messages, message_problems
from specflow_ls.recipes.compose.planning import check_committed
from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.recipes.compose.spec_editing import design_changes
from specflow_ls.recipes.compose.workflow import UNCHANGED
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.syntax.lines import Lines
from specflow_ls.text import counted, listed, one_line, tail
from specflow_ls.workflow.nodes import shown_line
from specflow_ls.workflow.spec_document import SpecDocument
from specflow_ls.workspace.environments.leaks import find_leaks
from specflow_ls.workspace.environments.python import mirror_environments
from specflow_ls.workspace.git.committing import check_identity
from specflow_ls.workspace.testing.failures import failures_in
from specflow_ls.workspace.workflow_files import Unreadable

Result = tuple[bool, list[str]]  # whether it passed, and what it prints. The last line sums it up
_LONGEST_DIFF = 400_000


def carry_out(step: str, run: Run) -> Result:
    steps: dict[str, Callable[[Progress], Result]] = {
        "begin": _begin,
        "baseline": _check_baseline,
        "brief": _brief,
        "check-spec": lambda progress: _check_spec(progress, "designed", progress.last_read),
        "open": lambda progress: _check_spec(progress, "in-progress", None),
        "compare": _compare,
        "evidence": _evidence,
        "judge": _unchanged if UNCHANGED in run.record.open else _judge,
        "findings": _findings,
        "impasse": _impasse,
        "check-message": _check_message,
        "finalize": lambda progress: (True, delivery.finalize(progress)),
    }
    IgnoredFiles(progress := Progress(run)).put_back()
    spec_file.next_change(progress.repository, progress.store)
    return steps[step](progress)


def _begin(progress: Progress) -> Result:
    repository, checkout = progress.repository, progress.run.header.checkout
    if progress.ref == "HEAD":
        return False, ["HEAD is detached, so the commits would be on no branch."]
    check_identity(repository)
    if not (checkout and checkout.is_new):  # in a new one, it is what `setup` made
        check_committed(progress.run.folder.workspace, repository, progress.dirty_at_start)
    if progress.spec and os.path.lexists(progress.spec_file):
        return False, [f"{progress.spec_name} exists already. Name another spec."]
    if progress.spec and (progress.spec.startswith(("../", "/")) or repository.ignores(progress.spec_file)):
        return False, [f"{progress.spec_name} could not be committed: git ignores it, or it is outside the repository."]
    if progress.places and checkout and not checkout.is_new:  # which had no setup
        mirror_environments(progress.places, os.environ)
    _check_nothing_leaks(progress)
    return True, [f"On {progress.branch}, from {progress.base[:10]}."]


def _check_nothing_leaks(progress: Progress) -> None:
    lines = [shown_line(node.run) for node in progress.checks("verify").values()]
    if lines and progress.places and (leaks := find_leaks(progress.places, progress.environment, lines)):
        raise Refusal("\n".join(["The commands would test the code in your checkout, not the worktree's.", *leaks]))


def _baseline(progress: Progress) -> Iterator[str]:
    results = progress.results("base")
    yield "On the base commit:" if results else delivery.NO_COMMAND
    for line, result in results.items():
        names = failures_in(result.output)
        why = listed(names) if names else one_line(tail(result.output, 2), 300)
        yield f"- {line} " + ("passes." if result.passed else f"already fails ({result.ending}): {why}")


def _check_baseline(progress: Progress) -> Result:
    blind = {line: result for line, result in progress.results("base").items() if result.is_blind}
    lines = [f"{line}: {result.ending}\n{tail(result.output, 12)}".rstrip() for line, result in blind.items()]
    if blind:
        return False, [
            *lines,
            f"On the base commit, {listed(blind)} fails, and does not visibly get through its tests.",
        ]
    return True, [" ".join(_baseline(progress))]


def _decisions(progress: Progress) -> list[str]:
    made = [f"- {decision}" for decision in progress.decisions]
    return [progress.output("grill").strip(), "", *(["Decisions:", *made, ""] if made else [])]


def _brief(progress: Progress) -> Result:
    IgnoredFiles(progress).remember()
    failing = sum(not result.passed for result in progress.results("base").values())
    summary = counted(len(progress.decisions), "decision") + f", {counted(failing, 'command')} failing already" * bool(
        failing
    )
    return True, [*_decisions(progress), *_baseline(progress), f"{summary}."]


def _check_spec(progress: Progress, status: str, last_read: str | None) -> Result:
    try:
        text = spec_file.write_spec(progress, status)
    except Unreadable as fault:
        return False, [f"{progress.spec_name}: {fault}"]
    lines = Lines(text)
    problems = [f"Line {lines.position(one.span.start)[0] + 1}: {one.message}" for one in check_spec(text)]
    if early := progress.touched_by_agents().intersection(progress.changed(progress.base, progress.present_work)):
        problems.append(
            f"Nothing is built before the spec is approved. Take back the changes to: {listed(sorted(early))}."
        )
    if problems:
        return False, [*problems, f"{progress.spec_name} has {counted(len(problems), 'problem')}."]
    spec = SpecDocument(text)
    summary = f"{progress.spec_name} is sound, with {counted(len(spec.tasks), 'task')}."
    if last_read is None:
        return True, [*(f"- {task.text}" for task in spec.tasks), *_baseline(progress), summary]
    changes = design_changes(progress.design_in(last_read), spec.design)
    return True, [
        "Changed since you read it:" if changes else "Nothing has changed since you read it.",
        *changes,
        summary,
    ]


def _compare(progress: Progress) -> Result:
    verdicts = progress.verification
    problems = [verdict.in_full for verdict in verdicts if verdict.state == "new"]
    if not progress.has_built_something:
        problems.append("No file has changed, so nothing is built yet.")
    if not progress.is_on_branch:
        problems.append(f"The branch {progress.branch} is no longer checked out. Switch back to it, with the work.")
    elif strays := progress.committed_strays:
        problems.append(
            f"These are not the work, but were committed: {listed(strays)}. Run: git reset {progress.base[:12]}"
        )
    if progress.spec:
        problems += [f"{progress.spec_name}: {one.message}" for one in check_spec(progress.spec_in(progress.now))]
        approved, present = progress.design_in(progress.approved), progress.design_in(progress.now)
        if approved != present:
            changes = list(difflib.unified_diff(approved, present, lineterm="", n=0))[2:]
            problems.append("\n".join([f"{progress.spec_name} is not as it was approved. Take this back:", *changes]))
    if problems:
        return False, [
            *problems,
            f"{counted(len(problems), 'problem')}. {one_line(problems[0].partition(chr(10))[0], 300)}",
        ]
    return True, [" ".join(map(str, verdicts)) or delivery.NO_COMMAND]


def _evidence(progress: Progress) -> Result:
    """All that the reviewer gets. No word of the builder's is in it."""
    _check_nothing_leaks(progress)  # again, since the work may have added or removed a package
    ignored = _verified_without_ignored(progress)
    if progress.spec:
        spec = {"spec": [SpecDocument(progress.spec_in(progress.approved)).design_text]}
    else:
        spec = {"brief": [progress.output("grill").strip()]}
    decisions = [f"- {decision}" for decision in progress.decisions] or ["None."]
    work = progress.present_work
    patch, files = progress.repository.patch(progress.base, work), progress.changed(progress.base, work)
    if len(patch := progress.secrets.mask(patch)) > _LONGEST_DIFF:  # first, since half a secret is not found
        patch = "\n".join([patch[:_LONGEST_DIFF], "[The diff is cut off. Read these files yourself:]", *files])
    results = [verdict.in_full for verdict in progress.verification] or [delivery.NO_COMMAND]
    if made := progress.left_behind:
        results.append(
            f"The commands made these, which will not be committed. The work must not need them: {listed(made)}"
        )
    if ignored:
        results.append(
            f"Git ignores these, so they will not be committed. The work must not need them: {listed(ignored)}"
        )
    parts = {"goal": [progress.goal], "decisions": decisions, **spec, "diff": [patch.rstrip()], "results": results}
    lines = [line for tag, body in parts.items() for line in (f"<{tag}>", *body, f"</{tag}>")]
    return True, [*lines, f"{counted(len(files), 'changed file')} to review."]


def _verified_without_ignored(progress: Progress) -> list[str]:
    """Gives the ignored files that the work has added or changed. It stops the run if the commands need them."""
    files = IgnoredFiles(progress)
    if (paths := files.written()) and files.may_move and (failed := files.verify_without(paths)):
        lines = [
            *(verdict.in_full for verdict in failed),
            f"The work passes only with files that git ignores, which would not be committed: {listed(paths)}.",
            f'In {progress.repository.top}, stop ignoring them or "git add -f" them, or make the work do without.',
            delivery.again(progress),
        ]
        raise Refusal("\n".join(lines))
    return paths


def _judge(progress: Progress) -> Result:
    """An editor and the page show the last line alone, so that has the findings too."""
    failed = {name: findings for name, (passed, findings) in progress.review.items() if not passed}
    found = " ".join(finding for findings in failed.values() for finding in findings)
    summary = f"The review fails on {listed(failed)}. {one_line(found, 500)}" if failed else "All three verdicts pass."
    return not failed, [*delivery.review_lines(progress), summary.strip()]


def _findings(progress: Progress) -> Result:
    count = sum(len(findings) for passed, findings in progress.review.values() if not passed)
    return True, [*delivery.review_lines(progress), f"{counted(count, 'finding')} to deal with."]


def _check_message(progress: Progress) -> Result:
    if problems := message_problems(progress):
        return False, [*problems, f"The commit message has {counted(len(problems), 'problem')}."]
    return True, [commit_messages(progress, "")[0].partition("\n")[0]]


def _unchanged(progress: Progress) -> Result:
    """The verdicts are about the files as they were verified, and a person may have saved one since."""
    if changed := progress.changed_since("compare") or progress.changed_since("review"):
        return False, [f"These changed during the review, so the work is verified again: {listed(changed)}."]
    return True, ["The files are those that were reviewed."]


def _impasse(progress: Progress) -> Result:
    """It fails at first, and so ends the run. Continue repeats it."""
    if fixed := progress.changed_since("review"):
        return True, [f"Changed since the review: {listed(fixed)}."]
    return False, delivery.impasse(progress)
