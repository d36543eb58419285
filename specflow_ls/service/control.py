"""Steers a run. Each call returns once the journal has the result, and is harmless to repeat."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from specflow_ls.agents.turn import permission_choice
from specflow_ls.engine.events import WORDS, Asked, BreakpointsSet
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import TIED_TO, ControlRequest, SetBreakpoints, ask_runner, tell_live_runner
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.undone import check_work_is_there
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workflow.forms import ACCEPT, read_answer

_PLAIN_WORDS = {"allow": True, "deny": False, "reject": False}


def play(run: Run, asked: int | None = None) -> None:
    """`asked` is how many questions the run had asked when the person looked. A later pause is not passed."""
    pauses = [one for one in run.record.questions.values() if one.ends_with_play]
    seen = [one.id for one in pauses if asked is None or one.number <= asked]
    if pauses and not seen:
        raise Refusal(f"Run {run.id[:6]} has come to another pause meanwhile. Look at that first.", "outdated")
    if run.damage or run.abandoned or run.record.can_play:
        _check_may_go_on(run)
        _send(run, {"op": "play", "seen": seen})


def set_breakpoints(run: Run, breaks: BreakpointsSet, *, and_play: bool = False) -> None:
    run.check_no_attempt()
    request: SetBreakpoints = {"op": "set-breakpoints", "event": breaks.model_dump()}
    claim(run.folder)
    if and_play:
        _check_may_go_on(run)
        request["seen"] = list(run.record.questions)
    if not run.finished:
        _send(run, request)


def pause(run: Run) -> None:
    """Returns once the request is in the journal. What is running finishes first."""
    if run.record.needs_runner and not run.abandoned:
        _send(run, {"op": "pause"})


def interrupt(run: Run) -> None:
    if run.record.needs_runner and run.pid and not run.damage:
        _send(run, {"op": "interrupt"})


def stop(run: Run) -> None:
    if not run.finished:
        _send(run, {"op": "stop"})


def dismiss(folder: RunFolder, reason: str) -> None:
    """Interrupts the run if it is at work, and has its runner leave, even if an agent then forgets its sessions."""
    tell_live_runner(folder, {"op": "dismiss", "reason": reason})


def tie(folder: RunFolder) -> None:
    """The run's present runner is dismissed as soon as this process has gone, even by SIGKILL."""
    tell_live_runner(folder, {"op": "tie", "pid": os.getpid()})


@contextmanager
def tying_new_runners() -> Iterator[None]:
    """Ties each runner that this process starts from its first moment, when it cannot be reached yet."""
    os.environ[TIED_TO] = str(os.getpid())
    try:
        yield
    finally:
        del os.environ[TIED_TO]


def answer(run: Run, choice: str, question_id: str | None = None, values: Mapping[str, object] | None = None) -> None:
    """`values` fill in an agent's form, or hold the person's own words."""
    question = find_question(run, question_id)
    content: dict[str, object] = {}
    if question.kind == "elicitation":
        choice, content = read_answer(question.fields, choice, values or {})
    elif question.fields and choice in question.form_choices:
        if not str((values or {}).get(WORDS, "")).strip():
            raise Refusal(f'{quoted(choice)} needs your own words, as the value of "{WORDS}".', "invalid-input")
        content = read_answer(question.fields, ACCEPT, values or {})[1]
    elif values:
        raise Refusal(
            f"Question {question.id} takes no values{f' with {quoted(choice)}' if question.fields else ''}.",
            "invalid-input",
        )
    else:
        choice = meant_choice(choice, question.choices)
    if question.kind != "elicitation" and choice not in question.choices:
        raise Refusal(
            f"{quoted(choice)} does not answer question {question.id}. {suggestion(choice, question.choices)}",
            "invalid-input",
        )
    if not question.in_turn:
        _check_may_go_on(run)
    _send(run, {"op": "answer", "id": question.id, "choice": choice, "values": content})


def meant_choice(typed: str, choices: Collection[str]) -> str:
    """`allow` and `deny` stand for a permission's options."""
    if typed in _PLAIN_WORDS and typed not in choices:
        return permission_choice(choices, allow=_PLAIN_WORDS[typed]) or typed
    return typed


def find_question(run: Run, question_id: str | None) -> Asked:
    waiting = {question.id: question for question in run.waiting}
    if question_id is not None:
        if question_id not in waiting:
            now = f"It waits for {listed(waiting)}." if waiting else f"Its status is {run.status}."
            raise Refusal(f"Run {run.id} does not wait for question {quoted(question_id)}. {now}", "not-found")
        return waiting[question_id]
    if not waiting:
        raise Refusal(f"Run {run.id} waits for no answer. Its status is {run.status}.", "wrong-state")
    if len(waiting) > 1:
        raise several_questions(run, run.waiting)
    return run.waiting[0]


def several_questions(run: Run, questions: list[Asked]) -> Refusal:
    names = listed([one.id + f" at {run.shown(one.node)}" * ("/" in one.node) for one in questions])
    return Refusal(f"Run {run.id} waits for several answers ({names}). Name one with --to.", "ambiguous")


def _check_may_go_on(run: Run) -> None:
    if not run.damage and (run.abandoned or not run.record.needs_runner):
        claim(run.folder)
        check_work_is_there(run, run.record)


def _send(run: Run, request: ControlRequest) -> None:
    run.check_undamaged()
    ask_runner(run.folder, request).close()
