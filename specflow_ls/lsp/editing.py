"""Keeping the texts and settings in step with the client."""

from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import Document, path_of
from specflow_ls.lsp.findings import LEVELS
from specflow_ls.lsp.server import Server


def register(server: Server, diagnostics: Diagnostics, disk: Disk) -> None:
    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if path := path_of(item.uri):
            server.hold(Document(item.uri, path, item.text, item.version, server.encoding))
            diagnostics.refresh(path)
            disk.note_opened(path)
            server.notify_changed()

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        if document := server.documents.get(params.text_document.uri):
            server.hold(document.changed(params.text_document.version, params.content_changes))
            diagnostics.refresh(document.path)
            server.notify_changed()

    @server.feature("specflow/cursor")
    def cursor_moved(params: Any) -> None:
        match params:
            case {"uri": str(uri), "position": {"line": int(line), "character": int(column)}} if min(line, column) >= 0:
                server.cursor = uri, types.Position(line, column)
                server.notify_changed()

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        if document := server.release(params.text_document.uri):
            server.draft_bases.pop(document.path, None)
            disk.note(document.path)
            diagnostics.refresh(document.path)
            server.notify_changed()

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def did_change_files(params: types.DidChangeWatchedFilesParams) -> None:
        disk.note_changed(filter(None, (path_of(change.uri) for change in params.changes)))
        server.notify_changed()

    @server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
    def did_change_folders(_: types.DidChangeWorkspaceFoldersParams) -> None:
        server.notify_workspaces()

    def configure(settings: Any) -> None:
        """`settings` is the `specflow` section."""
        server.tells_endings = not (isinstance(settings, dict) and settings.get("notifyWhenRunEnds") is False)
        match settings:
            case {"run": {"confirm": "always" | "never" as when}}:
                server.confirms = when
            case _:
                server.confirms = "new"
        for key in ("diagnostics", "severity"):
            settings = settings.get(key) if isinstance(settings, dict) else None
        levels = (
            {code: str(level) for code, level in settings.items() if str(level) in LEVELS}
            if isinstance(settings, dict)
            else {}
        )
        if levels != server.levels:
            server.levels = levels
            disk.forget_checks()
            for document in server.documents.values():
                diagnostics.refresh(document.path)

    async def fetch_settings() -> None:
        with suppress(JsonRpcException):
            params = types.ConfigurationParams([types.ConfigurationItem(section="specflow")])
            for settings in filter(None, await server.workspace_configuration_async(params) or ()):
                configure(settings)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        configure(options := params.initialization_options)
        server.client_name = params.client_info.name if params.client_info else ""
        server.trusted = not (isinstance(options, dict) and options.get("trusted") is False)

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def did_change_configuration(params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and "specflow" in params.settings:
            configure(params.settings["specflow"])
        elif server.client_can("workspace", "configuration"):
            server.spawn(fetch_settings())
