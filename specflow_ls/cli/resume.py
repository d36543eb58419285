"""`specflow resume`: a chat with one of a run's sessions."""

import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from specflow_ls.cli import exits, questions
from specflow_ls.cli.look import named_run
from specflow_ls.cli.narration import label
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.runs.chat import Chat, check_session
from specflow_ls.runs.log import LogReader
from specflow_ls.runs.observe import Run
from specflow_ls.wording import inert, one_line, quoted


def resume(arguments: Namespace) -> int:
    run = named_run(arguments)
    if arguments.print:
        check_session(run.record, arguments.session, live=False)
        _show_history(run, arguments.session, PlainTranscript(with_prompts=True))
        return exits.SUCCESS
    return converse(run, arguments.session)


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
            if opened["step"]:
                _note(f"Step {quoted(opened['step'])} is paused: the last reply here becomes its output.")
            _note("Enter sends, Alt-Enter starts a new line, Ctrl-C cancels a turn, Ctrl-D leaves.")
        for text in _typed_prompts() if interactive else _piped_prompts():
            chat.prompt(text)
            done = _receive(chat, view)
            if "error" in done or "cancelled" in done:
                _note(done.get("error", "Cancelled."))
                if not interactive:
                    return exits.FAILED
    return exits.SUCCESS


def _opening_view(run: Run, session: str) -> PlainTranscript:
    from specflow_ls.cli.chat_view import RichTranscript

    _note(f"{label(run)}, session {session}, agent {run.header.sessions[session]}")
    view = RichTranscript()
    _show_history(run, session, view)
    view.streaming = True
    return view


def _show_history(run: Run, session: str, view: PlainTranscript) -> None:
    for entry in LogReader(run.folder.log).read():
        if entry.get("session") == session and entry.get("purpose") in ("step", "chat"):
            view.show(entry)
    view.end_turn()


def _receive(chat: Chat, view: PlainTranscript) -> Message:
    """Shows the runner's messages up to `done`, and gives that one. Meanwhile Ctrl-C cancels the turn."""
    usual = signal.signal(signal.SIGINT, lambda *_: chat.cancel())
    try:
        for message in chat.events():
            if message["kind"] == "permission":
                view.end_turn()
                _permit(chat, message)
            else:
                view.show(message)
    finally:
        view.end_turn()
        signal.signal(signal.SIGINT, usual)
    return message


def _permit(chat: Chat, request: Message) -> None:
    _note(f"The agent asks for permission: {one_line(request['title'], 1000)}\n{request['detail']}".strip())
    if not sys.stdin.isatty():
        _note("There is no terminal to ask on, so it is refused.")
        chat.permit(None)
        return
    try:
        chat.permit(questions.choose(request["labels"]))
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
