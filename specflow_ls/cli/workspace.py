"""The workspace of the current folder, and paths as seen from it."""

from pathlib import Path

from specflow_ls.workspace.layout import Workspace, find_workspace


def current_workspace() -> Workspace:
    return find_workspace(Path.cwd(), Path.cwd())


def workspace_of(file: Path) -> Workspace:
    from specflow_ls.workspace.finding import workspace_for

    return workspace_for(file, current_workspace())


def named_workflow(flow: str) -> Path:
    """By its path or its id."""
    from specflow_ls.workspace.finding import find_workflow

    return find_workflow(current_workspace(), flow)


def shown(path: Path) -> str:
    return Workspace(Path.cwd()).relative(path)
