"""Messages and questions for the person at the editor, in plain LSP."""

import re
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from specflow_ls.text import inert

# VS Code makes a link of `[text](command:…)` in a message, and an icon of `$(name)` in a lens.
_MARKUP = re.compile(r"(?<=[\]$])(?=\()")


def as_plain_text(text: str) -> str:
    return _MARKUP.sub("\u200b", inert(text))


def tell(server: LanguageServer, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
    server.window_show_message(types.ShowMessageParams(kind, as_plain_text(text)))


async def offer(server: LanguageServer, text: str, choices: list[str], request_id: str | None = None) -> str | None:
    actions = [types.MessageActionItem(choice) for choice in choices]
    with suppress(JsonRpcException):
        params = types.ShowMessageRequestParams(types.MessageType.Info, as_plain_text(text), actions)
        if chosen := await server.protocol.send_request_async(types.WINDOW_SHOW_MESSAGE_REQUEST, params, request_id):
            return str(chosen.title)
    return None
