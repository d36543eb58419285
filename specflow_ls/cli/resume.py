"""`specflow resume`: a chat with one of a run's sessions."""

import os
import shlex
import signal
import subprocess
import sys
from argparse import Namespace
from contextlib import closing

from specflow_ls.cli import exits
from specflow_ls.cli.named_run import named_run
from specflow_ls.cli.narration import label
from specflow_ls.cli.notes import note
from specflow_ls.cli.talking import KEYS, piped_prompts, receive, show_history, typed_prompts
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.engine.addresses import SessionId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.chat import Chat, borrow_session, check_session, native_session
from specflow_ls.runs.observe import Run
from specflow_ls.system.programs import startable
from specflow_ls.text import inert, quoted


def resume(arguments: Namespace) -> int:
    run = named_run(arguments)
    session = run.session_at(arguments.session)
    if arguments.native:
        return _native(run, session, arguments.print)
    if arguments.print:
        check_session(run.record, session, live=False)
        show_history(run.folder.log, session, PlainTranscript(with_prompts=True))
        return exits.SUCCESS
    return converse(run, session)


def _native(run: Run, session: SessionId, only_print: bool) -> int:
    program = native_session(run, session)
    if only_print:
        print(inert(shlex.join(program.argv)))
        return exits.SUCCESS
    if run.waiting:
        note("What is said in the agent's own program does not change any step's output.")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the agent's program
    with closing(borrow_session(run, session)):
        env = {**os.environ, **program.env}
        return subprocess.run(startable(program.argv, program.cwd, env), cwd=program.cwd, env=env).returncode


def converse(run: Run, session: SessionId) -> int:
    interactive = sys.stdin.isatty()
    with closing(Chat(run, session)) as chat:
        view = _opening_view(run, session) if interactive else PlainTranscript(with_prompts=False)
        opened = receive(chat, view)
        if "error" in opened or "cancelled" in opened:
            raise Refusal(opened.get("error", "Cancelled."))
        if opened["readOnly"]:
            if not interactive:
                show_history(run.folder.log, session, PlainTranscript(with_prompts=True))
            note(f"{opened['readOnly']} This transcript is read-only.")
            return exits.FAILED
        if interactive:
            note("")
        if opened["step"]:
            note(f"Step {quoted(opened['step'])} is paused: the last reply here becomes its output.")
        if interactive:
            note(KEYS)
        for text in typed_prompts() if interactive else piped_prompts():
            chat.prompt(text)
            done = receive(chat, view)
            if "error" in done or "cancelled" in done:
                note(done.get("error", "Cancelled."))
                if not interactive:
                    return exits.FAILED
            elif opened["step"] and not done["paused"]:
                note(f"Step {quoted(opened['step'])} is no longer paused, so this reply is not its output.")
                opened["step"] = None
    return exits.SUCCESS


def _opening_view(run: Run, session: SessionId) -> PlainTranscript:
    from specflow_ls.cli.chat_view import RichTranscript

    note(f"{label(run)}, session {run.shown(session)}, agent {run.header.sessions[session]}")
    view = RichTranscript()
    show_history(run.folder.log, session, view)
    view.streaming = True
    return view
