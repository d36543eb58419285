"""The commands that hand work to an agent: Compose, the chat, and the MCP server's command line."""

import shlex
from typing import Literal

from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import Field, StrictBool

from specflow_ls.agents.program import Terminal, own_terminal
from specflow_ls.lsp.documents import file_of
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.questions import ask_variables, open_terminal
from specflow_ls.lsp.server import Server
from specflow_ls.recipes.compose.planning import Prepared, Wish, check_wish, detected_commands, prepare
from specflow_ls.refusal import Refusal
from specflow_ls.service.arguments import Argument
from specflow_ls.service.options import RunOptions
from specflow_ls.workflow.model import Variable
from specflow_ls.workspace.agent_files import readable
from specflow_ls.workspace.layout import is_run_draft, is_workflow
from specflow_ls.workspace.workflow_files import read_workflow_text


class OfUri(Argument):
    uri: str


class Compose(OfUri, RunOptions):
    goal: str
    agent: str
    reviewer: str | None = None
    name: str | None = None
    verify: list[str] = Field([])
    setup: str | None = None
    no_spec: StrictBool = False
    no_worktree: StrictBool = False
    confirm: StrictBool = False


class OpenChat(OfUri):
    action: Literal["create", "adapt", "fix"]


async def prepare_compose(server: Server, argument: Compose) -> Prepared | None:
    """None if the person cancels."""
    workspace = server.workspace_in(file_of(argument.uri))
    if argument.branch:
        raise Refusal('The branch of Compose is given as "name".')
    await run_sync(check_wish, workspace, argument.goal)
    verify = [*detected_commands(workspace), *argument.verify]
    if not verify and server.client_can("experimental", "specflow", "ask"):
        about = "None was found. Without one there is no evidence that the work is right."
        asked = Variable(title="Build or test command", description=about, required=False)
        if (typed := await ask_variables(server, argument.uri, {"verify": asked})) is None:
            return None
        verify = [line for line in typed.values() if line.strip()]
    given = argument.model_dump(include={"goal", "agent", "reviewer", "name", "setup", "no_spec", "no_worktree"})
    wish = Wish(**given, verify=list(dict.fromkeys(verify)))
    prepared = await run_sync(prepare, workspace, file_of(argument.uri), wish, argument)
    for note in prepared.notes:
        tell(server, note, types.MessageType.Warning)
    return prepared


async def list_agents(server: Server, argument: OfUri) -> list[str]:
    return list(readable(server.agents_of(server.workspace_in(file_of(argument.uri)))).entries)


async def open_chat(server: Server, argument: OpenChat) -> Terminal:
    path, words = file_of(argument.uri), f"/{argument.action}"
    workspace = server.workspace_in(file_of(argument.uri)) if path.is_dir() else server.workspace_of(path)
    if argument.action != "create":
        if not is_workflow(path) or is_run_draft(path):
            raise Refusal(f"{path.name} is not a saved workflow.")
        if (document := server.document_at(path)) and document.text.split() != read_workflow_text(path).split():
            raise Refusal(f"Save {path.name} first, since the agent reads the file.")
        words += f" {shlex.quote(workspace.relative(path))}"
    terminal = own_terminal("aflow", workspace.root, "chat", "--", words)
    server.spawn(open_terminal(server, terminal))
    return terminal


async def mcp_server(server: Server, argument: OfUri) -> Terminal | None:
    """None for a folder that has no workspace."""
    workspace = server.workspace_in(file_of(argument.uri))
    root = workspace.root
    return own_terminal("Specflow", root, "mcp", "--root", str(root)) if workspace.folder.is_dir() else None
