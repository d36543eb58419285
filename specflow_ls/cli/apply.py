"""`specflow apply`, and the steps that its workflows call."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable

from pydantic import ValidationError

from specflow_ls.agents.program import find_program
from specflow_ls.cli import exits, questions
from specflow_ls.cli.follow import follow
from specflow_ls.cli.following import exit_code, follows_a_run
from specflow_ls.cli.notes import note
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.recipe import choose_agent, choose_one, only_planned, print_result, this_run, verifying_commands
from specflow_ls.cli.run import confirm_and_follow, show_programs
from specflow_ls.cli.workspace import current_workspace, shown
from specflow_ls.recipes.openspec import grouping, planning, steps
from specflow_ls.recipes.openspec.cases import cases_for
from specflow_ls.recipes.openspec.personas import catalog_at
from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.tasks_file import TaskFiles, task_files
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.recipes.openspec.workflow import Cast, workflow_for
from specflow_ls.recipes.rebuilding import after_rebuilding
from specflow_ls.recipes.setup import find_setup, setup_lines
from specflow_ls.recipes.writing import store_workflow
from specflow_ls.refusal import Refusal
from specflow_ls.runs.choices import ALL
from specflow_ls.runs.observe import Run
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import fetch_agents, plan_run, start_run
from specflow_ls.text import inert, quoted
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.testing.detection import find_commands

_PLANNER = "planner"  # the only session of the run that groups the tasks


@follows_a_run
def apply(arguments: Namespace) -> Run | int:
    workspace = current_workspace()
    check_output_files(arguments.output_files, (), workspace.root)
    tool = OpenSpec.find(workspace.root, arguments.store)
    if tool.is_the_repositorys:
        _confirm_early(f"Planning runs this repository's {tool.program}.", arguments)
    change = tool.ready_change(arguments.change or choose_one("change", tool.active_changes(), "Name one."))
    planning.check_not_under_way(workspace, change.name)
    files = task_files(change)
    agents = read_agents(workspace)
    agent = choose_agent(workspace, arguments)
    for name in () if arguments.rehearse else {agent, arguments.reviewer or agent}:
        find_program(name, agents, workspace.root, to_start=False)
    catalog = catalog_at(arguments.personas)
    commands = after_rebuilding(workspace.root, verifying_commands(find_commands(workspace.root), arguments))
    proposal = None
    if arguments.plan_with_agent and files.open_tasks:
        planner = _ask_for_groups(workspace, change, files, agent, arguments)
        if arguments.ci and exit_code(planner, in_job=True) == exits.WAITING:
            return planner
        if planner.status != "success" or planner.header.rehearsal:
            raise Refusal("The agent gave no plan. Without --plan-with-agent, the tasks are grouped by rule.")
        proposal = planning.read_proposal(planner)
    has_git = (repository := find_repository(workspace.root)) is not None
    groups = grouping.group_tasks(files, workspace.root, proposal, parallel=has_git)
    plan = planning.make_plan(tool, change, files, groups, commands, catalog, has_git=has_git)
    setup = find_setup(repository) if repository and arguments.setup is None else arguments.setup or ""
    cast = Cast(agent, arguments.reviewer or agent, setup)
    workflow, beside = workflow_for(plan, change, cast, workspace)
    path = store_workflow(workspace, f"apply-{change.name}", workflow, cases_for(plan), beside)
    lines = [*planning.plan_lines(plan, files, catalog), *setup_lines(setup if plan.git and groups else "")]
    print(inert("\n".join([*lines, f"Workflow: {shown(path)}"])))
    if not tool.is_valid(change.name):
        note(f"Warning: the final check will pause until this passes: {shlex.join(tool.validation(change.name))}")
    if arguments.plan_only:
        return only_planned(arguments)
    options = _options(arguments, lambda session: session != _PLANNER or not arguments.plan_with_agent)
    return confirm_and_follow(plan_run(workspace, path, options), {}, arguments, [*map(inert, lines)])


def _options(arguments: Namespace, has: Callable[[str], bool]) -> RunOptions:
    """The planner and the work are two runs, and each refuses a choice for a session that it lacks."""
    chosen = {key: vars(arguments)[key].items() for key in ("agents", "models")}
    own = {key: {session: name for session, name in items if has(session)} for key, items in chosen.items()}
    return RunOptions.among(vars(arguments), **own)


def _confirm_early(what: str, arguments: Namespace) -> None:
    """For a program that must run before there is a plan to confirm. With no terminal, asking for a run is consent."""
    if arguments.yes:
        return
    if sys.stdin.isatty():
        if not questions.confirm(inert(f"{what} Go on?")):
            raise Refusal("Nothing was started.")
    elif arguments.plan_only:
        raise Refusal(f"{what} Add --yes to allow that.")


def _ask_for_groups(workspace: Workspace, change: Change, files: TaskFiles, agent: str, arguments: Namespace) -> Run:
    workflow = planning.planner_workflow(change, files, agent, workspace)
    path = store_workflow(workspace, f"plan-{change.name}", workflow)
    runnable = plan_run(workspace, path, _options(arguments, lambda session: session in (ALL, _PLANNER)))
    if sys.stdin.isatty() and not arguments.yes:
        show_programs(runnable, {})
    _confirm_early(f"Planning starts the agent {quoted(runnable.agents[_PLANNER])} in {workspace.root}.", arguments)
    fetch_agents(runnable)
    return follow(lambda: Run(start_run(runnable, {})), job=arguments.job)


def apply_step(arguments: Namespace) -> int:
    run = this_run("apply")
    try:
        plan = ApplyPlan.model_validate_json(sys.stdin.buffer.read())
    except ValidationError as invalid:
        raise Refusal(f"The plan on stdin is not valid: {invalid.errors()[0]['msg']}.") from None
    return print_result(*steps.carry_out(arguments.step, plan, run, arguments.group))
