"""The controls."""

import sys
from argparse import Namespace
from collections.abc import Callable

from specflow_ls.cli import exits
from specflow_ls.cli.follow import follow
from specflow_ls.cli.look import named_run
from specflow_ls.cli.narration import label, outcome_lines
from specflow_ls.cli.run import follow_or_detach, split_pair
from specflow_ls.runs import control
from specflow_ls.runs.continuing import continue_run
from specflow_ls.runs.observe import Run
from specflow_ls.runs.snapshot import note_on_edits


def play(arguments: Namespace) -> int:
    run = named_run(arguments)
    control.play(run)
    return follow(run)


def answer(arguments: Namespace) -> int:
    run = named_run(arguments)
    control.answer(run, arguments.choice, arguments.to, dict(split_pair("-D", pair) for pair in arguments.values))
    return follow(run)


def continue_(arguments: Namespace) -> int:
    run = named_run(arguments)
    folder = continue_run(run, arguments.node, arguments.permissions)
    if note := note_on_edits(folder, run.path.read_text("utf-8-sig", "replace") if run.path.is_file() else None):
        print(note, file=sys.stderr)
    return follow_or_detach(folder, arguments)


def pause(arguments: Namespace) -> int:
    return _halt(arguments, control.pause)


def interrupt(arguments: Namespace) -> int:
    return _halt(arguments, control.interrupt)


def stop(arguments: Namespace) -> int:
    return _halt(arguments, control.stop)


def _halt(arguments: Namespace, action: Callable[[Run], None]) -> int:
    run = named_run(arguments)
    if run.finished:
        print(f"{label(run)} had already ended: {run.status}")
        return exits.SUCCESS
    action(run)
    run.refresh()
    print("\n".join(outcome_lines(run)))
    return exits.SUCCESS
