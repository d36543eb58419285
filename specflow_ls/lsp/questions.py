"""What the server needs from the person: answers for a run, variable values, a terminal."""

import shlex
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from anyio.to_thread import run_sync
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.agents.program import Terminal
from specflow_ls.engine.events import Answered, Asked
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.question_view import DETAILS, READ_AND_ANSWER, Option, QuestionView
from specflow_ls.lsp.dialogs import pick
from specflow_ls.lsp.messages import as_plain_text, offer, tell
from specflow_ls.lsp.playing import settle_edits
from specflow_ls.lsp.progress import title_of
from specflow_ls.lsp.question_files import file_of_question, has_question_lenses, open_question
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.unsaved import save_shown
from specflow_ls.refusal import Refusal
from specflow_ls.runs.chat import resume_command
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.questions import describe, shown_files
from specflow_ls.service import control
from specflow_ls.service.drafts import open_draft
from specflow_ls.service.replies import describe_variables
from specflow_ls.text import listed, one_line, quoted
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.model import Variable
from specflow_ls.workflow.output_schema import schema_fault
from specflow_ls.workflow.variables import why_unfit

_CHAT, _EDIT, _COMPARE = "Chat", "Edit run", "Compare…"
_ROOM, _ROOM_WHEN_CUT = 700, 200  # characters
_LONGEST_MESSAGE = 1000  # VS Code drops the rest
_ROW, _PADDING = 58, 4  # in characters. VS Code squeezes buttons that need more, down to their first letter


async def put_to_person(server: Server, run: Run, question: Asked) -> None:
    """A dismissed message leaves the question open, and its lenses remain."""
    with _refusals_told(server):
        for file in await run_sync(shown_files, run, question):
            if file.exists:
                await server.show_file(file.path)
        is_shown = question.kind == "consent" and await open_question(server, run, question)
        await _offer(server, run, question, is_shown=is_shown and not has_question_lenses(server))


async def show_whole(server: Server, run: Run, question: Asked) -> None:
    """An editor that has no lenses in the question's file gets the answers in a message beside it."""
    with _refusals_told(server):
        if not await open_question(server, run, question):
            answering = f"specflow answer {run.id} CHOICE --to {question.id}"
            choices = ", ".join(question.choices)
            raise Refusal(f"Read {file_of_question(run, question.id)}, and run this with one of {choices}: {answering}")
        if not has_question_lenses(server):
            await _offer(server, run, question, is_shown=True)


def withdraw(server: Server, run: Run, question_id: str) -> None:
    """Asks the editor to take away what it shows of a question that has ended. Not every editor can."""
    for request_id in server.question_messages.pop((run.id, question_id), ()):
        server.protocol.notify(types.CANCEL_REQUEST, types.CancelParams(request_id))
    if has_question_lenses(server):
        server.protocol.notify("specflow/questionEnded", {"uri": server.uri_of(file_of_question(run, question_id))})


@contextmanager
def _refusals_told(server: Server) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        tell(server, str(refusal), types.MessageType.Warning)


async def _offer(server: Server, run: Run, question: Asked, *, is_shown: bool) -> None:
    if not await _still_waits(run, question):
        return
    view = describe(run, question)
    text, buttons, is_whole = _message(server, run, question, view, is_shown=is_shown)
    session = run.header.paused_session(question)
    has_list = is_whole and bool(question.trade_offs) and server.client_can("experimental", "specflow", "dialogs")
    before = [READ_AND_ANSWER] * (view.is_approval and not is_whole)
    more = {
        _COMPARE: has_list,
        _CHAT: session,
        _EDIT: question.kind == "checkpoint",
        DETAILS: not (is_whole or before),
    }
    titles = [*before, *buttons, *(name for name, applies in more.items() if applies)]
    server.question_messages.setdefault((run.id, question.id), set()).add(request_id := uuid.uuid4().hex)
    clicked = await offer(server, text, titles, request_id)
    server.question_messages.get((run.id, question.id), set()).discard(request_id)
    option = buttons.get(clicked or "")
    if clicked is None or not await _still_waits(run, question):
        if option:
            await _tell_of_other_answer(server, run, question, view, option)
    elif clicked in (READ_AND_ANSWER, DETAILS):
        await show_whole(server, run, question)
    elif session and clicked == _CHAT:
        await open_terminal(server, resume_command(run, session))
    elif clicked == _EDIT:
        await server.show_file(await run_sync(lambda: open_draft(open_run(run.folder))))
    elif option := await _compare(server, view) if clicked == _COMPARE else option:
        await give_answer(server, run, question, option.id, None)


