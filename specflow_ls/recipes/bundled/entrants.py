"""The agents that are to try a task."""

from specflow_ls.agents.program import find_program
from specflow_ls.text import counted
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace


def check_entrants(workspace: Workspace, entrants: list[str]) -> str:
    """A misspelt agent would fail only its own attempt, while the others are paid for."""
    for agent in dict.fromkeys(entrant.partition("=")[0] for entrant in entrants):
        find_program(agent, read_agents(workspace), workspace.root, to_start=False)
    return f"{counted(len(entrants), 'entrant')}."
