"""A chat at the terminal: reading prompts, and showing a turn. Resume and Aflow both use it."""

import signal
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from specflow_ls.agents.turn import Request
from specflow_ls.cli import questions
from specflow_ls.cli.keyboard import discard_typeahead, without_echo
from specflow_ls.cli.notes import note
from specflow_ls.cli.transcript import PlainTranscript
from specflow_ls.engine.question_view import view_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import Message
from specflow_ls.runs.store.log import conversation
from specflow_ls.service.replies import as_question
from specflow_ls.workflow.forms import read_answer

KEYS = "Enter sends, Alt-Enter starts a new line, Ctrl-C cancels a turn, Ctrl-D leaves."


class Talk(Protocol):
    def events(self) -> Iterator[Message]: ...
    def respond(self, choice: str | None, values: Mapping[str, Any]) -> None: ...
    def cancel(self) -> None: ...


def show_history(log: Path, session: str, view: PlainTranscript) -> None:
    for entry in conversation(log, session):
        view.show(entry)
    view.end_turn()


def receive(chat: Talk, view: PlainTranscript) -> Message:
    """Shows the messages up to `done`, and gives that one. Meanwhile Ctrl-C cancels the turn."""
    usual = signal.signal(signal.SIGINT, lambda *_: chat.cancel())
    try:
        with without_echo():
            for message in chat.events():
                if message["kind"] in ("permission", "elicitation"):
                    view.end_turn()
                    _respond(chat, Request.from_message(message))
                else:
                    view.show(message)
    finally:
        view.end_turn()
        signal.signal(signal.SIGINT, usual)
    return message


def _respond(chat: Talk, request: Request) -> None:
    asks = "asks for permission" if request.kind == "permission" else "asks"
    view = view_of(as_question(request))
    lines = [f"The agent {asks}: {view.text}", *view.lines()]
    if not sys.stdin.isatty():
        note("\n".join([*lines, "There is no terminal to ask on, so it is refused."]))
        chat.respond(None, {})
        return
    try:
        discard_typeahead()
        choice, values = questions.respond(lines, view)
        chat.respond(*read_answer(request.fields, choice, values) if choice and request.fields else (choice, values))
    except KeyboardInterrupt:
        chat.cancel()


def piped_prompts() -> Iterator[str]:
    for line in sys.stdin.buffer:
        try:
            text = line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError as error:
            raise Refusal("A line on stdin is not UTF-8.", "invalid-input") from error
        if text.strip():
            yield text


def typed_prompts() -> Iterator[str]:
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
