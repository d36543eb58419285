"""`specflow apply`, and the steps that its workflows call."""

import os
import shlex
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path

from pydantic import ValidationError

from specflow_ls.agents.program import find_program
from specflow_ls.cli import exits, questions
from specflow_ls.cli.follow import follow
from specflow_ls.cli.here import current_workspace, shown
from specflow_ls.cli.run import follow_or_detach
from specflow_ls.recipes import verifying
from specflow_ls.recipes.openspec import grouping, planning, steps
from specflow_ls.recipes.openspec.personas import catalog_at
from specflow_ls.recipes.openspec.plan import ApplyPlan
from specflow_ls.recipes.openspec.tool import Change, OpenSpec
from specflow_ls.recipes.openspec.workflow import Cast, workflow_for
from specflow_ls.recipes.writing import store_workflow
from specflow_ls.refusal import Refusal
from specflow_ls.runs.folder import RunFolder
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.start import Plan, plan_run, start_run
from specflow_ls.wording import inert, listed
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.workflow_files import analyse_file


def apply(arguments: Namespace) -> int:
    workspace = current_workspace()
    tool = OpenSpec.find(workspace.root, arguments.store)
    change = tool.ready_change(arguments.change or _choose("change", tool.active_changes(), "Name one."))
    planning.check_not_under_way(workspace, change.name)
    agents = read_agents(workspace)
    agent = arguments.agent or _choose(
        "agent", list(agents.entries), 'Name one with --agent. "specflow init" finds them.'
    )
    for name in {agent, arguments.reviewer or agent} - {REHEARSAL_AGENT}:
        find_program(name, agents, workspace.root)
    catalog, commands = catalog_at(arguments.personas), _verifying_commands(workspace, arguments)
    proposal = (
        _ask_for_groups(workspace, change, agent, arguments) if arguments.plan_with_agent and change.open else None
    )
    has_git = find_repository(workspace.root) is not None
    groups = grouping.group_tasks(change, workspace.root, proposal, parallel=has_git)
    plan = planning.make_plan(tool, change, groups, commands, catalog, has_git=has_git)
    cast = Cast(agent, arguments.reviewer or agent, arguments.setup or "")
    path = store_workflow(workspace, f"apply-{change.name}", workflow_for(plan, change, cast, workspace))
    # With --detach, stdout has the run's id alone.
    print(
        inert("\n".join([*planning.plan_lines(plan, catalog), f"Workflow: {shown(path)}"])),
        file=sys.stderr if arguments.detach else sys.stdout,
    )
    if not tool.is_valid(change.name):
        print(
            inert(f"Warning: the gate will pause until this passes: {shlex.join(tool.validation(change.name))}"),
            file=sys.stderr,
        )
    if arguments.plan_only:
        return exits.SUCCESS
    runnable = _runnable(workspace, path)
    if sys.stdin.isatty() and not (arguments.yes or questions.confirm("Start?")):
        raise Refusal("The run was not started.")
    return follow_or_detach(lambda: start_run(runnable, {}, arguments.permissions, arguments.jobs), arguments)


def _runnable(workspace: Workspace, path: Path) -> Plan:
    agents = read_agents(workspace)
    return plan_run(workspace, path, analyse_file(path, workspace.root, agents), agents, rehearse=False)


def _choose(what: str, names: list[str], advice: str) -> str:
    if len(names) == 1:
        return names[0]
    if names and sys.stdin.isatty():
        print(f"Which {what}?", file=sys.stderr)
        if chosen := questions.choose(dict.fromkeys(names, "")):
            return chosen
    raise Refusal(
        f"There are several {what}s: {listed(names)}. {advice}" if names else f"There is no {what} here. {advice}"
    )


def _verifying_commands(workspace: Workspace, arguments: Namespace) -> list[str]:
    found = [] if arguments.no_detect else verifying.find_commands(workspace.root)
    commands = [*found, *arguments.verify]
    if not commands and sys.stdin.isatty():
        commands = [questions.ask_line("No build or test command was found. Type one, or Enter for none: ") or ""]
    return list(dict.fromkeys(command.strip() for command in commands if command.strip()))


def _ask_for_groups(workspace: Workspace, change: Change, agent: str, arguments: Namespace) -> list[grouping.Proposed]:
    path = store_workflow(workspace, f"plan-{change.name}", planning.planner_workflow(change, agent, workspace))
    runnable, begun = _runnable(workspace, path), list[RunFolder]()

    def begin() -> Run:
        begun.append(start_run(runnable, {}, arguments.permissions))
        return Run(begun[0])

    with redirect_stdout(sys.stderr if arguments.detach else sys.stdout):
        if follow(begin) != exits.SUCCESS or runnable.rehearsal:
            raise Refusal("The agent gave no plan. Without --plan-with-agent, the tasks are grouped by rule.")
    return planning.read_proposal(open_run(begun[0]))


def apply_step(arguments: Namespace) -> int:
    root, run_id = os.environ.get("SPECFLOW_WORKSPACE"), os.environ.get("SPECFLOW_RUN_ID")
    if not root or not run_id:
        raise Refusal('This is for the command nodes of a workflow that "specflow apply" wrote.')
    try:
        plan = ApplyPlan.model_validate_json(sys.stdin.buffer.read())
    except ValidationError as invalid:
        raise Refusal(f"The plan on stdin is not valid: {invalid.errors()[0]['msg']}.") from None
    passed, lines = steps.carry_out(
        arguments.step, plan, open_run(RunFolder(Workspace(Path(root)), run_id)), arguments.group
    )
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="replace"))
    return exits.SUCCESS if passed else exits.FAILED
