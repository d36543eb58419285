"""Starts a run for a person, who first sees any program that is new to them, and any run that has not ended."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from anyio.to_thread import run_sync

from specflow_ls.checks.analysis import Analysis
from specflow_ls.lsp.dialogs import confirm_whole
from specflow_ls.lsp.server import Server
from specflow_ls.runs.confirmation import program_lines
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.unfinished import tell_unfinished, unfinished_runs
from specflow_ls.service import confirmed, control
from specflow_ls.service.start import AnotherRun, Plan, check_values, start_run
from specflow_ls.text import listed, one_line
from specflow_ls.workspace.layout import Workspace, workflow_id

PlanAgain = Callable[[], Awaitable[Plan]]


class _Question(NamedTuple):
    programs: list[str]  # the whole list, or none if there is no need to show it
    digests: list[str]  # of its entries
    others: list[Run]

    def covers(self, now: "_Question") -> bool:
        return now.programs in ([], self.programs) and {run.id for run in now.others} <= {run.id for run in self.others}


class Agreed(NamedTuple):
    plan: Plan
    beside: list[str]  # the unfinished runs that the person knows of


async def start_confirmed(
    server: Server, plan: Plan, values: dict[str, str], plan_again: PlanAgain | None = None
) -> RunFolder | None:
    """None if the person cancels."""
    while agreed := await agree_to_start(server, plan, values, plan_again):
        with suppress(AnotherRun):  # it has begun just now, and the next round asks about it
            return await run_sync(partial(start_run, agreed.plan, values, beside=agreed.beside))
    return None


async def agree_to_start(
    server: Server, plan: Plan, values: dict[str, str], plan_again: PlanAgain | None = None
) -> Agreed | None:
    """None if the person cancels. `plan_again` reads the workflow anew, since it may change while they decide."""
    if plan.options.rehearse:
        return Agreed(plan, [])
    agreed, to_stop = _Question([], [], []), list[Run]()
    while True:
        await run_sync(check_values, plan, plan.named(values))  # so that no run is stopped for one that is refused
        if agreed.covers(question := await run_sync(_question, server, plan, values)):
            break
        if (stopping := await _ask(server, plan, question)) is None:
            return None
        agreed, to_stop, plan = question, stopping, await plan_again() if plan_again else plan
    if question.programs:
        await run_sync(confirmed.remember, plan.workspace, question.digests)
    for run in to_stop:
        await run_sync(control.stop, await run_sync(open_run, run.folder))
    return Agreed(plan, [run.id for run in agreed.others])


async def confirm_gained(server: Server, run: Run, present: Analysis, *, runs_commands: bool = True) -> bool:
    """Before a run or an attempt takes the file's text, which may have other programs by now. False on a cancel."""
    if server.confirms == "never" or present.graph is None or present.own_errors:
        return True  # whoever takes it names its errors
    await run_sync(claim, run.folder)
    new = await run_sync(confirmed.new_to_run, run, present.graph.workflow)
    if not (new := {key: one for key, one in new.items() if runs_commands or not one[0].startswith("Command ")}):
        return True
    message = f"{run.path.name} now has programs that run {run.id[:6]} did not have. They start with your rights."
    lines = [line for entry in new.values() for line in entry]
    if is_agreed := await confirm_whole(server, message, lines, ["Go on"], _list_file(run.folder.workspace, run.path)):
        await run_sync(confirmed.remember, run.folder.workspace, new)
    return bool(is_agreed)


def _question(server: Server, plan: Plan, values: dict[str, str]) -> _Question:
    others, programs = unfinished_runs(plan.workspace, plan.path), confirmed.Programs.of_plan(plan, values)
    if server.confirms == "never" or not ((new := programs.unconfirmed()) or server.confirms == "always"):
        return _Question([], [], others)
    options, entries = plan.options, programs.entries()
    lines = program_lines(plan.workspace, programs.workflow, values, options.supervisor, options.agents, options.models)
    marked = {entry[0] for entry in new.values()} if len(new) < len(entries) else set()
    return _Question([f"{line} (new)" if line in marked else line for line in lines], [*entries], others)


async def _ask(server: Server, plan: Plan, question: _Question) -> list[Run] | None:
    """Gives the runs to stop first, or None if the person cancels."""
    name, others = one_line(plan.graph.workflow.name or workflow_id(plan.path), 80), question.others
    lines = tell_unfinished(others)
    if programs := question.programs:
        lines += [*[""] * bool(others), *programs]
        lines += ["", "You are asked again when a program is new or has changed."] * (server.confirms == "new")
    if not others:
        message, choices = f"Run {name}? It may start these programs, with your rights.", ["Run"]
    else:
        message = f"Start another run of {name}?" + " It may start these programs, with your rights." * bool(programs)
        choices = ["Run another", f"Stop {listed([run.id[:6] for run in others])} and run"]
    choice = await confirm_whole(server, message, lines, choices, _list_file(plan.workspace, plan.path))
    return None if choice is None else [] if choice == choices[0] else others


def _list_file(workspace: Workspace, workflow: Path) -> Path:
    return confirmed.folder_for(workspace) / f"{workflow_id(workflow)}.programs.txt"