def _message(
    server: Server, run: Run, question: Asked, view: QuestionView, *, is_shown: bool
) -> tuple[str, dict[str, Option], bool]:
    """Its text, its options by their buttons' titles, and whether the person then has all of the question."""
    who = title_of(run) if run.header.attempt else one_line(run.header.name, 80)
    item = run.record.held_by(question)
    opening = f"In {who}, item {shown_address(run.record, item)} waits." if item else f"{who} is paused."
    buttons = _buttons(server, _default_first(view), len(_COMPARE) if question.trade_offs else 0)
    notes = [
        one.words if title == one.title else f"{number}. {one.words}"
        for number, (title, one) in enumerate(buttons.items(), 1)
        if one.description or title != one.title
    ]
    notes += [f"Read {listed(question.show)}."] * bool(question.show)
    brief = view.brief(_ROOM, notes)
    if len(as_plain_text(f"{opening} {brief.text}").encode("utf-16-le")) > 2 * _LONGEST_MESSAGE:
        brief = view.brief(_ROOM // 2, notes)
    text = brief.text
    if view.is_approval and not (brief.is_whole or is_shown):
        text = view.brief(_ROOM_WHEN_CUT).text + f" ● It has {view.size}." * bool(view.size)
        buttons = _buttons(server, brief.options, len(READ_AND_ANSWER))
    plain = {as_plain_text(title): one for title, one in buttons.items()}
    return f"{opening} {text}", plain, brief.is_whole or is_shown


def _default_first(view: QuestionView) -> list[Option]:
    """An editor's first button or row is its default."""
    return sorted(view.options, key=lambda option: option.id != view.default)


def _buttons(server: Server, options: list[Option], taken: int) -> dict[str, Option]:
    """Titles that are shortened, or could be taken for one of our own, get numbers. The message then has them whole."""
    titles = [one.title for one in options]
    is_row = server.client_can("experimental", "specflow", "dialogs")  # other editors show a list
    room = _ROW - taken - _PADDING * len(titles) if is_row else _ROOM * len(titles)
    if sum(map(len, titles)) <= room and not {*titles} & {_CHAT, _EDIT, _COMPARE, READ_AND_ANSWER, DETAILS}:
        return dict(zip(titles, options, strict=True))
    fitting = (most for most in range(_ROW, 1, -1) if sum(len("1. ") + min(len(one), most) for one in titles) <= room)
    longest = next(fitting, 1)
    return {f"{number}. {one_line(one.title, longest)}": one for number, one in enumerate(options, 1)}


async def _compare(server: Server, view: QuestionView) -> Option | None:
    """A list opens only when asked for, since it takes the keyboard."""
    options = {one.title: one for one in _default_first(view)}
    details = {title: one.description for title, one in options.items() if one.description}
    return options.get(await pick(server, view.text, dict.fromkeys(options, ""), details) or "")


async def _still_waits(run: Run, question: Asked) -> bool:
    with suppress(Refusal):  # the run may have been deleted
        return any(one.id == question.id for one in (await run_sync(open_run, run.folder)).waiting)
    return False


async def _tell_of_other_answer(server: Server, run: Run, question: Asked, view: QuestionView, meant: Option) -> None:
    """A late click does nothing. But whoever means to refuse must learn that it has been allowed."""
    with suppress(Refusal):
        events = await run_sync(lambda: open_run(run.folder).events())
        given = {event.choice for event in events if isinstance(event, Answered) and event.id == question.id}
        for option in (one for one in view.options if one.id in given and one.allows and not meant.allows):
            tell(server, f"That came too late. The question had been answered with {quoted(option.title)}.")


async def give_answer(server: Server, run: Run, question: Asked, choice: str, values: Mapping[str, Any] | None) -> bool:
    """False if the person cancels. Accepting a form asks for its values, unless they are given."""
    run = await run_sync(open_run, run.folder)
    if not (await save_shown(server, run, question) and await settle_edits(server, run, question)):
        return False
    if choice in question.form_choices and question.fields and values is None:
        if server.client_can("experimental", "specflow", "ask"):
            variables = {field.name: _as_variable(field, question) for field in question.fields}
            if (values := await ask_variables(server, server.uri_of(run.path), variables, remember=False)) is None:
                return False
        elif any(field.required and field.default is None for field in question.fields):
            flags = " ".join(f"-D{shlex.quote(field.name)}=…" for field in question.fields)
            raise Refusal(
                f"Fill in this form in a terminal: specflow answer {run.id} {choice} --to {question.id} {flags}"
            )
    await run_sync(lambda: control.answer(open_run(run.folder), choice, question.id, values))
    return True


def _as_variable(field: FormField, question: Asked) -> Variable:
    is_form = question.kind == "elicitation"
    about = {
        "title": field.title,
        "description": f"{field.description} ({field.hint})".strip() if is_form else one_line(question.text),
        "required": field.required,
    }
    return Variable.model_validate(about | {"defaultValue": field.default_text})


async def ask_variables(
    server: Server, uri: str, variables: dict[str, Variable], *, remember: bool = True
) -> dict[str, str] | None:
    """None if the person cancels. `remember`: the editor may offer these values again the next time."""
    params = {"uri": uri, "variables": describe_variables(variables)} | ({} if remember else {"remember": False})
    values = await server.protocol.send_request_async("specflow/ask", params)
    return {str(name): str(value) for name, value in values.items()} if isinstance(values, dict) else None


def why_unfit_value(params: Any) -> str | None:
    """For a form, while a value is typed. `params` has the variable's `schema`, and the `value` as text."""
    match params:
        case {"schema": dict(schema), "value": str(value)} if schema_fault(schema) is None:
            why = why_unfit(Variable.model_validate({"schema": schema}), value)
            return why and f"The value {why}."
    return None


async def open_terminal(server: Server, terminal: Terminal) -> None:
    if server.client_can("experimental", "specflow", "terminal"):
        with suppress(JsonRpcException):
            await server.protocol.send_request_async("specflow/openTerminal", terminal)
            return
    command = shlex.join([terminal["command"], *terminal["args"]])
    tell(server, f"Run this in a terminal: cd {shlex.quote(terminal['cwd'])} && {command}")
