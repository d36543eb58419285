"""`--agent` and `--model`, which choose for one session or for all."""

import argparse
import re
from typing import Any

_FOR_SESSION = re.compile(r"([\w/@-]*)=(.*)", re.DOTALL)  # a model's own name may have "=" further on


class _Choice(argparse.Action):
    """Collects a map by session, as `RunOptions` has it. A value with no session goes to `const`, if that is set."""

    def __call__(self, _: argparse.ArgumentParser, parsed: argparse.Namespace, value: Any, __: Any = None) -> None:
        found = _FOR_SESSION.fullmatch(value)
        session, name = found.groups() if found else ("", value)
        if not name.strip():
            raise argparse.ArgumentError(self, f"it takes {self.metavar}, and the name is missing")
        if self.const and not found:
            setattr(parsed, self.const, name)
        else:
            setattr(parsed, self.dest, getattr(parsed, self.dest) | {session: name})


def add_choice_flags(command: argparse.ArgumentParser, *, is_recipe: bool = False) -> None:
    """A recipe writes its plain `--agent` into the workflow, beside its `--reviewer`."""
    agent = "another agent, for all sessions or for one; repeatable"
    if is_recipe:
        command.set_defaults(agent=None)
        agent = "the agent to use (default: the only one that is defined), or that of one session; repeatable"
    command.add_argument(
        "--agent",
        action=_Choice,
        dest="agents",
        const="agent" * is_recipe,
        default={},
        metavar="[SESSION=]ID",
        help=agent,
    )
    command.add_argument(
        "--model",
        action=_Choice,
        dest="models",
        default={},
        metavar="[SESSION=]NAME",
        help="the model, for all sessions or for one; repeatable",
    )
