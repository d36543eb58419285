"""Steers a run. Each call returns once the journal has the result, and is harmless to repeat."""

from specflow_ls.engine.events import Asked
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message, ask_runner
from specflow_ls.runs.observe import Run
from specflow_ls.wording import listed, quoted, suggestion

_PLAIN_WORDS = {
    "allow": ("allow_once", "allow_always"),
    "deny": ("reject_once", "reject_always"),
    "reject": ("reject_once", "reject_always"),
}


def play(run: Run) -> None:
    """Goes on from a pause or an interruption. Any other question needs its answer."""
    if run.damage or run.status == "interrupted" or any(question.kind == "pause" for question in run.waiting):
        _send(run, {"op": "play"})


def interrupt(run: Run) -> None:
    if run.record.needs_runner and not run.abandoned:
        _send(run, {"op": "interrupt"})


def stop(run: Run) -> None:
    if not run.finished:
        _send(run, {"op": "stop"})


def answer(run: Run, choice: str, question_id: str | None = None) -> None:
    question = _question(run, question_id)
    meant = [choice, *(_PLAIN_WORDS.get(choice, ()) if question.kind == "permission" else ())]
    if (chosen := next((word for word in meant if word in question.choices), None)) is None:
        raise Refusal(
            f"{quoted(choice)} does not answer question {question.id}. {suggestion(choice, question.choices)}"
        )
    _send(run, {"op": "answer", "id": question.id, "choice": chosen})


def _question(run: Run, question_id: str | None) -> Asked:
    waiting = {question.id: question for question in run.waiting}
    if question_id is not None:
        if question_id not in waiting:
            now = f"It waits for {listed(waiting)}." if waiting else f"Its status is {run.status}."
            raise Refusal(f"Run {run.id} does not wait for question {quoted(question_id)}. {now}")
        return waiting[question_id]
    if not waiting:
        raise Refusal(f"Run {run.id} waits for no answer. Its status is {run.status}.")
    if len(waiting) > 1:
        raise Refusal(f"Run {run.id} waits for several answers ({listed(waiting)}). Name one with --to.")
    return run.waiting[0]


def _send(run: Run, request: Message) -> None:
    if run.damage:
        raise Refusal(run.damage)
    ask_runner(run.folder, request).close()
