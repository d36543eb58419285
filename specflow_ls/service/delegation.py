"""What an agent may do to a run, over MCP. It never answers in a person's place, nor gets round a question."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.record import Record
from specflow_ls.engine.reducers import apply_event
from specflow_ls.engine.revisions.consent import judged_steps
from specflow_ls.refusal import Refusal
from specflow_ls.runs.notifying import needs_person
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.journal import JournalReader
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.text import quoted


def check_may_play(run: Run) -> None:
    if held := [one for one in run.waiting if needs_person(run.header, one)]:
        raise Refusal(
            f"Only the person can answer this. Tell them that run {run.id} waits: {held[0].text}", "needs-person"
        )


def check_may_edit(run: Run) -> None:
    if held := next(filter(_is_supervisors_edit, run.waiting), None):  # which another edit would withdraw
        raise Refusal(f"The person has to answer first. Tell them that run {run.id} waits: {held.text}", "needs-person")


def check_may_continue(run: Run, again_from: str | None) -> None:
    """A continued run asks most open questions again. To pass one of the rest is the person's to do."""
    if not run.finished or run.damage:
        return
    record = Record(run.first_header)
    for event in JournalReader(run.folder.journal).read():
        if not isinstance(event, ev.RunEnded):
            apply_event(record, event)
    for question in record.questions.values():
        if question.kind == "checkpoint":
            is_asked_again = ev.SUPERVISOR in record.sessions and again_from is None
            is_lost = needs_person(run.header, question) and not is_asked_again
        else:
            is_lost = _is_supervisors_edit(question)
        if is_lost:
            raise Refusal(
                f"Only the person can continue run {run.id}, since it waited for them: {question.text}", "needs-person"
            )


def check_may_prompt(run: Run, session: str) -> None:
    paused = [one.node for one in run.waiting if run.header.paused_session(one) == session]
    if judged := paused and judged_steps(read_state(run.folder).graph).intersection(paused):
        raise Refusal(
            f"The reply would replace the output of {quoted(min(judged))}, which a gate or command reads. "
            "Only the person can do that.",
            "needs-person",
        )


def _is_supervisors_edit(question: ev.Asked) -> bool:
    return question.proposal is not None and question.proposal.by == "supervisor"
