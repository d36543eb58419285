"""Puts the server together."""

import logging

from lsprotocol import types

from specflow_ls.lsp import editing
from specflow_ls.lsp.commands import Commands
from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.watcher import Watcher


def serve() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(name)s: %(message)s")
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_a_fault)
    server = Server()
    diagnostics, watcher = Diagnostics(server), Watcher(server)
    editing.register(server, diagnostics, watcher)
    Commands(server, watcher).register()

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        server.spawn(watcher.watch())
        server.spawn(diagnostics.watch_agent_files())

    server.start_io()


def _is_a_fault(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for each refused command, and a warning for each late cancellation."""
    error = record.exc_info[1] if record.exc_info else None
    refusals = (types.LSPErrorCodes.RequestFailed, types.ErrorCodes.InvalidParams)
    return record.levelno > logging.WARNING and getattr(error, "code", None) not in refusals
