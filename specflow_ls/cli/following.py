"""What `--json`, `--print`, `--output` and `--ci` do to a command that follows a run."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from functools import wraps

from specflow_ls.cli import exits
from specflow_ls.cli.job import Job, add_to_step_summary, annotate_failed_items
from specflow_ls.cli.output_files import write_output_files
from specflow_ls.cli.streams import expendable_stdout
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.outputs import final_outputs, output_text, own_exit_code
from specflow_ls.text import inert

_CLASHES = {"detach": ("print", "ci", "output_files"), "plan_only": ("json", "print", "output_files")}


def follows_a_run(command: Callable[[Namespace], Run | int]) -> Callable[[Namespace], int]:
    """`command` gives the run that it has followed or detached, or an exit code if it came to none."""

    @wraps(command)
    def handler(arguments: Namespace) -> int:
        _check_flags(arguments)
        is_detached = getattr(arguments, "detach", False)
        with ExitStack() as whole:
            arguments.job = whole.enter_context(Job()) if arguments.ci else None
            arguments.yes = arguments.ci or getattr(arguments, "yes", False)
            with ExitStack() as progress:
                if arguments.json or arguments.print or is_detached:
                    progress.enter_context(redirect_stdout(sys.stderr))
                elif not getattr(arguments, "plan_only", False):
                    progress.enter_context(expendable_stdout())
                run = command(arguments)
            if not isinstance(run, Run):
                return run
            are_written = write_output_files(arguments.output_files, run)  # first, since a closed stdout ends us
            if arguments.ci:
                add_to_step_summary(run)
                annotate_failed_items(run)
            if arguments.json:
                print(json.dumps(run.summary(), indent=2))
            elif is_detached:
                print(run.id)
            elif arguments.print:
                _print_result(run)
            if not are_written:
                return exits.NOT_STARTED
            return exits.SUCCESS if is_detached else exit_code(run, in_job=arguments.ci)

    return handler


def exit_code(run: Run, *, in_job: bool) -> int:
    if not run.finished:
        return exits.WAITING
    if run.record.failure and run.record.failure.login_needed:
        return exits.WAITING if in_job else exits.NOT_STARTED
    return exits.SUCCESS if run.status == "success" else own_exit_code(run) or exits.FAILED


def _check_flags(arguments: Namespace) -> None:
    for flag, others in _CLASHES.items():
        for other in others:
            if getattr(arguments, flag, False) and getattr(arguments, other):
                name = other.removesuffix("_files")
                raise Refusal(f"--{name} needs a run to follow, so it does not go with --{flag.replace('_', '-')}.")


def _print_result(run: Run) -> None:
    """The only output as it is, or several as one JSON object."""
    outputs = final_outputs(run) if run.status == "success" else {}
    value = outputs if len(outputs) > 1 else next(iter(outputs.values()), None)
    if value is not None and (text := output_text(value)):
        print(inert(text) if sys.stdout.isatty() else text, end="" if text.endswith("\n") else "\n")
