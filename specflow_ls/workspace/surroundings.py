"""The files and folders on which the check of any workflow in a workspace depends, for those who watch them."""

from pathlib import Path

from specflow_ls.workspace.agent_files import agent_sources
from specflow_ls.workspace.layout import Workspace, home_workspace
from specflow_ls.workspace.skills import skill_sources


def surroundings(workspace: Workspace) -> list[Path]:
    callable_from = (*workspace.workflow_folders, *home_workspace().workflow_folders)
    return [*agent_sources(workspace), *skill_sources(workspace), *callable_from]
