"""The controls."""

from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.follow import follow
from specflow_ls.cli.look import named_run
from specflow_ls.cli.narration import label
from specflow_ls.runs import control


def play(arguments: Namespace) -> int:
    run = named_run(arguments)
    control.play(run)
    return follow(run)


def answer(arguments: Namespace) -> int:
    run = named_run(arguments)
    control.answer(run, arguments.choice, arguments.to)
    return follow(run)


def stop(arguments: Namespace) -> int:
    run = named_run(arguments)
    had_ended = run.finished
    control.stop(run)
    run.refresh()
    print(f"{label(run)}{' had already ended' if had_ended else ''}: {run.status}")
    return exits.SUCCESS
