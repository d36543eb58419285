"""How a Compose run ends: with its commits, or with an impasse. It never merges, pushes or deletes."""

from collections.abc import Iterator

from specflow_ls.engine.addresses import Address
from specflow_ls.recipes.compose.ignored_files import IgnoredFiles
from specflow_ls.recipes.compose.messages import commit_messages
from specflow_ls.recipes.compose.outside import changed_outside
from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.recipes.compose.spec_editing import as_paragraphs
from specflow_ls.recipes.compose.spec_file import write_spec
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, inert, listed, one_line
from specflow_ls.workspace.git.branches import commit_of
from specflow_ls.workspace.git.command import GitError, git
from specflow_ls.workspace.git.committing import commit_paths, last_commit_beside

NO_COMMAND = "There is no build or test command, so there is no evidence that it works."


def review_lines(progress: Progress) -> Iterator[str]:
    for name, (passed, findings) in progress.review.items():
        yield f"- {name.capitalize()}: {'pass' if passed else 'fail'}"
        yield from (f"  - {finding}" for finding in findings)


def impasse(progress: Progress) -> list[str]:
    """A failed command shows its last lines as the run's error, so there are few."""
    open_points = [
        one_line(f"{name.capitalize()}: {' '.join(findings) or 'failed, with no finding.'}", 550)
        for name, (passed, findings) in progress.review.items()
        if not passed
    ]
    reply = f" The agent's last reply: specflow output {progress.run.id} rework" * bool(progress.output("rework"))
    return [
        f"Impasse: the work still fails its review, after {counted(_rounds(progress), 'round')} of rework.",
        *open_points,
        f"Specflow has committed nothing. The work is in {progress.repository.top}, on the branch {progress.branch}."
        + reply,
        f"{_spill(progress)}Fix the work, and then Continue: it is verified, debugged and reviewed again.",
    ]


def finalize(progress: Progress) -> list[str]:
    repository, work = progress.repository, progress.present_work
    _check_it_is_what_was_reviewed(progress)
    message, spec_message = commit_messages(progress, report := _report(progress))
    if paths := progress.changed(progress.work("HEAD"), work):
        commit_paths(repository, paths, message)
    if altered := [path for path in progress.differs_in_commit(work) if path != progress.spec]:
        raise Refusal(
            f"The commit differs from what was reviewed, as if a hook changed: {listed(altered)}. {again(progress)}"
        )
    last = last_commit_beside(repository, progress.base, progress.spec)
    if last == progress.base:
        raise Refusal("No file has changed, so there is nothing to deliver.")
    commits = f"{progress.base[:10]}..{last[:10]}"
    if progress.spec:
        write_spec(progress, "delivered", commits, report)
        if git(repository.top, "--literal-pathspecs", "status", "--porcelain", "-uall", "--", progress.spec).stdout:
            commit_paths(repository, [progress.spec], spec_message)
    tip = commit_of(repository, "HEAD") or last
    where = f"Delivered on {progress.branch}: {commits}" + f", and the spec in {tip[:10]}" * (tip != last)
    summary = f"{where}. {_caveat(progress)}{_spill(progress)}Nothing was merged or pushed."
    return [report, "", f"Worktree: {repository.top}", summary]


def _check_it_is_what_was_reviewed(progress: Progress) -> None:
    if not progress.is_on_branch:
        raise Refusal(f"The branch {progress.branch} is no longer checked out. Switch back to it, and Continue.")
    for node in ("compare", "review"):
        if changed := progress.changed_since(node):
            raise Refusal(f"These changed after the work was verified: {listed(changed)}. {again(progress)}")


def again(progress: Progress) -> str:
    first = "verify-1" if "verify-1" in progress.run.header.nodes else "compare"
    return f"To verify and review again: specflow continue {progress.run.id} --from {first}"


def _rounds(progress: Progress) -> int:
    return progress.run.record.traversals[Address("another-round"), "pass"]


def _caveat(progress: Progress) -> str:
    states = {verdict.state for verdict in progress.verification}
    blind = [progress.secrets.mask(verdict.line) for verdict in progress.verification if verdict.state == "blind"]
    doubtful = _not_verified_without(progress)
    caveats = {
        "The last review failed. ": not all(passed for passed, _ in progress.review.values()),
        "A person overruled the failed verification. ": "new" in states,
        "There is no evidence that it works. ": states <= {"blind"},
        f"Not verified, since it stops early as on the base commit: {one_line(listed(blind), 80)}. ": blind,
        f"Not verified without these ignored files: {one_line(listed(doubtful), 80)}. ": doubtful,
        "Failures that the base commit had remain. ": "old" in states,
        f"Not committed: {one_line(listed(progress.left_behind), 80)}. ": progress.left_behind,
    }
    return "".join(text for text, holds in caveats.items() if holds)


def _not_verified_without(progress: Progress) -> list[str]:
    files = IgnoredFiles(progress)
    return files.written() if progress.verification and not files.may_move else []


def _spill(progress: Progress) -> str:
    try:
        paths = changed_outside(progress)
    except (GitError, OSError):
        return "Git cannot tell whether your own checkout has changed. "
    told = f"{counted(len(paths), 'file')} changed in your own checkout while an agent worked"
    return f"{told}: {one_line(listed(paths), 100)}. " if paths else ""


def _report(progress: Progress) -> str:
    """The builder's account, and then what the product itself saw."""
    verified = [f"- {verdict}" for verdict in progress.verification] or [f"- {NO_COMMAND}"]
    if progress.run.record.nodes[Address("compare")].exit_code:
        verified.append("- A person overruled this verification, which had failed.")
    if doubtful := _not_verified_without(progress):
        verified.append(f"- Not verified without these ignored files, which the commit lacks: {listed(doubtful)}.")
    rounds = _rounds(progress)
    reviewed = f"Review, after {counted(rounds, 'round')} of rework" if rounds else "Review"
    made, ignored = progress.left_behind, IgnoredFiles(progress).written()
    parts = {
        "Verification": verified,
        reviewed: list(review_lines(progress)),
        "Decisions": [f"- {one_line(decision, 4000)}" for decision in progress.decisions],
        "Left uncommitted, since the setup, build and test commands made them": [f"- {listed(made)}"] * bool(made),
        "Left uncommitted, since git ignores them": [f"- {listed(ignored)}"] * bool(ignored),
    }
    facts = ("\n".join([f"{title}:", "", *lines]) for title, lines in parts.items() if lines)
    texts = map(progress.secrets.mask, [progress.output("report"), *facts])  # a command's line may hold a secret
    return inert("\n\n".join(filter(None, map(as_paragraphs, texts))))
