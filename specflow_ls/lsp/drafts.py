"""A run's workflow, open in the editor: its findings, and saving it."""

from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.checks.analysis import Analysis, as_revision_of
from specflow_ls.checks.finding import Finding
from specflow_ls.lsp.asking_again import ask_until_valid
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.draft_bases import pending_edit
from specflow_ls.lsp.messages import offer, tell
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.revising import history_findings, why_not_editable, why_stale
from specflow_ls.runs.status import Status
from specflow_ls.runs.store.snapshot import present_text, read_state
from specflow_ls.service import saving
from specflow_ls.service.drafts import apply_marked, draft_path, folder_of_draft, open_draft
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.model import Variable
from specflow_ls.workspace.library import check_free, unused_id


def draft_findings(server: Server, document: Document, analysis: Analysis) -> list[Finding]:
    """Those of its text, and those that the run's history adds."""
    top = Span(*line_around(document.text, 0))
    try:
        run = open_run(folder_of_draft(document.path))
        analysis = as_revision_of(present_text(run.folder, run.record), analysis)
        if (edit := pending_edit(server, document, run)) is None:
            return analysis.findings
        if why := why_not_editable(run.record, abandoned=run.abandoned) or why_stale(run.record, edit[1]):
            raise Refusal(why, "wrong-state")
        return [*analysis.findings, *history_findings(read_state(run.folder), analysis)]
    except Refusal as refusal:
        return [*analysis.findings, Finding("run-not-editable", str(refusal), top)]


async def edit_run(server: Server, run: Run) -> dict[str, str]:
    path = await run_sync(open_draft, run, server.draft_bases.get(draft_path(run)))
    server.spawn(server.show_file(path))
    return {"uri": server.uri_of(path)}


async def apply_draft(server: Server, document: Document) -> Status:
    run = await run_sync(open_run, folder_of_draft(document.path))
    if edit := pending_edit(server, document, run):
        await run_sync(partial(apply_marked, run, document.text, edit[1], is_draft=True))
        server.draft_bases[document.path] = edit[1] + 1
        run.refresh(quietly=True)
    return run.summary()


async def save_run(server: Server, run: Run, name: str | None) -> dict[str, str] | None:
    def usable(typed: str) -> str:
        check_free(run.folder.workspace, typed)
        return typed

    if name is None:
        name = unused_id(run.folder.workspace, f"{run.header.workflow_id}-edited")
        if server.client_can("experimental", "specflow", "ask"):
            asked = Variable(title="Save the run's workflow", description="Its name.", defaultValue=name)
            if (name := await ask_until_valid(server, server.uri_of(run.path), "id", asked, usable)) is None:
                return None
    path: Path = await run_sync(saving.save_run, run, name)
    server.spawn(server.show_file(path))
    return {"uri": server.uri_of(path)}


async def offer_to_save(server: Server, run: Run) -> None:
    if await offer(server, f"{run.header.name} was edited while it ran. Keep that workflow?", ["Save"]):
        try:
            await save_run(server, run, None)
        except Refusal as refusal:
            tell(server, str(refusal), types.MessageType.Warning)
