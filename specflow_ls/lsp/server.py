"""What the server knows: the open documents, their workspaces, and what the client can do."""

import asyncio
import logging
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path

from specflow_ls import __version__
from specflow_ls.lsp.documents import Document, path_of
from specflow_ls.lsp.protocol import Protocol, plain_converter
from specflow_ls.workspace.layout import Workspace, find_workspace


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("specflow-ls", __version__, protocol_cls=Protocol, converter_factory=plain_converter)
        self.documents: dict[str, Document] = {}
        self.visited: set[Workspace] = set()  # of each workflow that was opened or run
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def encoding(self) -> str:
        encoding = self.workspace.position_encoding or "utf-16"
        return str(getattr(encoding, "value", encoding))

    @property
    def folders(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        return [path.resolve() for uri in uris if (path := path_of(uri))]

    @property
    def workspaces(self) -> set[Workspace]:
        return self.visited | {find_workspace(folder, folder) for folder in self.folders}

    def workspace_of(self, file: Path) -> Workspace:
        around = [folder for folder in self.folders if file.is_relative_to(folder)]
        workspace = find_workspace(file.parent, max(around, default=file.parent))
        self.visited.add(workspace)
        return workspace

    def document_at(self, path: Path) -> Document | None:
        return next((document for document in self.documents.values() if document.path == path), None)

    def uri_of(self, path: Path) -> str:
        """As the client spells it, if the file is open."""
        document = self.document_at(path)
        return document.uri if document else from_fs_path(str(path)) or ""

    def client_can(self, *path: str) -> bool:
        value: Any = self.client_capabilities
        for name in path:
            value = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        return bool(value)

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Background work. pygls owns the event loop, so there is no task group to start it in."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).error("Background work failed", exc_info=error)
