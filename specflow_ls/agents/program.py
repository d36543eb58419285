"""From an agent's entry to the program to start."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from specflow_ls.checks.subject import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.wording import quoted, suggestion
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT, HeadlessAgent, RegistryAgent


@dataclass(frozen=True)
class Program:
    agent: str
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    additional_directories: tuple[Path, ...] = ()
    headless: bool = False
    timeout: float | None = None


def own_module(name: str) -> tuple[str, ...]:
    """-P keeps the workspace off `sys.path`, so that no file in it is taken for one of ours."""
    return sys.executable, "-P", "-m", name


def rehearsal_program(root: Path, store: Path) -> Program:
    return Program(REHEARSAL_AGENT, (*own_module("specflow_ls.agents.rehearsal_agent"), str(store)), root)


def find_program(agent: str, known: KnownAgents, root: Path) -> Program:
    if problem := known.problem or known.broken.get(agent):
        raise Refusal(problem)
    if (entry := known.entries.get(agent)) is None:
        advice = suggestion(agent, known.entries, "You can define it in .aflow/.specflow/agent-servers.json.")
        raise Refusal(f"No agent file defines the agent {quoted(agent)}. {advice}")
    if isinstance(entry, RegistryAgent):
        raise Refusal(f'Agent {quoted(agent)} is a "registry" agent, which cannot be run yet. Define it as "custom".')
    cwd = root / os.path.expanduser(entry.cwd)
    if not cwd.is_dir():
        raise Refusal(f'The "cwd" of agent {quoted(agent)} is not a folder: {cwd}')
    headless = isinstance(entry, HeadlessAgent)
    args = entry.args_template if isinstance(entry, HeadlessAgent) else entry.args
    return Program(
        agent,
        (_locate(agent, entry.command, cwd, entry.env.get("PATH")), *args),
        cwd,
        entry.env,
        tuple(root / os.path.expanduser(folder) for folder in entry.additional_directories),
        headless,
        entry.timeout_ms / 1000 if isinstance(entry, HeadlessAgent) and entry.timeout_ms else None,
    )


def _locate(agent: str, command: str, cwd: Path, search_path: str | None) -> str:
    is_path = bool(os.path.dirname(command))
    if found := shutil.which(cwd / os.path.expanduser(command) if is_path else command, path=search_path):
        return os.path.abspath(found)
    fault = "does not exist or is not executable" if is_path else "was not found on PATH"
    advice = 'Put its arguments in "args".' if " " in command else 'Install it, or correct its "command".'
    raise Refusal(f"The program {quoted(command)} of agent {quoted(agent)} {fault}. {advice}")
