"""`specflow list`."""

import json
from argparse import Namespace
from typing import Any

from specflow_ls.cli import exits
from specflow_ls.cli.table import print_table
from specflow_ls.cli.workspace import current_workspace, runnable_workflows
from specflow_ls.text import counted, one_line
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.workflow_listing import describe_workflow


def list_workflows(arguments: Namespace) -> int:
    workspace = current_workspace()
    agents = read_agents(workspace)
    found = [describe_workflow(workspace, path, agents) for path in runnable_workflows(workspace)]
    if arguments.json:
        print(json.dumps(found, indent=2))
    elif found:
        rows = [["WORKFLOW", "NAME", "NEEDS", "DESCRIPTION", "PATH"], *map(_row, found)]
        print_table(rows if any(one["description"] for one in found) else [row[:3] + row[4:] for row in rows])
    else:
        print('There are no workflows here. "specflow init" creates one.')
    return exits.SUCCESS


def _row(workflow: dict[str, Any]) -> list[str]:
    values = [f"-D{name.removeprefix(PREFIX)}" for name, one in workflow["variables"].items() if one["needsValue"]]
    needs = f"a fix for {counted(workflow['errors'], 'error')}" if workflow["errors"] else " ".join(values)
    return [
        one_line(workflow["id"]),
        one_line(workflow["name"], 40),
        one_line(needs),
        one_line(workflow["description"], 60),
        one_line(workflow["path"]),
    ]
