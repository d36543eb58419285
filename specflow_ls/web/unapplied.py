"""The edits that a run lacks, for a page that is about to let it go on."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypedDict

from anyio.to_thread import run_sync

from specflow_ls.engine.events import Asked
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.service import control
from specflow_ls.service.arguments import Answer
from specflow_ls.service.documents import DocumentHost
from specflow_ls.service.drafts import draft_path
from specflow_ls.service.unapplied import Buffers, Unapplied, check_still_asked, note_while_at_work, unapplied_edits
from specflow_ls.web.arguments import GoingOn, SettleEdit


class UnappliedEdit(TypedDict):
    id: str
    text: str
    diff: list[str]
    notes: list[str]
    canApply: bool


def _described(edit: Unapplied) -> UnappliedEdit:
    diff = [] if edit.fault else edit.diff()
    return {"id": edit.id, "text": edit.text, "diff": diff, "notes": edit.notes, "canApply": not edit.fault}


class EditOffers:
    def __init__(self, host: DocumentHost, open_run: Callable[[str], Awaitable[Run]]) -> None:
        self._host, self._open = host, open_run

    async def offers(self, of: GoingOn) -> list[UnappliedEdit]:
        edits, _ = await self._find(of)
        return await run_sync(lambda: [*map(_described, edits)])

    async def settle(self, choice: SettleEdit) -> None:
        edits, question = await self._find(choice)
        if (edit := next((one for one in edits if one.id == choice.edit), None)) is None:
            raise Refusal("The edit has changed meanwhile, so nothing was applied. Cancel, and try again.", "outdated")
        await run_sync(edit.apply if choice.apply else edit.decline)
        if question:
            check_still_asked(edit.run, question)

    async def answer(self, answer: Answer) -> str | None:
        """Tells of an edit that could not be offered, since the run is at work."""
        run = await self._open(answer.run_id)
        await run_sync(control.answer, run, answer.choice, answer.id, answer.values)
        with suppress(Refusal, OSError):  # the answer stands
            buffers = self._buffers(run)
            return await run_sync(lambda: note_while_at_work(run, buffers()))
        return None

    def _buffers(self, run: Run) -> Callable[[], Buffers]:
        """What it gives analyses the text, which takes a thread."""
        source, draft = None, None
        if self._host.has_editor:
            with suppress(Refusal):  # a run outlasts its file
                source = self._host.source(run.path)
            draft = self._host.buffer(draft_path(run))
        return lambda: Buffers(source.analysis if source else None, draft)

    async def _find(self, of: GoingOn) -> tuple[list[Unapplied], Asked | None]:
        run = await self._open(of.run_id)
        question, buffers = control.find_question(run, of.question) if of.question else None, self._buffers(run)
        edits = await run_sync(lambda: unapplied_edits(run, buffers(), question))
        return edits, question
