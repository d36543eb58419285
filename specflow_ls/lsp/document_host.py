"""The graph page's way to the editor: its buffers, its undo and its cursor."""

from pathlib import Path

from lsprotocol import types

from specflow_ls.ide.source import Source
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.service.documents import TextChange, check_unchanged
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import Workspace, is_run_draft, is_workflow


class EditorHost:
    has_editor = True

    def __init__(self, server: Server, disk: Disk) -> None:
        self._server = server
        self._disk = disk
        self.listeners = server.page_listeners

    @property
    def trusted(self) -> bool:
        return self._server.trusted

    @property
    def workspaces(self) -> set[Workspace]:
        return self._server.workspaces

    def workspace_of(self, path: Path) -> Workspace:
        return self._server.workspace_of(path)

    async def workflows(self, *, is_routine: bool = False) -> list[Path]:
        """Not those of a folder that has left the window."""
        found, folders = await self._disk.workflows(is_routine=is_routine), self._server.folders
        roots = [*folders, *(self._server.workspace_in(folder).root for folder in folders)]
        opened = (document.path for document in self._server.documents.values() if is_workflow(document.path))
        return sorted(
            {
                *(path for path in opened if not is_run_draft(path)),
                *(path for path in found if any(map(path.is_relative_to, roots))),
            }
        )

    def source(self, path: Path) -> Source:
        if not is_workflow(path):
            raise Refusal(f"{quoted(path.name)} is not a workflow.")
        return self._server.workflow_at(path)[1]

    def buffer(self, path: Path) -> str | None:
        return self._server.buffers.get(path)

    async def apply(self, *changes: TextChange) -> None:
        check_unchanged(self, changes)
        if not self._server.client_can("workspace", "apply_edit"):
            raise Refusal("This editor takes no edits from a language server.")
        documents = [self._document(path, before) for path, before, _ in changes]
        edits = {one.uri: one.text_edits(change.result.edits) for one, change in zip(documents, changes, strict=True)}
        edit = types.WorkspaceEdit(changes=edits)
        if self._server.client_can("workspace", "workspace_edit", "document_changes"):
            # With the version, the editor refuses the edit if a keystroke came first.
            named = (types.OptionalVersionedTextDocumentIdentifier(one.uri, one.version) for one in documents)
            edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(one, edits[one.uri]) for one in named])
        reply = await self._server.workspace_apply_edit_async(
            types.ApplyWorkspaceEditParams(edit, "Edit from the graph")
        )
        if not reply.applied:
            raise Refusal(f"The editor did not take the edit. {reply.failure_reason or ''}".strip())

    async def reveal(self, path: Path, source: Source, span: Span, *, focus: bool) -> None:
        document = self._document(path, source.text)
        await self._server.show(
            types.ShowDocumentParams(document.uri, take_focus=focus, selection=document.range(span))
        )

    def cursor(self, path: Path) -> int | None:
        document, cursor = self._server.document_at(path), self._server.cursor
        return document.offset(cursor[1]) if document and cursor and cursor[0] == document.uri else None

    def _document(self, path: Path, text: str) -> Document:
        return self._server.document_at(path) or self._server.closed_document(path, text)
