"""Runs a project's tests, and holds the result against an earlier one."""

import re
from collections.abc import Iterator

from specflow_ls.recipes.bundled.place import Place, failure
from specflow_ls.recipes.bundled.shapes import Comparison, TestRun, Triage
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, last_line, listed, one_line, tail
from specflow_ls.workspace.testing.failures import Result, did_not_load, failures_in, passed_count

_TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|e2e|testdata)/|(^|/)tests?([_-][^/]*)?\.\w+$"
    r"|[._-](tests?|spec)\.\w+$|[a-z0-9]Tests?\.(java|kt|cs|php|swift|scala)$"
)
# Even a new one of these can turn tests off.
_TEST_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|(jest|vitest)\.config\.\w+|\.mocharc\.\w+|\.rspec)$"
)
_IN_A_WORKTREE = "A worktree lacks the files that git ignores. If the tests need some, let their command make them."


def run_tests(place: Place, line: str, *, may_be_broken: bool) -> TestRun:
    """Refuses a result that no later one could be held against."""
    result = place.execute(line)
    if not result.passed and (not failures_in(result.output) or (result.is_blind and not may_be_broken)):
        why = "does not visibly get through its tests" if failures_in(result.output) else "names no failing test"
        advice = 'Make it work, or give another with -Dtests="…".' if place.is_main else _IN_A_WORKTREE
        raise Refusal(f"{tail(result.output)}\nThe test command fails ({result.ending}) and {why}. {advice}")
    return _described(result)


def expect_failure(place: Place, line: str, before: TestRun, since: str) -> TestRun:
    """A new test has to fail, on code that is as it was."""
    if not (changed := [one.path for one in place.changes_since(since)]):
        raise Refusal("No file has changed, so there is no new test.")
    # Rust keeps a test beside the code that it tests.
    if others := [path for path in changed if not (is_test(path) or path.endswith(".rs"))]:
        raise Refusal(f"Only tests may change until one is seen to fail. Take back the changes to: {listed(others)}")
    now = _described(result := place.execute(line))
    now.new_failures = [name for name in now.failures if name not in before.failures]
    if result.passed or not (now.new_failures or before.passed):
        raise failure("No new test fails, so the bug has not been shown.", tail(result.output, 15))
    if did_not_load(result.output):
        raise failure("The new test fails before it reaches the bug: it does not load.", result.output)
    # The new test may have cut the run short, and the fix is still held to all that ran before.
    return now.model_copy(update={"complete": before.complete, "failures": before.failures + now.new_failures})


def verify(place: Place, line: str, given: Comparison, since: str, frozen_since: str | None, *, brief: bool) -> str:
    """Gives the evidence for a reviewer, or with `brief` only its last line."""
    if not (changed := place.changes_since(since)):
        raise Refusal("No file has changed.")
    if frozen_since and (weakened := _changed_tests(place, frozen_since)):
        raise Refusal(f"The tests have to stay as they were. Take back the changes to: {listed(weakened)}")
    now = _described(result := place.execute(line))
    if problem := next(_problems(given, now, result, counts=bool(frozen_since)), None):
        raise failure(problem, "" if brief else result.output)
    old = f" These failed before, and still do: {listed(now.failures)}." * (not now.passed)
    summary = f"{counted(len(changed), 'file')} changed. {now.summary}{old}"
    return summary if brief else f"<diff>\n{place.diff_since(since)}\n</diff>\n{summary}"


def group_failures(triage: Triage, most: int) -> list[dict[str, object]]:
    """Each failure is in one group, whatever the agent has proposed."""
    left, found = dict(enumerate(triage.failures, 1)), list[dict[str, object]]()
    for group in triage.groups:
        if names := [left.pop(number) for number in group.numbers if number in left]:
            found.append({"name": listed(names), "tests": names, "cause": one_line(group.cause, 2000)})
    found.extend({"name": name, "tests": [name], "cause": ""} for name in left.values())
    return found[:most]


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path) or _TEST_SETTINGS.search(path))


def _changed_tests(place: Place, since: str) -> list[str]:
    changes = place.changes_since(since)
    return [one.path for one in changes if (one.before and is_test(one.path)) or _TEST_SETTINGS.search(one.path)]


def _problems(given: Comparison, now: TestRun, result: Result, *, counts: bool) -> Iterator[str]:
    before = given.before
    if left := [name for name in given.must_pass if name in now.failures]:
        yield f"These still fail: {listed(left)}."
    # A file that loads again may bring failures to light that nothing had reached.
    elif before.complete and (new := [name for name in now.failures if name not in before.failures]):
        yield f"These fail, and did not before: {listed(new)}."
    elif not now.passed and (not now.failures or {*before.failures} <= {*given.must_pass}):
        yield f"The test command fails ({result.ending}). {now.summary}"
    elif before.complete and not now.complete:
        yield "The test command no longer gets through its tests."
    elif now.passed and now.passing == 0:
        yield "No test has passed, so there is no evidence that it works."
    elif counts and before.passing is not None and (now.passing or 0) < before.passing + bool(given.must_pass):
        yield (
            f"{counted(now.passing or 0, 'test')} passed, against {before.passing} before. "
            "A test that is skipped, left out or expected to fail is not fixed."
        )


def _described(result: Result) -> TestRun:
    failures, passing = [] if result.passed else [*failures_in(result.output)], passed_count(result.output)
    if result.passed:
        summary = "The tests pass." if passing is None else f"The tests pass ({passing})."
    else:
        summary = f"{counted(len(failures), 'failure')}." if failures else last_line(result.output)
    return TestRun(
        passed=result.passed,
        complete=not result.is_blind,
        passing=passing,
        failures=failures,
        numbered="\n".join(f"{number}. {name}" for number, name in enumerate(failures, 1)),
        output="" if result.passed else tail(result.output, 150),
        summary=summary,
    )
