"""Keeps each open workflow's diagnostics up to date."""

from contextlib import suppress

import anyio
from lsprotocol import types

from specflow_ls.checks.analysis import analyse
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.workflow_files import facts_for

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_AGENT_FILE_SECONDS = 0.5


class Diagnostics:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._stale: set[Document] = set()
        self._checking: set[Document] = set()
        self._agent_stamps: dict[Workspace, list[tuple[int, int]]] = {}

    def refresh(self, document: Document) -> None:
        if document.is_workflow:
            self._stale.add(document)
            if document not in self._checking:
                self._checking.add(document)
                self._server.spawn(self._check(document))

    def clear(self, document: Document) -> None:
        if document.is_workflow:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(document.uri, []))

    async def watch_agent_files(self) -> None:
        """By polling, which works with every client and file system."""
        while True:
            await anyio.sleep(_AGENT_FILE_SECONDS)
            if any(stamp != _stamp(workspace) for workspace, stamp in self._agent_stamps.items()):
                self._agent_stamps.clear()
                for document in self._server.documents.values():
                    self.refresh(document)

    async def _check(self, document: Document) -> None:
        """A result that a later edit has outdated is dropped."""
        try:
            while document in self._stale:
                self._stale.remove(document)
                workspace = self._server.workspace_of(document.path)
                self._agent_stamps.setdefault(workspace, _stamp(workspace))
                facts = facts_for(document.path, read_agents(workspace))
                analysis = await anyio.to_thread.run_sync(analyse, document.text, facts)
                if document not in self._stale and self._server.documents.get(document.uri) is document:
                    document.analysis = analysis
                    self._publish(document)
        finally:
            self._checking.discard(document)

    def _publish(self, document: Document) -> None:
        diagnostics = [
            types.Diagnostic(
                document.range(finding.span),
                finding.message,
                _SEVERITIES[finding.severity],
                code=finding.code,
                source="specflow",
            )
            for finding in (document.analysis.findings if document.analysis else ())
        ]
        params = types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        self._server.text_document_publish_diagnostics(params)


def _stamp(workspace: Workspace) -> list[tuple[int, int]]:
    stamps = []
    for path in workspace.agent_files:
        with suppress(OSError):
            status = path.stat()
            stamps.append((status.st_mtime_ns, status.st_size))
    return stamps
