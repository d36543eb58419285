"""`specflow init` and `specflow doctor` for a person who has only an editor."""

from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import StrictBool

from specflow_ls.agents.program import Terminal, own_terminal
from specflow_ls.agents.registry.setup import adapters_to_offer, add_adapter, describe_offer
from specflow_ls.lsp.authoring import OfUri
from specflow_ls.lsp.documents import file_of
from specflow_ls.lsp.messages import offer, tell
from specflow_ls.lsp.questions import open_terminal
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import DocumentHost, TextChange
from specflow_ls.text import listed
from specflow_ls.workspace import create
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.known_agents import Adapter
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.naming_agents import name_agents, with_agents, with_placeholder

_SET_UP, _REPLACE, _NOT_NOW = "Set Up", "Replace", "Not Now"


class Init(OfUri):
    starter: StrictBool = True


async def init(server: Server, host: DocumentHost, argument: Init) -> dict[str, Any]:
    workspace = server.workspace_in(file_of(argument.uri))
    await run_sync(create.prepare_workspace, workspace)
    added = [*await _set_up_adapters(server, workspace), *await run_sync(create.add_programs_on_path, workspace)]
    if added:
        tell(server, f"Added to {workspace.relative(workspace.agent_files[0])}: {listed(added)}")
    starter = await run_sync(create.create_starter, workspace) if argument.starter else None
    if (known := read_agents(workspace)).entries:
        if not (await _replace_placeholder(server, host, workspace) or added or starter) and argument.starter:
            tell(server, f"The agents here are {listed(known.entries)}.")
    elif not create.missing_adapters(known):
        advice = f"Install one, or define it in {workspace.relative(workspace.agent_files[0])}, and set up again."
        tell(server, f"{create.NONE_FOUND} {advice} Until then, workflows can be rehearsed.", types.MessageType.Warning)
    return {"agents": list(known.entries), "starter": starter and server.uri_of(starter)}


async def doctor(server: Server, argument: OfUri) -> Terminal:
    """In a terminal, where the agents that it starts are shown and confirmed."""
    terminal = own_terminal("doctor", server.workspace_in(file_of(argument.uri)).root, "doctor")
    server.spawn(open_terminal(server, terminal | {"hold": True}))
    return terminal


async def _set_up_adapters(server: Server, workspace: Workspace) -> list[str]:
    adapters, obstacles = await run_sync(adapters_to_offer, workspace)
    for obstacle in obstacles:
        tell(server, obstacle, types.MessageType.Warning)
    if not adapters:
        return []
    choices: dict[str, list[Adapter]] = {_SET_UP: adapters}
    if len(adapters) > 1:
        choices |= {f"Only {adapter.title}": [adapter] for adapter in adapters}
    added = []
    for adapter in choices.get(await offer(server, describe_offer(adapters), [*choices, _NOT_NOW]) or "", []):
        try:
            await run_sync(add_adapter, workspace, adapter)
            added.append(adapter.program.id)
        except Refusal as refusal:
            tell(server, str(refusal), types.MessageType.Error)
    return added


async def _replace_placeholder(server: Server, host: DocumentHost, workspace: Workspace) -> bool:
    """Whether there was any to ask about."""
    paths = await run_sync(with_placeholder, workspace, read_agents(workspace), server.buffers)
    question = f"Replace the placeholder agent in {listed([path.name for path in paths])}?"
    if paths and await offer(server, question, [_REPLACE, _NOT_NOW]) == _REPLACE:
        for path in paths:
            try:
                await _name_agents(server, host, workspace, path)
            except Refusal as refusal:
                tell(server, str(refusal), types.MessageType.Error)
    return bool(paths)


async def _name_agents(server: Server, host: DocumentHost, workspace: Workspace, path: Path) -> None:
    if server.document_at(path):  # whose text may not be saved
        source = host.source(path)
        await host.apply(TextChange(path, source.text, with_agents(source.text, read_agents(workspace))[0]))
    else:
        await run_sync(name_agents, workspace, path)
