"""Messages and questions for the person at the editor, in plain LSP."""

import re
from typing import TYPE_CHECKING

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from specflow_ls.text import inert

if TYPE_CHECKING:
    from specflow_ls.lsp.server import Server

# VS Code makes a link of `[text](command:…)` in a message, and an icon of `$(name)` in a lens.
_MARKUP = re.compile(r"(?<=[\]$])(?=\()")


def as_plain_text(text: str) -> str:
    return _MARKUP.sub("\u200b", inert(text))


def tell(server: LanguageServer, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
    server.window_show_message(types.ShowMessageParams(kind, as_plain_text(text)))


async def offer(server: "Server", text: str, choices: list[str], request_id: str | None = None) -> str | None:
    actions = [types.MessageActionItem(choice) for choice in choices]
    try:
        params = types.ShowMessageRequestParams(types.MessageType.Info, as_plain_text(text), actions)
        if chosen := await server.protocol.send_request_async(types.WINDOW_SHOW_MESSAGE_REQUEST, params, request_id):
            return str(chosen.title)
    except JsonRpcException as error:
        if error.code == types.ErrorCodes.MethodNotFound:  # as from Helix, whose messages have one line
            server.shows_no_choices = True
            tell(
                server, f"Use a code action or a terminal for this: {' '.join(text.split())}", types.MessageType.Warning
            )
    return None
