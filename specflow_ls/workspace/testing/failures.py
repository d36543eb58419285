"""Tells the failures that the base commit already had from new ones."""

import re
from collections import Counter
from dataclasses import dataclass

from specflow_ls.text import listed, tail

_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_DURATION = re.compile(r"\(?\b[0-9]+(?:\.[0-9]+)? ?(?:ms|s|secs?|seconds?)\b\)?|(?<=duration_ms):? [0-9.]+")
_NAMED_FAILURE = re.compile(
    "|".join(
        [
            r"^(?:FAILED|ERROR) ([^\s(].*?)(?: - .*)?$",  # pytest
            r"^(?:FAIL|ERROR): (.+)$",  # unittest, Automake
            r"^\s*--- FAIL: (\S+)",  # Go
            r"^test (.+) \.\.\. FAILED$",  # Cargo
            r"^\s*not ok [0-9]*(?: -)? ?(.*)$",  # TAP, Node
            r"^\s*[✖✕●] (?!failing tests:|Console$)(.+)$",  # Node, Jest
            r"^\s*FAIL\s+(\S.*)$",  # Vitest, Jest, Go
            r"^\s+[0-9]+\) (.+)$",  # Mocha, RSpec
            r"^\[ERROR\]   (\S+?)(?::[0-9]+)? ",  # Maven
            r"^(\S.* > .+) FAILED$",  # Gradle
        ]
    ),
    re.MULTILINE,
)
_GAVE_UP = re.compile(
    r"Interrupted: [0-9]+ errors? during collection|stopping after [0-9]+ failures|\[(build|setup) failed\]"
    r"|(?m:^panic: |^Bail out!|^\[INFO\] .* SKIPPED$)|errors prevented further checking"
)
# The runner goes on after these, but the tests behind them have not run.
_NOT_REACHED = re.compile(
    "|".join(
        [
            r"unittest\.loader\._FailedTest|^ERROR: setUp(Class|Module) |, in (asyncS|s)etUp$",  # unittest
            r"^_+ ERROR (collecting|at setup of) |^ERROR \S+\.py\b",  # pytest
            r"^(E +)?(ModuleNotFound|Import)Error: ",  # Python
            r"Error: Cannot find module |MODULE_NOT_FOUND|failureType: 'hookFailed'",  # Node
            r"^\s*(not ok [0-9]+ -|✖) \S+\.[cm]?[jt]sx?$",  # Node, of a whole file
            r'● Test suite failed to run|Failed Suites [0-9]|"before (all|each)" hook',  # Jest, Vitest, Mocha
            r"occurred outside of examples|\binitializationError\b",  # RSpec, JUnit
        ]
    ),
    re.MULTILINE,
)
_NOT_BUILT = re.compile(r"\[(build|setup) failed\]|(?m:^error: could not compile |^\[ERROR\] COMPILATION ERROR)")
# Summaries that count the tests that passed, or leave that out if none did.
_SUMMARY = re.compile(
    r"(?m)^[= ]*[0-9]+ (?:failed|passed|errors?|skipped|deselected|xfailed)\b.*\bin\b.*"
    r"|^\s*Tests:? +[0-9]+ (?:failed|passed|skipped).*"
    r"|^(?:#|\u2139) pass +[0-9]+|^\s*[0-9]+ passing|^test result: .*"
)
_PASSED = re.compile(r"\b([0-9]+) pass(?:ed|ing)|pass +([0-9]+)")
# Those that count all tests, and then each kind that did not pass.
_TOTALS = re.compile(
    r"(?m)^[0-9]+ (?:examples?|tests? completed), [0-9]+ fail.*|(?<=^\[ERROR\] )Tests run: .*Skipped: [0-9]+$"
)
# Of a compiler or a linter. Its line number moves with every edit above it.
_DIAGNOSTIC = re.compile(r"^(\S+?)[:(][0-9]+(?:[:,][0-9]+)?\)?:? +(?:- )?(error\b.*|[A-Z]+[0-9]{3,} .*)$", re.MULTILINE)


