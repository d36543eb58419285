"""Follows a run until it ends or needs a person who is not there."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from specflow_ls.cli import questions
from specflow_ls.cli.job import Job
from specflow_ls.cli.keyboard import deferred_ctrl_c, discard_typeahead
from specflow_ls.cli.narration import heading, outcome_lines, place, question_lines
from specflow_ls.cli.notes import note
from specflow_ls.cli.progress import LiveProgress, PlainProgress
from specflow_ls.cli.results import work_lines
from specflow_ls.cli.still_open import StillOpen
from specflow_ls.engine import events as ev
from specflow_ls.engine.question_view import view_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.service import control
from specflow_ls.text import inert, listed

_RUNNER_EXIT_SECONDS, _EXIT_POLL_SECONDS = 1.0, 0.02


def follow(
    begin: Callable[[], Run], *, in_chat: bool = False, job: Job | None = None, only_watching: bool = False
) -> Run:
    """`begin` sets a run going. All that happens after its last refresh is told.

    `in_chat`: the person is in a conversation, which passes to the run's sessions at a pause and at the end.
    `only_watching`: the run was going already, and Ctrl-C leaves it so.
    """
    run, since = None, time.time()
    try:
        with nullcontext() if job else deferred_ctrl_c():  # or the run would go on, with nobody told of it
            run = job.begin(begin) if job else begin()
            print(heading(run) if run.header.rehearsal else f"{heading(run)}\n{place(run)}")
        is_live = sys.stdout.isatty() and not job and os.environ.get("TERM") != "dumb"
        progress = LiveProgress(run, since) if is_live else PlainProgress(run, since)
        _narrate(run, progress, in_chat)
        if job:
            job.end(run)
            progress.catch_up()
    except KeyboardInterrupt:
        if run is None:
            raise
        if only_watching:
            print(f'\nThe run is left as it is. "specflow interrupt {run.id}" would halt it.', file=sys.stderr)
            raise
        print("\nInterrupting…" if run.record.needs_runner else "", file=sys.stderr)
        control.interrupt(open_run(run.folder))
        PlainProgress(run, time.time()).catch_up()
    deadline = time.monotonic() + _RUNNER_EXIT_SECONDS
    while run.finished and run.pid and time.monotonic() < deadline:
        time.sleep(_EXIT_POLL_SECONDS)
        run.refresh()
    print("\n".join(outcome_lines(run, work_lines(run))))
    if run.finished and sys.stdin.isatty():
        with suppress(KeyboardInterrupt):
            _make_offers(run, in_chat)
    return run


def _make_offers(run: Run, in_chat: bool) -> None:
    if run.status == "success" and run.was_edited:
        from specflow_ls.cli.edit import offer_to_save

        offer_to_save(run)
    sessions = [run.shown(name) for name, session in run.record.sessions.items() if session.acp_session_id]
    offer = f"Chat with a session ({listed(sessions)}), or Enter to go back: "
    while in_chat and sessions and (typed := (questions.ask_line(offer) or "").strip()):
        _chat(run, typed)


def _chat(run: Run, session: str) -> None:
    from specflow_ls.cli.resume import converse

    try:
        converse(open_run(run.folder), run.session_at(session))
    except Refusal as refusal:
        note(refusal)


def _edit(run: Run) -> None:
    from specflow_ls.cli.edit import edit_in_editor

    try:
        edit_in_editor(open_run(run.folder))
    except Refusal as refusal:
        note(refusal)


def _narrate(run: Run, progress: PlainProgress, in_chat: bool) -> None:
    """An item's question is asked while the other items go on. What they do meanwhile is told after the answer."""
    can_ask, left_open, elsewhere = sys.stdin.isatty(), set[str](), Run(run.folder)

    def next_question() -> ev.Asked | None:
        waiting = [one for one in run.waiting if one.id not in left_open] if can_ask else []
        return waiting[-1 if waiting[-1].proposal else 0] if waiting else None

    while True:
        with progress.showing(), RunSleeper() as sleeper:
            progress.catch_up()
            while run.status == "running" and not next_question():
                progress.update()
                sleeper.follow(run)
                sleeper.sleep(progress.seconds_to_update())
                progress.catch_up()
        if (question := next_question()) is None:
            return
        if not ask_person(run, question, in_chat, elsewhere):
            if run.status != "running":
                return
            left_open.add(question.id)


def ask_person(run: Run, question: ev.Asked, in_chat: bool, elsewhere: Run | None = None) -> bool:
    """False if the person leaves the question open. `elsewhere` is the same run, to be read without telling of it."""
    (elsewhere := elsewhere or Run(run.folder)).refresh(quietly=True)
    still_open = StillOpen(elsewhere, question)
    discard_typeahead()
    lines = question_lines(run, question)
    values: dict[str, Any] = {}
    if question.ends_with_play:
        note("\n".join(lines))
        choice = _at_pause(run, question, still_open, in_chat)
    else:
        choice, values = questions.respond(lines, view_of(question), still_open)
    if not still_open():
        return True
    if choice is None:
        return False
    from specflow_ls.cli.unapplied import settle_edits

    try:
        settle_edits(elsewhere, question)
        control.answer(elsewhere, choice, question.id, values)
    except Refusal as refusal:
        note(refusal)
    return True


def _at_pause(run: Run, question: ev.Asked, still_open: StillOpen, in_chat: bool) -> str | None:
    session = run.shown(run.header.paused_session(question) or "")
    if session and in_chat:
        _chat(run, session)
    elif session:
        print(inert(run.record.nodes[question.node].output or "").strip(), file=sys.stderr)
    more = "q leaves it paused" if run.status == "running" else "e edits the run, q leaves the run paused"
    ways = f"Enter goes on{f', c chats with {session}' if session else ''}, {more}: "
    while (typed := questions.ask_line(ways, still_open)) is not None and typed.strip().lower() != "q":
        if typed.strip().lower() in ("", ev.PLAY):
            return ev.PLAY
        if session and typed.strip().lower() in ("c", "chat"):
            _chat(run, session)
        elif typed.strip().lower() in ("e", "edit"):
            _edit(run)
    return None
