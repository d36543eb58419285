"""`specflow list`."""

import json
from argparse import Namespace
from typing import Any

from specflow_ls.cli import exits
from specflow_ls.cli.table import print_table
from specflow_ls.cli.workspace import current_workspace
from specflow_ls.text import counted, one_line
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.finding import runnable_workflows
from specflow_ls.workspace.workflow_listing import describe_workflow


def list_workflows(arguments: Namespace) -> int:
    workspace = current_workspace()
    agents = read_agents(workspace)
    found = [describe_workflow(workspace, path, agents) for path in runnable_workflows(workspace)]
    if arguments.json:
        print(json.dumps(found, indent=2))
    else:
        print_table([["WORKFLOW", "NAME", "NEEDS", "DESCRIPTION", "PATH"], *map(_row, found)])
        if all(one["bundled"] for one in found):
            print('This project has no workflow of its own. "specflow init" creates one.')
    return exits.SUCCESS


def _row(workflow: dict[str, Any]) -> list[str]:
    values = [f"-D{name.removeprefix(PREFIX)}" for name, one in workflow["variables"].items() if one["needsValue"]]
    needs = f"a fix for {counted(workflow['errors'], 'error')}" if workflow["errors"] else " ".join(values)
    return [
        one_line(workflow["id"]),
        one_line(workflow["name"], 40),
        one_line(needs),
        one_line(workflow["description"], 60),
        "(bundled)" if workflow["bundled"] else one_line(workflow["path"]),
    ]
