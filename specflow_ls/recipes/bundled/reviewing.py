"""A branch's diff, and its reviewers' findings."""

from collections import Counter
from typing import Any, get_args

from specflow_ls.recipes.bundled.place import Place
from specflow_ls.recipes.bundled.shapes import Finding, Ruling, Severity
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, listed, one_line, quoted
from specflow_ls.workspace.git.branches import commit_of
from specflow_ls.workspace.git.command import git, said

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_SEVERITIES = get_args(Severity)


def branch_diff(place: Place, branch: str, base: str) -> dict[str, Any]:
    repository, head = place.trees.main, _commit(place, branch)
    if not (base := base.strip() or next((name for name in _USUAL_BASES if commit_of(repository, name)), "")):
        raise Refusal("There is no branch called main or master. Name the one to compare with, in -Dbase=….")
    if not (fork := said(repository.git("merge-base", _commit(place, base), head, codes=(0, 1)))):
        raise Refusal(
            f"{quoted(branch)} and {quoted(base)} share no commit. A shallow clone needs git fetch --unshallow."
        )
    if not (files := [one.path for one in repository.differences(fork, head)]):
        raise Refusal(
            f"{quoted(branch)} has no committed change that {quoted(base)} lacks, so there is nothing to review. "
            "-Dbranch and -Dbase name others."
        )
    log = repository.git("log", "--no-show-signature", "--format=- %s%n%w(0,2,2)%b", "-50", f"{fork}..{head}", "--")
    return {
        "summary": f"{counted(len(files), 'file')} changed against {base}",
        "base": fork,
        "head": head,
        "commits": place.secrets.mask(log.stdout.decode(errors="replace")).strip()[:20_000],
        "diff": place.shortened(repository.patch(fork, head), files),
    }


def check_out(place: Place, commit: str) -> str:
    if not place.is_scratch:
        raise Refusal('This step replaces all files, so it runs only in a call with "workspace: scratch".')
    git(place.top, "reset", "--hard", "--quiet", _commit(place, commit), env={"GIT_LFS_SKIP_SMUDGE": "1"})
    git(place.top, "clean", "-fdq")
    return f"The copy is at {commit[:10]}."


def number_findings(reviews: list[list[Finding]]) -> dict[str, Any]:
    found = [one for review in reviews for one in review]
    return {"count": len(found), "text": "\n".join(f"{number}. {_line(one)}" for number, one in enumerate(found, 1))}


def settle_findings(place: Place, ruling: Ruling, count: int, commits: list[str], fail_on: str) -> dict[str, Any]:
    """No finding may go missing, and each that stays has to lead to a line of the branch, or of what it deletes."""
    named = Counter(number for one in ruling.confirmed for number in one.numbers)
    named += Counter(number for one in ruling.rejected for number in one.numbers)
    problems = [fault for one in ruling.confirmed if (fault := _misplaced(place, one, commits))]
    if lacking := [str(number) for number in range(1, count + 1) if named[number] != 1]:
        problems.append(f"Each finding has to be confirmed or rejected exactly once. These are not: {listed(lacking)}.")
    if problems:
        raise Refusal("\n".join(problems))
    kept = sorted(ruling.confirmed, key=lambda one: (_SEVERITIES.index(one.severity), one.file, one.line))
    return {
        "failing": sum(_SEVERITIES.index(one.severity) <= _SEVERITIES.index(fail_on) for one in kept),
        "report": "\n".join(f"- {_line(one)}" for one in kept) or "No findings.",
        "findings": [one.model_dump(exclude={"numbers"}) for one in kept],
    }


def _commit(place: Place, name: str) -> str:
    if name.startswith("-") or (commit := commit_of(place.trees.main, name.strip())) is None:
        raise Refusal(f"There is no branch or commit {quoted(name)}.")
    return commit


def _line(finding: Finding) -> str:
    return f"{one_line(finding.file, 500)}:{finding.line} ({finding.severity}): {one_line(finding.problem, 4000)}"


def _misplaced(place: Place, finding: Finding, commits: list[str]) -> str | None:
    finding.file = finding.file.removeprefix("./")
    for commit in commits:
        found = place.trees.main.git("cat-file", "blob", f"{commit}:{finding.file}".replace("\0", ""), codes=(0, 128))
        if found.returncode == 0:
            last = max(1, len(found.stdout.splitlines()))
            return None if 1 <= finding.line <= last else f"{finding.file} has no line {finding.line}. It has {last}."
    return f"There is no file {quoted(finding.file)}. Give its path from the top of the repository, as the diff does."
