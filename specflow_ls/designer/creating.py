"""Makes a project. No program but git is started."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from specflow_ls.designer.projects import DesignProject, DevCommand, conversations_of, design_folder, free_folder
from specflow_ls.designer.versions import History
from specflow_ls.workflow.model import free_name
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import make_local_folder


def create_project(workspace: Workspace, name: str, *, react: bool) -> DesignProject:
    folder = free_folder(design_folder(workspace, "projects"), name, "design project")
    project = DesignProject(workspace, name)
    _put_aside(workspace, conversations_of(project))
    make_local_folder(workspace, folder.parent)
    folder.mkdir()
    if react:
        shutil.copytree(
            Path(__file__).with_name("react_starter"), folder, dirs_exist_ok=True, copy_function=shutil.copyfile
        )
    config = {"kind": "react", "devCommand": DevCommand().model_dump()} if react else {"kind": "html"}
    (path := project.own_file("project.json")).parent.mkdir()
    path.write_text(json.dumps(config, indent=2) + "\n", "utf-8")
    with suppress(GitError):  # without it, an agent takes the repository around the project for its own
        History(project).begin()
    return project


def _put_aside(workspace: Workspace, conversations: Path) -> None:
    """They are those of a deleted project with the same name."""
    if conversations.is_dir():
        deleted = make_local_folder(workspace, conversations.with_name(".deleted"))
        conversations.rename(deleted / free_name(conversations.name, {path.name for path in deleted.iterdir()}))
