"""Sets up a workspace. Whatever is already there is kept, and no program is started."""

import json
import shutil
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT
from specflow_ls.workspace.agent_files import add_agents, read_agents
from specflow_ls.workspace.known_agents import CONFIGURED_BY_INIT
from specflow_ls.workspace.layout import Workspace, is_workflow


@dataclass(frozen=True)
class Created:
    starter: Path | None  # None if there were workflows already
    added_agents: list[str]
    agents: list[str]


def create_workspace(workspace: Workspace) -> Created:
    known = read_agents(workspace)
    if known.problem:
        raise Refusal(known.problem)
    workspace.complete_gitignore()
    found = {
        program.id: {"type": "custom", "command": program.command, "args": program.args}
        for program in CONFIGURED_BY_INIT
        if program.id not in known.entries and program.id not in known.broken and shutil.which(program.command)
    }
    shared_file = workspace.agent_files[0]
    if found or not shared_file.exists():
        add_agents(shared_file, dict(found))
    agents = [*known.entries, *found]
    if any(is_workflow(path) for folder in workspace.workflow_folders for path in folder.glob("*")):
        return Created(None, list(found), agents)
    starter = workspace.workflow_folders[0] / "review-loop.yaml"
    starter.parent.mkdir(parents=True, exist_ok=True)
    agent = agents[0] if agents else REHEARSAL_AGENT
    text = (files("specflow_ls.workspace") / "starter.yaml").read_text("utf-8")
    starter.write_text(text.replace("AGENT", agent if agent.replace("-", "").isalnum() else json.dumps(agent)), "utf-8")
    return Created(starter, list(found), agents)
