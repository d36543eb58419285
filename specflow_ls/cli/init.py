"""`specflow init`."""

from argparse import Namespace
from pathlib import Path

from specflow_ls.cli import exits
from specflow_ls.cli.here import shown
from specflow_ls.wording import listed
from specflow_ls.workspace.create import create_workspace
from specflow_ls.workspace.known_agents import CONFIGURED_BY_INIT
from specflow_ls.workspace.layout import Workspace, workflow_id


def init(_: Namespace) -> int:
    workspace = Workspace(Path.cwd())
    created = create_workspace(workspace)
    agent_file = shown(workspace.agent_files[0])
    print(
        f"Created {shown(created.starter)}" if created.starter else f"Kept the workflows in {shown(workspace.folder)}"
    )
    if created.added_agents:
        print(f"Added to {agent_file}: {listed(created.added_agents)}")
    elif not created.agents:
        print(f"No agent was found on PATH ({listed([program.command for program in CONFIGURED_BY_INIT])}).")
        print('For real runs, install one or add it with "specflow agents add", and name it in "agentServerId".')
    if created.starter:
        print(f"\nTry it without a model:  specflow run {workflow_id(created.starter)} --rehearse")
    return exits.SUCCESS
