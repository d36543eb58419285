"""`specflow resume`: a chat with one of a run's sessions."""

import os
import shlex
import signal
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from specflow_ls.cli import exits, questions
from specflow_ls.cli.keyboard import discard_typeahead, without_echo
from specflow_ls.cli.look import named_run
from specflow_ls.cli.narration import label
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.runs.chat import Chat, borrow_session, check_session, native_session
from specflow_ls.runs.log import conversation
from specflow_ls.runs.observe import Run
from specflow_ls.wording import inert, one_line, quoted
from specflow_ls.workflow.forms import FormField


def resume(arguments: Namespace) -> int:
    run = named_run(arguments)
    if arguments.native:
        return _native(run, arguments.session, arguments.print)
    if arguments.print:
        check_session(run.record, arguments.session, live=False)
        _show_history(run, arguments.session, PlainTranscript(with_prompts=True))
        return exits.SUCCESS
    return converse(run, arguments.session)


def _native(run: Run, session: str, only_print: bool) -> int:
    program = native_session(run, session)
    if only_print:
        print(inert(shlex.join(program.argv)))
        return exits.SUCCESS
    if run.waiting:
        _note("What is said in the agent's own program does not change any step's output.")
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the agent's program
    with closing(borrow_session(run, session)):
        return subprocess.run(program.argv, cwd=program.cwd, env={**os.environ, **program.env}).returncode


def converse(run: Run, session: str) -> int:
    interactive = sys.stdin.isatty()
    with closing(Chat(run, session)) as chat:
        view = _opening_view(run, session) if interactive else PlainTranscript(with_prompts=False)
        opened = _receive(chat, view)
        if "error" in opened or "cancelled" in opened:
            raise Refusal(opened.get("error", "Cancelled."))
        if opened["readOnly"]:
            if not interactive:
                _show_history(run, session, PlainTranscript(with_prompts=True))
            _note(f"{opened['readOnly']} This transcript is read-only.")
            return exits.FAILED
        if interactive:
            _note("")
        if opened["step"]:
            _note(f"Step {quoted(opened['step'])} is paused: the last reply here becomes its output.")
        if interactive:
            _note("Enter sends, Alt-Enter starts a new line, Ctrl-C cancels a turn, Ctrl-D leaves.")
        for text in _typed_prompts() if interactive else _piped_prompts():
            chat.prompt(text)
            done = _receive(chat, view)
            if "error" in done or "cancelled" in done:
                _note(done.get("error", "Cancelled."))
                if not interactive:
                    return exits.FAILED
            elif opened["step"] and not done["paused"]:
                _note(f"Step {quoted(opened['step'])} is no longer paused, so this reply is not its output.")
                opened["step"] = None
    return exits.SUCCESS


def _opening_view(run: Run, session: str) -> PlainTranscript:
    from specflow_ls.cli.chat_view import RichTranscript

    _note(f"{label(run)}, session {session}, agent {run.header.sessions[session]}")
    view = RichTranscript()
    _show_history(run, session, view)
    view.streaming = True
    return view


def _show_history(run: Run, session: str, view: PlainTranscript) -> None:
    for entry in conversation(run.folder.log, session):
        view.show(entry)
    view.end_turn()


def _receive(chat: Chat, view: PlainTranscript) -> Message:
    """Shows the runner's messages up to `done`, and gives that one. Meanwhile Ctrl-C cancels the turn."""
    usual = signal.signal(signal.SIGINT, lambda *_: chat.cancel())
    try:
        with without_echo():
            for message in chat.events():
                if message["kind"] in ("permission", "elicitation"):
                    view.end_turn()
                    _respond(chat, message)
                else:
                    view.show(message)
    finally:
        view.end_turn()
        signal.signal(signal.SIGINT, usual)
    return message


def _respond(chat: Chat, request: Message) -> None:
    asks = "asks for permission" if request["kind"] == "permission" else "asks"
    _note(f"The agent {asks}: {one_line(request['title'], 20_000)}\n{request['detail']}".strip())
    if not sys.stdin.isatty():
        _note("There is no terminal to ask on, so it is refused.")
        chat.respond(None, {})
        return
    try:
        discard_typeahead()
        chat.respond(*questions.respond(request["labels"], [FormField(**field) for field in request["fields"]]))
    except KeyboardInterrupt:
        chat.cancel()


def _piped_prompts() -> Iterator[str]:
    for line in sys.stdin.buffer:
        try:
            text = line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise Refusal("A line on stdin is not UTF-8.") from None
        if text.strip():
            yield text


def _typed_prompts() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session: PromptSession[str] = PromptSession([("bold ansicyan", "you> ")], key_bindings=keys)
    while True:
        print()
        try:
            text = session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if text.strip() in ("/exit", "/quit"):
            return
        if text.strip():
            yield text


def _note(text: str) -> None:
    print(inert(text), file=sys.stderr)
