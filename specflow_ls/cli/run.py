"""`specflow run`."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from specflow_ls.cli import exits, questions
from specflow_ls.cli.follow import follow
from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.narration import place
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.validate import text_lines
from specflow_ls.cli.workspace import named_workflow, workspace_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.confirmation import program_lines
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.runnable import InvalidWorkflow
from specflow_ls.runs.secrets import masked_values
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.unfinished import tell_unfinished, unfinished_runs
from specflow_ls.service.confirmed import remember_plan
from specflow_ls.service.options import RunOptions
from specflow_ls.service.start import Plan, fetch_agents, plan_run, start_run
from specflow_ls.text import inert, listed, one_line, quoted
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.reading import MB, read_text
from specflow_ls.workspace.workflow_files import analyse_file


@follows_a_run
def run(arguments: Namespace) -> Run | int:
    path = named_workflow(arguments.flow)
    workspace = workspace_of(path)
    agents = read_agents(workspace)
    analysis = analyse_file(path, workspace.root, agents)
    for line in text_lines(path, analysis, ["error", "warning"]):
        print(line, file=sys.stderr)
    try:
        plan = plan_run(workspace, path, RunOptions.among(vars(arguments)), analysis)
    except InvalidWorkflow:
        print("specflow: The workflow has errors, so it was not started.", file=sys.stderr)
        return exits.FAILED
    values = plan.named(_given(arguments))
    check_output_files(arguments.output_files, plan.graph.workflow.outputs, workspace.root)
    if missing := plan.missing(values):
        if not sys.stdin.isatty():
            flags = " ".join(f"-D{name.removeprefix(PREFIX)}=…" for name in missing)
            about = (f"\n  {name}: {one_line(one.description)}" for name, one in missing.items() if one.description)
            raise Refusal(f"The run needs a value for {listed(missing)}. Add {flags}{''.join(about)}", "invalid-input")
        values |= {name: questions.ask_variable(plan.graph.workflow, name) for name in missing}
    return confirm_and_follow(plan, values, arguments)


def confirm_and_follow(plan: Plan, values: dict[str, str], arguments: Namespace, summary: Sequence[str] = ()) -> Run:
    """`summary` has been printed already, and says best what the run is for."""
    others = [] if plan.options.rehearse else unfinished_runs(plan.workspace, plan.path)
    asks = sys.stdin.isatty() and not (arguments.yes or plan.options.rehearse)
    if asks and not _confirm(plan, values, others, summary):
        raise Refusal("The run was not started.")
    if not (asks or plan.options.rehearse):  # or the confirmation has these
        for line in tell_unfinished(others):
            print(line, file=sys.stderr)
        for name, value in masked_values(plan.graph.workflow, values).items():
            if value and name not in values:
                print(f"{name} has its default value: {one_line(value, 80)}", file=sys.stderr)
    fetch_agents(plan)  # here, where a signal can still end it
    beside = [run.id for run in others] if asks else None
    return follow_or_detach(lambda: start_run(plan, values, beside=beside), arguments)


def follow_or_detach(begin: Callable[[], RunFolder], arguments: Namespace) -> Run:
    if arguments.detach:
        run = open_run(begin()) if arguments.json else Run(begin())
        if run.folder.workspace.root != Path.cwd():
            print(place(run), file=sys.stderr)
        return run
    return follow(lambda: Run(begin()), in_chat=arguments.in_chat, job=arguments.job)


def _given(arguments: Namespace) -> dict[str, str]:
    given = dict(split_pair("-D", pair) for pair in arguments.values)
    for name, file in (split_pair("-F", pair) for pair in arguments.files):
        given[name] = named_text(file)
    return given


def named_text(file: str) -> str:
    try:
        return read_text(Path(file).expanduser(), 64 * MB, named=True)
    except OSError as error:
        raise Refusal(f"The file {quoted(file)} cannot be read: {error.strerror}.", "storage") from error
    except UnicodeDecodeError as error:
        raise Refusal(f"The file {quoted(file)} is not UTF-8. Save it as UTF-8.", "invalid-input") from error


def split_pair(flag: str, pair: str) -> tuple[str, str]:
    name, equals, value = pair.partition("=")
    if not equals:
        raise Refusal(f'{flag} takes NAME=…, but {quoted(pair)} has no "=".')
    return name, value


def _confirm(plan: Plan, values: dict[str, str], others: list[Run], summary: Sequence[str]) -> bool:
    workflow = plan.graph.workflow
    where = f"{plan.workspace.root}"
    if plan.checkout:
        where = f"{(plan.workspace.root / plan.checkout.path).resolve()}, on the branch {plan.checkout.branch}"
    lines = [inert(f"{one_line(workflow.name or plan.path.name)} will run in {where}")]
    lines += [f"  {name} = {one_line(value, 80)}" for name, value in masked_values(workflow, values).items()]
    print("\n".join(lines), file=sys.stderr)
    show_programs(plan, values, summary or lines)
    for line in tell_unfinished(others):
        print(line, file=sys.stderr)
    if is_agreed := questions.confirm("Start another?" if others else "Start?", by_default=not others):
        remember_plan(plan, values)
    return is_agreed


def show_programs(plan: Plan, values: dict[str, str], summary: Sequence[str] = ()) -> None:
    """A list that pushes the summary off the screen is followed by that again."""
    options = plan.options
    lines = program_lines(
        plan.workspace, plan.graph.workflow, values, options.supervisor, options.agents, options.models
    )
    columns, rows = shutil.get_terminal_size()
    if (height := sum(len(line) // columns + 1 for line in lines)) > rows - 2:
        lines += [*summary, f"The list of programs takes {height} lines. Scroll up to read all that will run."]
    print("\n".join(lines), file=sys.stderr)
