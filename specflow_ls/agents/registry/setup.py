"""Finds agents that can be added and sets them up, in the words that the terminal and editors share."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from specflow_ls.agents.registry import index
from specflow_ls.agents.registry.adapters import Copy
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import split_words, which
from specflow_ls.text import closest, quoted
from specflow_ls.workspace.agent_files import add_agents, read_agents
from specflow_ls.workspace.create import missing_adapters
from specflow_ls.workspace.known_agents import ADAPTERS, CONFIGURED_BY_INIT, Adapter
from specflow_ls.workspace.layout import Workspace


class Candidate(NamedTuple):
    """What an id could be defined as."""

    title: str
    entry: dict[str, Any]
    notice: str = ""  # what it downloads, which the person has to agree to
    fetch: Callable[[], object] = lambda: None  # refuses if the agent cannot be had


def candidates_on_path(name: str) -> list[Candidate]:
    """The one that `name` most likely stands for comes first."""
    found = {one.id: Candidate(one.command, one.entry) for one in CONFIGURED_BY_INIT if which(one.command)}
    for one in (one for one in ADAPTERS if which(one.agent_command)):
        adapted = Candidate(one.title, one.entry, describe_offer([one]), Copy(one, one.version).command)
        found.setdefault(one.program.id, adapted)
    meant = closest(name, found)
    return [found[one] for one in sorted(found, key=lambda one: one != meant)]


def listed_candidate(listing: index.Listing) -> Candidate:
    entry = {"type": "registry", "registryId": listing.id, "installedVersion": listing.version}
    notice = f"It is downloaded from {index.origin_of(listing)}, and works with your rights when a run starts it."
    return Candidate(listing.name or listing.id, entry, notice, partial(index.command_of, listing))


def program_entry(line: str, root: Path) -> dict[str, Any]:
    """`line` is a program with its arguments, as it would be typed in the folder `root`."""
    try:
        command, *args = split_words(line) or [""]
    except ValueError as error:
        raise Refusal("The command has a quote that is not closed.", "invalid-input") from error
    if not which(root / os.path.expanduser(command) if os.path.dirname(command) else command):
        raise Refusal(f"The program {quoted(command)} was not found. Install it, or give its path.", "invalid-input")
    return {"type": "custom", "command": command, "args": args}


def adapters_to_offer(workspace: Workspace) -> tuple[list[Adapter], list[str]]:
    """Those that this machine can run, and what keeps it from running each of the others."""
    ready, obstacles = [], []
    for adapter in missing_adapters(read_agents(workspace)):
        try:
            Copy(adapter, adapter.version).check_tools()
            ready.append(adapter)
        except Refusal as refusal:
            obstacles.append(f"Found {adapter.title}. {refusal}")
    return ready, obstacles


def describe_offer(adapters: Sequence[Adapter]) -> str:
    copies = [Copy(adapter, adapter.version) for adapter in adapters]
    reached = "Each is" if len(adapters) > 1 else "It is"
    text = (
        f"Found {' and '.join(one.title for one in adapters)}. {reached} run through an ACP adapter, with your login."
    )
    if wanted := [copy.spec for copy in copies if not copy.is_there]:
        size = "a few hundred MB" + " each" * (len(wanted) > 1)
        text += f" npm will download {' and '.join(wanted)} ({size}) into {copies[0].folder.parent}."
    return text


def add_adapter(workspace: Workspace, adapter: Adapter) -> None:
    """The agent is defined only once its adapter is here and runs."""
    Copy(adapter, adapter.version).command()
    add_agents(workspace, workspace.agent_files[0], {adapter.program.id: adapter.entry})
