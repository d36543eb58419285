"""The revision that each open draft rests on. It is kept by buffer, since another editor may take the file further."""

from contextlib import suppress

from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import present_text
from specflow_ls.service.drafts import base_of_draft, draft_path, unmarked
from specflow_ls.text import BOM


def pending_edit(server: Server, document: Document, run: Run) -> tuple[str, int] | None:
    """The text and the revision that it rests on, or None if it is the run's own."""
    text, named = unmarked(run, document.text)
    if text == present_text(run.folder, run.record).lstrip(BOM):
        server.draft_bases[document.path] = run.record.revision
        return None
    return text, max(named or 0, server.draft_bases.setdefault(document.path, base_of_draft(run, named)))


def note_revision(server: Server, run: Run) -> None:
    """An open draft whose text has become the run's goes on from there, whoever has applied it."""
    if document := server.document_at(draft_path(run)):
        with suppress(Refusal):  # which the diagnostics name
            pending_edit(server, document, run)
