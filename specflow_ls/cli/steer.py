"""The controls."""

import sys
from argparse import Namespace
from collections.abc import Callable

from specflow_ls.cli import exits
from specflow_ls.cli.follow import follow
from specflow_ls.cli.following import follows_a_run
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.narration import label, outcome_lines
from specflow_ls.cli.output_files import check_output_files
from specflow_ls.cli.run import follow_or_detach, split_pair
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.store.snapshot import is_edited, note_on_edits
from specflow_ls.service import control
from specflow_ls.service.continuing import continue_run
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file


@follows_a_run
def play(arguments: Namespace) -> Run:
    return _go_on(arguments, control.play)


@follows_a_run
def answer(arguments: Namespace) -> Run:
    values = dict(split_pair("-D", pair) for pair in arguments.values)
    return _go_on(arguments, lambda run: control.answer(run, arguments.choice, arguments.to, values))


def _go_on(arguments: Namespace, action: Callable[[Run], None]) -> Run:
    def begin() -> Run:
        run = named_run(arguments)
        check_output_files(arguments.output_files, run.header.outputs, run.folder.workspace.root)
        action(run)
        return run

    return follow(begin, in_chat=arguments.in_chat, job=arguments.job)


@follows_a_run
def continue_(arguments: Namespace) -> Run:
    run = named_run(arguments)
    claim(run.folder)  # before the file that its journal names is read
    workspace = run.folder.workspace
    present = analyse_file(run.path, workspace.root, read_agents(workspace))
    edited = present if arguments.with_edits else None
    outputs = edited.graph.workflow.outputs if edited and edited.graph else run.header.outputs
    check_output_files(arguments.output_files, outputs, workspace.root)

    def begin() -> RunFolder:
        folder = continue_run(
            run, arguments.node, arguments.permissions, edited, agents=arguments.agents, models=arguments.models
        )
        if arguments.with_edits and run.record.revisions:
            print(f"The workflow takes the place of the edits that were made to run {run.id}.", file=sys.stderr)
        elif present.text and is_edited(folder, present.text, present.files):
            advice = "" if run.record.revisions else " --with-edits would take the edits."
            print(f"{note_on_edits(folder)}{advice}", file=sys.stderr)
        return folder

    return follow_or_detach(begin, arguments)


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
