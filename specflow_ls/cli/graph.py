"""`specflow graph`."""

import sys
from argparse import Namespace

from specflow_ls.cli import exits
from specflow_ls.cli.notes import complain
from specflow_ls.cli.workspace import named_workflow, shown, workspace_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import find_run, list_runs, open_run
from specflow_ls.web.diagrams import draw_run, draw_workflow
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_files import analyse_file


def graph(arguments: Namespace) -> int:
    path = named_workflow(arguments.flow)
    workspace = workspace_of(path)
    if arguments.run:
        own = [run for run in list_runs(workspace) if run.path == path] if arguments.run == "last" else []
        if arguments.run == "last" and not own:
            raise Refusal(f"{shown(path)} has no runs.")
        content = draw_run(own[0] if own else open_run(find_run(workspace, arguments.run)), path, arguments.format)
    else:
        try:
            content = draw_workflow(analyse_file(path, workspace.root, read_agents(workspace)), arguments.format)
        except Refusal as refusal:
            complain(f"{shown(path)} cannot be drawn. {refusal}")
            return exits.FAILED
    sys.stdout.buffer.write(content.encode() + b"\n")  # all three formats are UTF-8, whatever the terminal is
    sys.stdout.flush()
    return exits.SUCCESS
