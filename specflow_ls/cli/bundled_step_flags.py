"""The steps of `specflow bundled-step`, with their flags."""

from argparse import ArgumentParser
from typing import Any

_FLAGS: dict[str, dict[str, Any]] = {
    "run": {"dest": "line", "required": True, "help": "a line for the shell"},
    "since": {"required": True, "metavar": "NODE", "help": "the work is what changed since this node first began"},
    "same-tests-since": {"metavar": "NODE", "help": "fail if a test was changed or turned off since then"},
    "brief": {"action": "store_true", "help": "print only the verdict"},
    "may-be-broken": {"action": "store_true", "help": "accept test files that do not load"},
    "most": {"type": int, "required": True},
    "count": {"type": int, "required": True},
    "fail-on": {"choices": ["high", "medium", "low"], "required": True},
    **{name: {"required": True} for name in ("glob", "branch", "base", "head")},
}
_STEPS = {
    "run-tests": ("run the tests, and describe the result", "run", "may-be-broken"),
    "expect-failure": ("pass if only tests have changed, and a new one fails", "run", "since"),
    "verify": ("pass if there is work, and no new failure", "run", "since", "same-tests-since", "brief"),
    "group-failures": ("put each failing test into one group", "most"),
    "list-files": ("list the files of a glob", "glob", "run", "most"),
    "check-files": ("run a check for each file", "run"),
    "branch-diff": ("give a branch's commits and diff", "branch", "base"),
    "check-out": ("set a scratch copy to a commit", "head"),
    "number-findings": ("join several lists of findings",),
    "settle-findings": ("check a ruling on those findings, and sort them", "count", "head", "base", "fail-on"),
}


def add_steps(command: ArgumentParser) -> None:
    steps = command.add_subparsers(dest="step", required=True, metavar="STEP")
    for name, (summary, *flags) in _STEPS.items():
        step = steps.add_parser(name, help=summary, description=summary)
        for flag in flags:
            step.add_argument(f"--{flag}", **_FLAGS[flag])
