"""From an agent's entry to the program to start."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NotRequired, TypedDict

from specflow_ls.agents.quirks import default_env, quirks_of
from specflow_ls.agents.registry.adapters import Copy, copy_for
from specflow_ls.agents.registry.npx import past_dev_engines
from specflow_ls.checks.context import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import own_module, which
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.agent_file import REHEARSAL_AGENT, AgentEntry, HeadlessAgent, RegistryAgent
from specflow_ls.workflow.placeholder import NEXT_STEP, is_placeholder
from specflow_ls.workflow.settings import Settings
from specflow_ls.workspace.agent_cache import offer_file
from specflow_ls.workspace.known_agents import known_program, native_command


@dataclass(frozen=True)
class Program:
    agent: str
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    additional_directories: tuple[Path, ...] = ()
    headless: bool = False
    timeout: float | None = None
    offer_file: Path | None = None
    known_id: str = ""  # of a program in `known_agents`
    defaults: Settings = field(default_factory=Settings)  # what each session begins with
    adapter: Copy | None = None
    owner: str = ""  # sessions share a process only if they have the same, so that an item's can end with it
    fixed_folder: Path | None = None  # which it may read, and not write, even inside its own


class OnlyPlaceholder(Refusal):
    def __init__(self, agent: str) -> None:
        super().__init__(
            f"{quoted(agent)} is a placeholder and no agent, so it can only be rehearsed (--rehearse). {NEXT_STEP}"
        )


class Terminal(TypedDict):
    """What an editor runs in a terminal. With `hold`, its last words matter also after a success."""

    name: str
    command: str
    args: list[str]
    cwd: str
    hold: NotRequired[bool]


def own_terminal(name: str, folder: Path, *arguments: str) -> Terminal:
    command, *args = [*own_module("specflow_ls"), *arguments]
    return {"name": name, "command": command, "args": args, "cwd": str(folder)}


def rehearsal_program(root: Path, store: Path) -> Program:
    return Program(REHEARSAL_AGENT, (*own_module("specflow_ls.agents.rehearsal_agent"), str(store)), root)


def moved_to(program: Program, top: Path, worktree: Path) -> Program:
    """With its folders in a worktree of the repository at `top`."""

    def moved(folder: Path) -> Path:
        return worktree / folder.resolve().relative_to(top) if folder.resolve().is_relative_to(top) else folder

    if not program.cwd.resolve().is_relative_to(top):
        raise Refusal(
            f'The "cwd" of agent {quoted(program.agent)} is outside the repository, so it cannot work in a worktree.'
        )
    cwd, folders = moved(program.cwd), tuple(map(moved, program.additional_directories))

    def reachable(argument: str) -> str:
        """A worktree lacks ignored files, such as the agent's own script in `node_modules`."""
        is_left_behind = os.path.isfile(program.cwd / argument) and not os.path.lexists(cwd / argument)
        return str(program.cwd / argument) if is_left_behind else argument

    return replace(program, argv=tuple(map(reachable, program.argv)), cwd=cwd, additional_directories=folders)


def started_with_folder(program: Program, folder: Path) -> Program:
    """For an agent that learns of a further folder only from its arguments."""
    argument = "" if program.headless else quirks_of(program.known_id).folder_argument
    # A comma would make a list of it, and so open another folder.
    if not argument or "," in str(folder) or folder.resolve().is_relative_to(program.cwd.resolve()):
        return program
    return replace(program, argv=(*program.argv, argument, str(folder)))


def find_entry(agent: str, known: KnownAgents) -> AgentEntry:
    if problem := known.problem or known.broken.get(agent):
        raise Refusal(problem)
    if is_placeholder(agent, known.entries):
        raise OnlyPlaceholder(agent)
    if agent not in known.entries:
        advice = suggestion(agent, known.entries, 'Add it with its quick fix in an editor, or "specflow agents add".')
        raise Refusal(f"No agent file defines the agent {quoted(agent)}. {advice}")
    return known.entries[agent]


def find_program(
    agent: str, known: KnownAgents, root: Path, *, may_update: bool = True, to_start: bool = True
) -> Program:
    """May download a registry agent, and, if it is `to_start`, an adapter.

    Without `may_update`, any kept index is good enough.
    """
    entry = find_entry(agent, known)
    cwd, env = _cwd(agent, entry, root), entry.env
    if isinstance(entry, RegistryAgent):
        from specflow_ls.agents.registry import index

        argv, own_env = index.usable_command(entry.registry_id, may_update=may_update)
        env = own_env | env
    else:
        args = entry.args_template if isinstance(entry, HeadlessAgent) else entry.args
        argv = [entry.command, *args]
    if adapter := copy_for(argv, env):
        if to_start or adapter.is_there:
            argv = adapter.command()
        else:
            adapter.check_tools()
    else:
        argv[0] = _locate(agent, argv[0], cwd, env.get("PATH"))
        if Path(argv[0]).stem == "npx":
            argv = past_dev_engines(argv, cwd)
    known_id = program.id if (program := known_program(entry)) else ""
    return Program(
        agent,
        tuple(argv),
        cwd,
        default_env(known_id, os.environ) | env,
        tuple(root / os.path.expanduser(folder) for folder in entry.additional_directories),
        headless=isinstance(entry, HeadlessAgent),
        timeout=entry.timeout_ms / 1000 if isinstance(entry, HeadlessAgent) and entry.timeout_ms else None,
        offer_file=offer_file(root, entry),
        known_id=known_id,
        defaults=entry.defaults,
        adapter=adapter,
    )


def native_program(agent: str, known: KnownAgents, root: Path, session_id: str) -> Program:
    """The agent's own interface, opened on one of its sessions."""
    entry = find_entry(agent, known)
    if (template := native_command(entry)) is None:
        advice = ' Give it a "resumeCommand", or resume without --native.' if entry.type == "custom" else ""
        raise Refusal(f"How agent {quoted(agent)} opens a session in its own program is not known.{advice}")
    cwd = _cwd(agent, entry, root)
    command, *args = (part.replace("{sessionId}", session_id) for part in template)
    is_missing = not which(command, path=entry.env.get("PATH"))
    if is_missing and (adapter := _adapter_of(agent, known, root)) and command == adapter.adapter.agent_command:
        return Program(agent, (*adapter.command(), adapter.adapter.own_interface, *args), cwd, entry.env)
    return Program(agent, (_locate(agent, command, cwd, entry.env.get("PATH")), *args), cwd, entry.env)


def _adapter_of(agent: str, known: KnownAgents, root: Path) -> Copy | None:
    with suppress(Refusal):
        return find_program(agent, known, root, may_update=False, to_start=False).adapter
    return None


def _cwd(agent: str, entry: AgentEntry, root: Path) -> Path:
    cwd = root / os.path.expanduser(entry.cwd)
    if not cwd.is_dir():
        raise Refusal(f'The "cwd" of agent {quoted(agent)} is not a folder: {cwd}')
    return cwd


def _locate(agent: str, command: str, cwd: Path, search_path: str | None) -> str:
    is_path = bool(os.path.dirname(command))
    if found := which(cwd / os.path.expanduser(command) if is_path else command, path=search_path):
        return os.path.abspath(found)
    fault = "does not exist or is not executable" if is_path else "was not found on PATH"
    advice = 'Put its arguments in "args".' if " " in command else 'Install it, or correct its "command".'
    if command == "npx":
        advice = "It comes with Node.js: install that from https://nodejs.org."
    raise Refusal(f"The program {quoted(command)} of agent {quoted(agent)} {fault}. {advice}")
