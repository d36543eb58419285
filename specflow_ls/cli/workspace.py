"""The workspace of the current folder, and paths as seen from it."""

from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.workspace.layout import Workspace, find_workspace, home_workspace, workflow_id


def current_workspace() -> Workspace:
    return find_workspace(Path.cwd(), Path.cwd())


def workspace_of(file: Path) -> Workspace:
    """The home folder's workflows and the bundled ones serve whichever workspace the person is in."""
    from specflow_ls.workspace.bundled import BUNDLED

    if file.is_relative_to(BUNDLED) or file.parent in home_workspace().workflow_folders:
        return current_workspace()
    return find_workspace(file.parent, current_workspace().root)


def runnable_workflows(workspace: Workspace) -> list[Path]:
    """Its own, and then those of the home folder and the package that have other ids."""
    from specflow_ls.workspace.called_files import workflows_from_elsewhere

    own = workspace.workflows()
    ids = {*map(workflow_id, own)}
    return [*own, *(path for path in workflows_from_elsewhere(workspace) if workflow_id(path) not in ids)]


def named_workflow(flow: str) -> Path:
    """By its path or its id."""
    workspace = current_workspace()
    try:
        return workspace.find_workflow(flow)
    except Refusal:
        found = [path for path in runnable_workflows(workspace) if workflow_id(path) == flow]
        if len(found) != 1:
            raise
        return found[0]


def shown(path: Path) -> str:
    return Workspace(Path.cwd()).relative(path)
