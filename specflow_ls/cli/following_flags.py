"""The flags of every command that follows a run."""

import argparse
from collections.abc import Mapping

_FOLLOWING = ("run", "apply", "compose", "play", "continue", "answer", "wait")


def add_following_flags(commands: Mapping[str, argparse.ArgumentParser]) -> None:
    for command in (commands[name] for name in _FOLLOWING):
        output = command.add_mutually_exclusive_group()
        output.add_argument("--json", action="store_true", help="print the final status; progress goes to stderr")
        output.add_argument(
            "--print", action="store_true", help="print only a successful run's result; progress goes to stderr"
        )
        command.add_argument(
            "--output",
            dest="output_files",
            action="append",
            default=[],
            type=_name_and_file,
            metavar="NAME=FILE",
            help="write one of the run's outputs to a file; repeatable",
        )
        command.add_argument(
            "--ci",
            action="store_true",
            help="for a job: ask nothing, exit 3 if a person is needed, and leave nothing running",
        )


def _name_and_file(text: str) -> tuple[str, str]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise argparse.ArgumentTypeError("it takes NAME=FILE, such as result=answer.md")
    return name, file
