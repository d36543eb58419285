"""The workflow that a person names, and the workspace in which it runs."""

from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.text import closest, quoted
from specflow_ls.workspace.bundled import BUNDLED
from specflow_ls.workspace.called_files import workflows_from_elsewhere
from specflow_ls.workspace.layout import Workspace, find_workspace, home_workspace, workflow_id


def workspace_for(file: Path, here: Workspace) -> Workspace:
    """The home folder's workflows and the bundled ones serve whichever workspace the person is in."""
    if file.is_relative_to(BUNDLED) or file.parent in home_workspace().workflow_folders:
        return here
    return find_workspace(file.parent, here.root)


def runnable_workflows(workspace: Workspace) -> list[Path]:
    """Its own, and then those of the home folder and the package that have other ids."""
    own = workspace.workflows()
    ids = {*map(workflow_id, own)}
    return [*own, *(path for path in workflows_from_elsewhere(workspace) if workflow_id(path) not in ids)]


def find_workflow(workspace: Workspace, flow: str) -> Path:
    """By its path or its id."""
    try:
        return workspace.find_workflow(flow)
    except Refusal:
        ids = [(workflow_id(path), path) for path in runnable_workflows(workspace)]
        found = [path for name, path in ids if name == flow]
        if not found and not {*flow} & {*"./"} and (meant := closest(flow, dict(ids))):
            raise Refusal(f"There is no workflow {quoted(flow)}. Did you mean {quoted(meant)}?") from None
        if len(found) != 1:
            raise
        return found[0]
