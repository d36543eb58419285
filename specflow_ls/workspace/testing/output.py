"""Reads what the usual test runners print: how many tests ran, and what they say about one."""

import re
from collections.abc import Sequence

from specflow_ls.text import tail

_ESCAPES = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_DURATION = re.compile(r"\(?\b[0-9]+(?:\.[0-9]+)? ?(?:ms|s|secs?|seconds?)\b\)?|(?<=duration_ms):? [0-9.]+")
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
_FAILED = re.compile(r"\b([0-9]+) (?:failed|errors?)\b")
_TOTALS_FAILED = re.compile(r"[0-9]+(?= fail)|(?<=Failures: )[0-9]+|(?<=Errors: )[0-9]+")
_FAILED_APART = re.compile(r"(?m)^(?:#|\u2139) (?:fail|cancelled) +([0-9]+)|^\s*([0-9]+) failing")  # Node, Mocha
_UNITTEST_RAN = re.compile(r"(?m)^Ran ([0-9]+) tests? in")
# Where the account of one test begins, or a part of the output that belongs to none.
_SECTION = re.compile(
    r"(?m)^(?=_+ .*[^_ \n].* _+$|={3,}|(?:FAIL|ERROR): |---- .* stdout ----$"
    r"|[ \t]*(?:(?:not )?ok |[●✖✔] |--- FAIL|FAIL |[0-9]+\) ))"
)
_MOST, _MOST_LINES = 40, 400  # of an excerpt


def uncoloured(output: str) -> str:
    return _ESCAPES.sub("", output)


def plain(output: str) -> str:
    """Without what differs from run to run."""
    return "\n".join(line.rstrip() for line in _DURATION.sub("", uncoloured(output)).splitlines())


def passed_count(output: str) -> int | None:
    """How many tests passed, if the output has a summary that tells."""
    text = plain(output)
    counts = [sum(int(one or other) for one, other in _PASSED.findall(summary)) for summary in _SUMMARY.findall(text)]
    for summary in _TOTALS.findall(text):
        total, *others = map(int, re.findall(r"[0-9]+", summary))
        counts.append(total - sum(others))
    if ran := _UNITTEST_RAN.findall(text):
        failed = _unittest_failures(text)
        endings = " ".join(re.findall(r"(?m)^(?:OK|FAILED) \(.*", text))
        skipped = re.findall(r"(?:skipped|expected failures)=([0-9]+)", endings)
        counts.append(sum(map(int, ran)) - len(failed) - sum(map(int, skipped)))
    # pytest counts a test whose clean-up fails as passed too.
    return max(0, sum(counts) - len(re.findall(r"(?m)^_+ ERROR at teardown of ", text))) if counts else None


def ran_count(output: str) -> int | None:
    """How many tests passed or failed. One that is skipped or left out does not count."""
    if (passed := passed_count(output)) is None:
        return None
    text = plain(output)
    failed = [int(number) for summary in _SUMMARY.findall(text) for number in _FAILED.findall(summary)]
    failed += [int(one or other) for one, other in _FAILED_APART.findall(text)]
    failed += [int(number) for one in _TOTALS.findall(text) for number in _TOTALS_FAILED.findall(one)]
    failed.append(len(_unittest_failures(text)) if _UNITTEST_RAN.search(text) else 0)
    return passed + sum(failed) - len(re.findall(r"(?m)^SUBFAILED", text))  # pytest also counts the cases of a test


def excerpt(output: str, names: Sequence[str]) -> str:
    """What it says about these failures, or else its end."""
    # pytest heads the account of "a.py::Case::test" with "Case.test".
    keys = [
        re.compile(rf"{re.escape(name.partition('::')[2].replace('::', '.') or name)}(?!\w)") for name in names[:_MOST]
    ]
    sections = (section.rstrip().split("\n") for section in _SECTION.split(output)[1:])
    found = [lines for lines in sections if lines[1:] and any(key.search(lines[0]) for key in keys)][:_MOST]
    half = _MOST_LINES // max(3, len(found)) // 2
    shortened = (lines if len(lines) <= 2 * half else [*lines[:half], "[…]", *lines[-half:]] for lines in found)
    return "\n".join(line[:400] for lines in shortened for line in lines) or tail(output, 150)


def _unittest_failures(text: str) -> set[str]:
    """Its own count of failures includes subtests."""
    return set(re.findall(r"(?m)^(?:FAIL|ERROR): (\S+ \(\S+\))", text))
