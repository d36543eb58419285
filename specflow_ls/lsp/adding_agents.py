"""`specflow agents add` for a person who has only an editor. It is the quick fix of an unknown agent."""

import json
import re
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from pydantic import Field

from specflow_ls.agents.registry import index
from specflow_ls.agents.registry.setup import Candidate, candidates_on_path, listed_candidate, program_entry
from specflow_ls.lsp.asking_again import ask_until_valid
from specflow_ls.lsp.authoring import OfUri
from specflow_ls.lsp.dialogs import confirm, pick
from specflow_ls.lsp.documents import file_of
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.text import closest, quoted
from specflow_ls.workflow.model import Variable
from specflow_ls.workflow.secrets import SECRET_NAME
from specflow_ls.workspace import create
from specflow_ls.workspace.agent_files import add_agents, agent_file_text, read_agents, readable
from specflow_ls.workspace.layout import Workspace

_REGISTRY, _PROGRAM, _ADD = "From the ACP registry…", "Another program…", "Add"
# A URL with a user or a query, or a long word with a digit. A wrong guess only keeps an entry out of git.
_LIKE_A_SECRET = re.compile(r"://.*[@?]|(?=[\w+=-]*\d)[\w+=-]{20}")


class AddAgent(OfUri):
    id: str = Field(pattern=r"\S")


async def add_agent(server: Server, argument: AddAgent) -> dict[str, str] | None:
    """None if nothing was added. Nothing is fetched before the person has chosen it, and no agent is started."""
    workspace, name = server.workspace_in(file_of(argument.uri)), argument.id
    _check_may_add(server, workspace, name, workspace.agent_files[0])
    if (entry := await _choose_entry(server, workspace, name)) is None:
        return None
    is_private = any(SECRET_NAME.search(one) or _LIKE_A_SECRET.search(one) for one in entry.get("args", ()))
    path = workspace.agent_files[is_private]
    _check_may_add(server, workspace, name, path)  # the questions may have taken a while
    await run_sync(create.prepare_workspace, workspace)
    await run_sync(add_agents, workspace, path, {name: entry})
    why = " Its command may hold a secret, and git ignores this file." * is_private
    tell(server, f"Added {quoted(name)} to {workspace.relative(path)}.{why}")
    return {"uri": server.uri_of(path)}


def _check_may_add(server: Server, workspace: Workspace, name: str, path: Path) -> None:
    if name in readable(read_agents(workspace)).origins:
        raise Refusal(f"An agent {quoted(name)} is already defined.")
    if (document := server.document_at(path)) and document.text.split() != agent_file_text(path).split():
        raise Refusal(f"Save {path.name} first, since the agent is added to it.")


async def _choose_entry(server: Server, workspace: Workspace, name: str) -> dict[str, Any] | None:
    found = {one.title: one for one in await run_sync(candidates_on_path, name)}
    rows = dict.fromkeys(found, "found on PATH")
    rows |= {_REGISTRY: "fetches the list of agents", _PROGRAM: "any command that speaks ACP"}
    chosen = await pick(server, f"What is the agent {quoted(name)}?", rows)
    if chosen == _PROGRAM and server.client_can("experimental", "specflow", "ask"):
        about = "The program and its arguments, as in: my-agent --acp"
        asked = Variable(title=f"Command of {name}", description=about)
        uri = server.uri_of(workspace.agent_files[0])
        return await ask_until_valid(server, uri, name, asked, lambda line: program_entry(line, workspace.root))
    if chosen == _PROGRAM or server.shows_no_choices:
        await _leave_it_to_the_person(server, workspace, name)
        return None
    candidate = await _from_registry(server, name) if chosen == _REGISTRY else found.get(chosen or "")
    if candidate is None:
        return None
    if candidate.notice and not await confirm(server, f"Add {candidate.title}?", [candidate.notice], [_ADD]):
        return None
    await run_sync(candidate.fetch)
    return candidate.entry


async def _from_registry(server: Server, name: str) -> Candidate | None:
    if not (listings := await run_sync(index.listings)):
        raise Refusal("The registry lists no agent.")
    meant = closest(name, listings)
    ids = sorted(listings, key=lambda one: one != meant)
    rows = {one: f"{listings[one].name} {listings[one].version}".strip() for one in ids}
    chosen = await pick(server, "Choose an agent of the ACP registry", rows)
    return listed_candidate(listings[chosen]) if chosen else None


async def _leave_it_to_the_person(server: Server, workspace: Workspace, name: str) -> None:
    await run_sync(create.prepare_workspace, workspace)
    path = workspace.agent_files[0]
    await server.show_file(path)
    entry = json.dumps({name: {"type": "custom", "command": "PROGRAM", "args": []}}, ensure_ascii=False)[1:-1]
    tell(server, f'Add this under "agent_servers" in {path.name}: {entry}')
