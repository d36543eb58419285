"""What a list of workflows says about each."""

from pathlib import Path
from typing import Any

from specflow_ls.checks.context import KnownAgents
from specflow_ls.text import one_line
from specflow_ls.workflow.variables import variable_type
from specflow_ls.workspace.bundled import BUNDLED
from specflow_ls.workspace.layout import Workspace, workflow_id
from specflow_ls.workspace.workflow_files import analyse_file


def describe_workflow(workspace: Workspace, path: Path, agents: KnownAgents) -> dict[str, Any]:
    """The public shape of `list --json`. It has no default values, which may be secrets."""
    analysis = analyse_file(path, workspace.root, agents)
    workflow = analysis.graph.workflow if analysis.graph else None
    return {
        "id": workflow_id(path),
        "path": workspace.relative(path),
        "local": path.parent == workspace.workflow_folders[1],
        "bundled": path.parent == BUNDLED,
        "name": one_line(workflow.name) if workflow else "",
        "description": one_line(workflow.description, 1000) if workflow else "",
        "errors": len(analysis.errors),
        "variables": {
            name: {
                "description": one_line(one.description or one.title),
                "needsValue": one.required and not one.default_value.strip(),
                "type": str(variable_type(one)),
                "schema": one.schema_,
            }
            for name, one in (workflow.variables if workflow else {}).items()
        },
        "outputs": [*workflow.outputs] if workflow else [],
    }
