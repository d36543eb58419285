"""Before a run goes on, offers to apply the edits that it lacks."""

from contextlib import suppress
from functools import partial

from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import StrictBool

from specflow_ls.engine.events import Asked
from specflow_ls.lsp.dialogs import confirm_whole
from specflow_ls.lsp.draft_bases import note_revision
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.service.arguments import OfRun
from specflow_ls.service.drafts import draft_path
from specflow_ls.service.unapplied import (
    Buffers,
    Unapplied,
    check_still_asked,
    is_at_work,
    note_while_at_work,
    unapplied_edits,
)

_APPLY, _WITHOUT, _LEAVE = "Apply and go on", "Go on without it", "Leave it waiting"


class Play(OfRun):
    with_edits: StrictBool | None = None  # None asks, if there are any
    seen: list[str] | None = None  # the questions that waited when the lens was drawn

    def is_late_for(self, run: Run) -> bool:
        """The second half of a double click must not pass the next pause."""
        return self.seen is not None and any(one.ends_with_play and one.id not in self.seen for one in run.waiting)


async def settle_edits(server: Server, run: Run, question: Asked | None = None, apply: bool | None = None) -> bool:
    """False if the person cancels."""
    settled, chosen = set[str](), dict[str, bool]()
    if question and is_at_work(run):
        with suppress(Refusal):  # the file may be unreadable
            if note := await run_sync(note_while_at_work, run, await _buffers(server, run)):
                tell(server, note, types.MessageType.Warning)
        return True
    while apply is not False:
        buffers, before = await _buffers(server, run), {one.id for one in run.waiting}
        edits = await run_sync(partial(unapplied_edits, run, buffers, question, with_declined=bool(apply)))
        if (edit := next((one for one in edits if one.id not in settled), None)) is None:
            break
        if apply is None and edit.id not in chosen:
            if (choice := await _ask(server, edit)) in (None, _LEAVE):
                return False
            chosen[edit.id] = choice == _APPLY
            await run_sync(partial(run.refresh, quietly=True))
            if before != {one.id for one in run.waiting}:  # a message can be clicked hours later
                raise Refusal(f"Run {run.id[:6]} has moved on meanwhile, so nothing was done.", "outdated")
            continue  # the text may have changed meanwhile
        await run_sync(edit.apply if apply or chosen[edit.id] else edit.decline)
        settled.add(edit.id)
        note_revision(server, run)
    if settled and question:
        check_still_asked(run, question)
    return True


async def _buffers(server: Server, run: Run) -> Buffers:
    draft, buffers = server.document_at(draft_path(run)), Buffers()
    if server.document_at(run.path) or run.path.is_file():
        buffers = Buffers(await server.analysis_of(run.folder.workspace, run.path))
    if draft:
        buffers = buffers._replace(draft=draft.text, draft_base=server.draft_bases.get(draft.path))
    return buffers


async def _ask(server: Server, edit: Unapplied) -> str | None:
    lines = await run_sync(lambda: edit.notes if edit.fault else [*edit.diff(), "", *edit.notes])
    choices = [_LEAVE if edit.fault else _APPLY, _WITHOUT]  # Enter takes the first
    file = edit.run.folder.path / "not-applied.diff"
    return await confirm_whole(server, edit.text, lines, choices, file, repeated=_WITHOUT if edit.fault else _APPLY)
