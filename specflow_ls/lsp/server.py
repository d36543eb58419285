"""What the server knows: the open documents, their workspaces, and what the client can do."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import anyio
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path

from specflow_ls import __version__
from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.context import Facts, KnownAgents
from specflow_ls.ide.source import Source
from specflow_ls.lsp.call_index import CallIndex
from specflow_ls.lsp.documents import Document, path_of
from specflow_ls.lsp.messages import as_plain_text, tell
from specflow_ls.lsp.prompt_index import PromptIndex
from specflow_ls.lsp.protocol import Protocol, plain_converter
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import SavedSources
from specflow_ls.workspace.agent_files import AgentsCache, read_agents
from specflow_ls.workspace.layout import Workspace, find_workspace, is_run_draft, is_workflow
from specflow_ls.workspace.workflow_files import analyse_text, are_current, facts_for

_T = TypeVar("_T")


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise JsonRpcException(as_plain_text(str(refusal)), types.LSPErrorCodes.RequestFailed) from refusal


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("specflow-ls", __version__, protocol_cls=Protocol, converter_factory=plain_converter)
        self.documents: dict[str, Document] = {}
        self.visited: set[Workspace] = set()  # of each workflow that was opened or run
        self.levels: dict[str, str] = {}  # the user's own severities, by code
        self.draft_bases: dict[Path, int] = {}  # the revision of a run that each open draft has come to
        self.question_messages: dict[tuple[str, str], set[str]] = {}  # the requests' ids, by run and question
        self.trusted = True
        self.client_name = ""
        self.tells_endings = True
        self.shows_no_choices = False  # no capability says so: it is known once a question has failed
        self.cursor: tuple[str, types.Position] | None = None
        self.confirms = "new"  # which programs are shown before a run: `new`, `always` or `never`
        self.to_repeat: object = None  # the question that an editor with no buttons was last shown
        self.prompts = PromptIndex()
        self.calls = CallIndex()
        self._texts: dict[Path, str] = {}  # one object, so that facts see an edit to a prompt file
        self.saved = SavedSources(self._texts)
        self.shown: set[str] = set()  # the URIs that the editor has opened for us
        self.page_listeners: set[Callable[[], None]] = set()
        self.workspace_listeners: set[Callable[[], None]] = set()
        self._agents = AgentsCache()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def encoding(self) -> str:
        encoding = self.workspace.position_encoding or "utf-16"
        return str(getattr(encoding, "value", encoding))

    @property
    def has_lenses(self) -> bool:
        return getattr(self.client_capabilities.text_document, "code_lens", None) is not None

    @property
    def folders(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        return [path.resolve() for uri in uris if (path := path_of(uri))]

    @property
    def workspaces(self) -> set[Workspace]:
        return self.visited.copy() | {find_workspace(folder, folder) for folder in self.folders}

    @property
    def buffers(self) -> dict[Path, str]:
        return self._texts.copy()

    def hold(self, document: Document) -> None:
        self.documents[document.uri], self._texts[document.path] = document, document.text

    def release(self, uri: str) -> Document | None:
        if document := self.documents.pop(uri, None):
            del self._texts[document.path]
            if twin := self.document_at(document.path):  # under another spelling of its URI
                self.hold(twin)
        return document

    async def show(self, params: types.ShowDocumentParams) -> bool:
        """Whether the client has done so."""
        # Helix 25.07 does so without declaring it.
        if self.client_can("window", "show_document", "support") or self.client_name == "helix":
            with suppress(JsonRpcException):
                if (await self.window_show_document_async(params)).success:
                    self.shown.add(params.uri)
                    return True
        return False

    async def show_file(self, path: Path) -> None:
        if not await self.show(types.ShowDocumentParams(path.as_uri(), take_focus=True)):
            tell(self, f"Open {path}")

    def workspace_of(self, file: Path) -> Workspace:
        if (workspace := self.workspace_around(file)) not in self.visited:
            self.visited.add(workspace)
            self.notify_workspaces()
        return workspace

    def workspace_in(self, folder: Path) -> Workspace:
        return self.workspace_of(folder / "any")

    def workspace_around(self, file: Path) -> Workspace:
        """For any file, which need not make its workspace one whose runs are followed."""
        around = [folder for folder in self.folders if file.is_relative_to(folder)]
        return find_workspace(file.parent, max(around, default=file.parent))

    def agents_of(self, workspace: Workspace) -> KnownAgents:
        return self._agents.of(workspace)

    def workflow(self, identifier: types.TextDocumentIdentifier) -> Document | None:
        document = self.documents.get(identifier.uri)
        return document if document and is_workflow(document.path) else None

    def source_of(self, document: Document) -> Source:
        workspace = self.workspace_of(document.path)
        agents = self.agents_of(workspace)
        if document.source is None or not are_current(document.source.facts, workspace, agents):
            document.source = Source(document.text, replace(self.facts_of(document.path), memory=document.memory))
        return document.source

    def facts_of(self, path: Path) -> Facts:
        workspace = self.workspace_of(path)
        if is_run_draft(path):
            from specflow_ls.service.drafts import facts_of_draft

            return facts_of_draft(path, self.agents_of(workspace))
        return facts_for(path, workspace.root, self.agents_of(workspace), self._texts)

    async def analysis_of(self, workspace: Workspace, path: Path) -> Analysis:
        """For starting work: of the buffers, saved or not, with the agent files read anew."""
        buffers = self.buffers
        return await anyio.to_thread.run_sync(
            lambda: analyse_text(path, workspace.root, read_agents(workspace), buffers.get(path), buffers)
        )

    def workflow_at(self, path: Path) -> tuple[Document, Source]:
        """Open or closed. Refuses one that cannot be read."""
        if document := self.document_at(path):
            return document, self.source_of(document)
        workspace = self.workspace_of(path)
        source = self.saved.source(path, workspace, self.agents_of(workspace))
        return self.closed_document(path, source.text), source

    def answers(
        self, method: str, options: object = None
    ) -> Callable[[Callable[[Document, Source, Any], object]], None]:
        """Registers the handler of a request about an open workflow. It runs in a thread."""

        def register(handler: Callable[[Document, Source, Any], object]) -> None:
            async def answer(params: Any) -> object:
                if (document := self.workflow(params.text_document)) is None:
                    return None
                with refusals_as_errors():
                    return await anyio.to_thread.run_sync(handler, document, self.source_of(document), params)

            self.feature(method, options)(answer)

        return register

    def notify_changed(self) -> None:
        """A text, the cursor or the list of workflows has changed."""
        for listener in self.page_listeners.copy():
            listener()

    def notify_workspaces(self) -> None:
        """One has come or gone."""
        for listener in self.workspace_listeners | self.page_listeners:
            listener()

    def notify_plainly(self, method: str, params: dict[str, Any]) -> None:
        self.protocol._send_data({"jsonrpc": "2.0", "method": method, "params": params})

    def structure(self, data: object, model: type[_T]) -> _T:
        return self.protocol._converter.structure(data, model)

    def document_at(self, path: Path) -> Document | None:
        return next((document for document in list(self.documents.values()) if document.path == path), None)

    def closed_document(self, path: Path, text: str) -> Document:
        return Document(self.uri_of(path), path, text, None, self.encoding)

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
