"""Puts the server together."""

import gc
import importlib
import logging
import sys
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import anyio
from lsprotocol import types

from specflow_ls.debug_log import start_logging
from specflow_ls.lsp import annotations, completing, editing, navigation, rewriting
from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server, refusals_as_errors
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.layout import is_run_draft

if TYPE_CHECKING:
    from specflow_ls.lsp.commands import Commands
    from specflow_ls.lsp.watcher import Watcher

COMMANDS = (
    "init",
    "doctor",
    "addAgent",
    "run",
    "play",
    "pause",
    "interrupt",
    "stop",
    "continue",
    "undo",
    "redo",
    "try",
    "attempts",
    "compare",
    "adopt",
    "stopAttempts",
    "answer",
    "showQuestion",
    "runs",
    "resumeSession",
    "graph",
    "showGraph",
    "showChanges",
    "showActivations",
    "fileVersion",
    "apply",
    "compose",
    "agents",
    "tests",
    "test",
    "saveTest",
    "editRun",
    "applyEdit",
    "saveRun",
    "chat",
    "mcpServer",
    "debugAdapter",
    "prepareLaunch",
    "showDesigner",
)
_RUNS_AFTER_SECONDS = 0.3


class _RunSide:
    """All that follows and steers runs. It is loaded late, so that the first diagnostics do not wait for it."""

    def __init__(self, server: Server, disk: Disk) -> None:
        self._server = server
        self._disk = disk
        self._commands: Commands | None = None

    async def commands(self) -> "Commands":
        if self._commands is None:
            module = await anyio.to_thread.run_sync(importlib.import_module, "specflow_ls.lsp.commands")
            self._commands = self._commands or module.Commands(self._server, self._disk)
        assert self._commands is not None
        return self._commands

    async def watcher(self) -> "Watcher":
        return (await self.commands()).watcher

    async def watch(self) -> None:
        await anyio.sleep(_RUNS_AFTER_SECONDS)
        await (await self.watcher()).watch()

    async def apply_saved(self, uri: str) -> None:
        try:
            await (await self.commands()).execute("applyEdit", {"uri": uri})
        except Refusal as refusal:
            tell(self._server, str(refusal), types.MessageType.Error)

    def handler(self, name: str) -> Callable[..., Awaitable[Any]]:
        # `*arguments`, because pygls coerces annotated parameters: "false" would become True.
        async def command(*arguments: Any) -> Any:
            with refusals_as_errors():
                try:
                    return await (await self.commands()).execute(name, arguments[0] if arguments else None)
                except Refusal as refusal:
                    if not self._server.has_lenses:  # Helix only logs the error of a code action's command
                        tell(self._server, str(refusal), types.MessageType.Error)
                    raise

        return command


def serve() -> None:
    start_logging()
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_a_fault)
    gc.set_threshold(200_000, 5, 5)  # a tree is many objects with no cycles, and counting frees them
    sys.setswitchinterval(0.001)  # so that a check in its thread delays no request
    server = Server()
    diagnostics = Diagnostics(server)
    disk = Disk(server, diagnostics)
    runs = _RunSide(server, disk)
    editing.register(server, diagnostics, disk)
    completing.register(server)
    navigation.register(server, disk)
    rewriting.register(server, disk, lenses=annotations.register(server, runs.watcher))
    for name in COMMANDS:
        server.command(f"specflow.{name}")(runs.handler(name))

    @server.feature("specflow/page")
    async def page(params: Any) -> Any:
        with refusals_as_errors():
            return await (await runs.commands()).pages.answer(params)

    @server.feature("specflow/checkValue")
    async def check_value(params: Any) -> str | None:
        from specflow_ls.lsp.questions import why_unfit_value

        return await anyio.to_thread.run_sync(why_unfit_value, params)

    save_reasons: dict[str, types.TextDocumentSaveReason] = {}

    @server.feature(types.TEXT_DOCUMENT_WILL_SAVE)
    def will_save(params: types.WillSaveTextDocumentParams) -> None:
        save_reasons[params.text_document.uri] = params.reason

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def did_save(params: types.DidSaveTextDocumentParams) -> None:
        if save_reasons.pop(params.text_document.uri, None) not in (None, types.TextDocumentSaveReason.Manual):
            return  # an automatic save may come in the middle of a word
        if (document := server.documents.get(params.text_document.uri)) and is_run_draft(document.path):
            server.spawn(runs.apply_saved(document.uri))

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        server.spawn(runs.watch())
        server.spawn(disk.watch())

    server.start_io()


def _is_a_fault(record: logging.LogRecord) -> bool:
    """pygls logs a traceback for each refused request, and a warning for each late cancellation."""
    error = record.exc_info[1] if record.exc_info else None
    refusals = (types.LSPErrorCodes.RequestFailed, types.ErrorCodes.InvalidParams)
    return record.levelno > logging.WARNING and getattr(error, "code", None) not in refusals
