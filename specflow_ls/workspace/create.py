"""Sets up a workspace. Whatever is already there is kept, and no program is started."""

from pathlib import Path

from specflow_ls.checks.context import KnownAgents
from specflow_ls.system.programs import which
from specflow_ls.workspace.agent_files import add_agents, read_agents, readable
from specflow_ls.workspace.known_agents import ADAPTERS, CONFIGURED_BY_INIT, Adapter, KnownProgram, known_program
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import complete_shared_gitignore, protect_local_files
from specflow_ls.workspace.starters import create_workflow

_ADAPTED = [adapter.program for adapter in ADAPTERS]
_LOOKED_FOR = [
    *(adapter.agent_command for adapter in ADAPTERS),
    *(program.command for program in CONFIGURED_BY_INIT if program not in _ADAPTED),
]
NONE_FOUND = f"No agent was found on PATH ({', '.join(_LOOKED_FOR)})."


def prepare_workspace(workspace: Workspace) -> None:
    readable(read_agents(workspace))
    protect_local_files(workspace)
    complete_shared_gitignore(workspace)
    if not workspace.agent_files[0].exists():
        add_agents(workspace, workspace.agent_files[0], {})


def undefined_programs(known: KnownAgents) -> list[KnownProgram]:
    """Those on PATH that speak ACP themselves."""
    return [one for one in CONFIGURED_BY_INIT if not _is_defined(one, known) and which(one.command)]


def missing_adapters(known: KnownAgents) -> list[Adapter]:
    """For the agents on PATH that need one."""
    return [
        adapter
        for adapter in ADAPTERS
        if which(adapter.agent_command) and not (_is_defined(adapter.program, known) or which(adapter.program.command))
    ]


def add_programs_on_path(workspace: Workspace) -> list[str]:
    if found := {program.id: program.entry for program in undefined_programs(read_agents(workspace))}:
        add_agents(workspace, workspace.agent_files[0], found)
    return list(found)


def create_starter(workspace: Workspace) -> Path | None:
    """None if there are workflows already."""
    if workspace.named_workflows():
        return None
    return create_workflow(workspace, "review-loop", "review-loop")


def _is_defined(program: KnownProgram, known: KnownAgents) -> bool:
    """Under any id."""
    is_taken = program.id in known.entries or program.id in known.broken
    return is_taken or any(known_program(entry) is program for entry in known.entries.values())