@dataclass(frozen=True)
class Result:
    """Of one command."""

    passed: bool
    ending: str  # its exit code or timeout, in words
    output: str
    ran_to_its_end: bool = True  # visibly so, if it failed

    @property
    def is_blind(self) -> bool:
        """It fails before it gets through its tests, so it would fail just so whatever the code did to the rest."""
        if self.passed:
            return False
        if not self.ran_to_its_end or not failures_in(self.output) or gave_up(self.output):
            return True
        # If none passed, the cause is more likely in the surroundings than in each test.
        return did_not_load(self.output) or passed_count(self.output) == 0


@dataclass(frozen=True)
class Verdict:
    line: str
    state: str  # passed, old, blind or new
    summary: str
    output: str

    def __str__(self) -> str:
        return f"{self.line}: {self.summary}"

    @property
    def in_full(self) -> str:
        return f"{self}\n{tail(self.output, 15 if self.state == 'passed' else 150)}".rstrip()


def failures_in(output: str) -> Counter[str]:
    text = plain(output)
    named = (found[found.lastindex or 0].strip() for found in _NAMED_FAILURE.finditer(text))
    return Counter([*named, *(f"{found[1]}: {found[2]}" for found in _DIAGNOSTIC.finditer(text))])


def gave_up(output: str) -> bool:
    return bool(_GAVE_UP.search(output))


def did_not_load(output: str) -> bool:
    """Whether some tests could not even begin, as after a wrong import or an error of the compiler."""
    return bool(_NOT_REACHED.search(text := plain(output)) or _NOT_BUILT.search(text))


def passed_count(output: str) -> int | None:
    """How many tests passed, if the output has a summary that tells."""
    text = plain(output)
    counts = [sum(int(one or other) for one, other in _PASSED.findall(summary)) for summary in _SUMMARY.findall(text)]
    for summary in _TOTALS.findall(text):
        total, *others = map(int, re.findall(r"[0-9]+", summary))
        counts.append(total - sum(others))
    if ran := re.findall(r"(?m)^Ran ([0-9]+) tests? in", text):  # unittest's count of failures includes subtests
        failed = set(re.findall(r"(?m)^(?:FAIL|ERROR): (\S+ \(\S+\))", text))
        endings = " ".join(re.findall(r"(?m)^(?:OK|FAILED) \(.*", text))
        skipped = re.findall(r"(?:skipped|expected failures)=([0-9]+)", endings)
        counts.append(max(0, sum(map(int, ran)) - len(failed) - sum(map(int, skipped))))
    return sum(counts) if counts else None


def judge_command(line: str, now: Result, base: Result | None) -> Verdict:
    """A failure that cannot be shown to be old is new."""

    def verdict(state: str, summary: str) -> Verdict:
        return Verdict(line, state, summary, uncoloured(now.output))

    if now.passed:
        return verdict("passed", "passed.")
    if base is None or base.passed:
        return verdict(
            "new", f"{now.ending}. " + ("It passed on the base commit." if base else "There is no baseline.")
        )
    failed, before = failures_in(now.output), failures_in(base.output)
    if new := failed - before:
        old = f" The base commit already had: {listed(failed & before)}." if failed & before else ""
        return verdict("new", f"new failures: {listed(new)}.{old}")
    if now.ending == base.ending and not now.is_blind:
        return verdict("old", f"only failures that the base commit already had: {listed(failed)}.")
    if now.ending == base.ending and ((failed and base.is_blind) or plain(now.output) == plain(base.output)):
        return verdict(
            "blind",
            f"not verified. It fails just as on the base commit ({now.ending}), and may not reach all its tests.",
        )
    return verdict("new", f"{now.ending}. It failed on the base commit too, but in another way.")


def uncoloured(output: str) -> str:
    return _ESCAPES.sub("", output)


def plain(output: str) -> str:
    """Without what differs from run to run."""
    return "\n".join(line.rstrip() for line in _DURATION.sub("", uncoloured(output)).splitlines())
