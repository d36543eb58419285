"""`specflow compose`, and the steps that its workflow calls."""

import re
import sys
from argparse import Namespace
from pathlib import Path

from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.recipe import choose_agent, only_planned, print_result, this_run, verifying_commands
from specflow_ls.cli.workspace import current_workspace, shown
from specflow_ls.recipes.compose import planning, steps
from specflow_ls.recipes.setup import setup_lines
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.service.options import RunOptions
from specflow_ls.text import inert

_SHAPING = ("agent", "reviewer", "verify", "no_detect", "setup", "no_spec")


@follows_a_run
def compose(arguments: Namespace) -> Run | int:
    from specflow_ls.cli.run import confirm_and_follow

    workspace = current_workspace()
    planning.check_wish(workspace, goal := _goal(arguments))
    if arguments.workflow and (given := next((flag for flag in _SHAPING if getattr(arguments, flag)), None)):
        raise Refusal(f"--{given.replace('_', '-')} shapes a new workflow. With --workflow, edit that file instead.")
    wish = planning.Wish(
        goal,
        "" if arguments.workflow else choose_agent(workspace, arguments),
        verify=[] if arguments.workflow else verifying_commands(planning.detected_commands(workspace), arguments),
        **{key: getattr(arguments, key) for key in ("reviewer", "name", "setup", "no_spec", "no_worktree", "workflow")},
    )
    prepared = planning.prepare(workspace, Path.cwd(), wish, RunOptions.among(vars(arguments)))
    check_output_files(arguments.output_files, prepared.plan.graph.workflow.outputs, workspace.root)
    is_new = prepared.plan.checkout and prepared.plan.checkout.is_new
    setup = setup_lines(prepared.plan.graph.workflow.setup if is_new else "")
    lines = [f"Workflow: {shown(prepared.plan.path)}", *setup, *prepared.notes]
    print(inert("\n".join(lines)))
    return (
        only_planned(arguments)
        if arguments.plan_only
        else confirm_and_follow(prepared.plan, prepared.values, arguments)
    )


def _goal(arguments: Namespace) -> str:
    from specflow_ls.cli.run import named_text

    if (arguments.goal is None) == (arguments.goal_file is None):
        raise Refusal("Give the goal in one way: as words, as - for stdin, or with --goal-file.", "invalid-input")
    if "-" not in (arguments.goal, arguments.goal_file):
        return named_text(arguments.goal_file) if arguments.goal is None else str(arguments.goal)
    if sys.stdin.isatty():
        print("Type the goal, and then Ctrl-D on a line of its own.", file=sys.stderr)
    try:
        return re.sub("\r\n?", "\n", sys.stdin.buffer.read().decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Refusal("The goal on stdin is not UTF-8.", "invalid-input") from error


def compose_step(arguments: Namespace) -> int:
    run = this_run("compose")
    try:
        return print_result(*steps.carry_out(arguments.step, run))
    except Refusal as refusal:
        return print_result(False, [str(refusal)])
