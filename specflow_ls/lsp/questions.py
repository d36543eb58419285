"""What the server needs from the person: answers for a run, variable values, a terminal."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import anyio
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.agents.program import Terminal
from specflow_ls.engine.events import Asked
from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.dialogs import pick
from specflow_ls.lsp.messages import offer, tell
from specflow_ls.lsp.playing import settle_edits
from specflow_ls.lsp.progress import title_of
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.chat import resume_command
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.trees import files_to_show
from specflow_ls.service import control
from specflow_ls.service.drafts import open_draft
from specflow_ls.service.replies import describe_variables
from specflow_ls.text import inert
from specflow_ls.workflow.forms import FormField
from specflow_ls.workflow.model import Variable
from specflow_ls.workflow.output_schema import schema_fault
from specflow_ls.workflow.variables import why_unfit
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.writing import replace_file

_CHAT, _EDIT, _COMPARE = "chat", "edit", "Compare…"
_LONGEST_DETAIL = 1500


async def put_to_person(server: Server, run: Run, question: Asked) -> None:
    """A dismissed message leaves the question open, and its lenses remain."""
    session = run.header.paused_session(question)
    detail = question.detail if len(question.detail) <= _LONGEST_DETAIL else question.detail[:_LONGEST_DETAIL] + "…"
    who = title_of(run) if run.header.attempt else run.header.name
    item = run.record.held_by(question)
    opening = f"In {who}, item {shown_address(run.record, item)} waits." if item else f"{who} is paused."
    text = "\n".join(
        [
            f"{opening} {question.text}",
            *(f"● {line}" for line in question.option_lines),
            f"● {detail}" if question.option_lines and detail else detail,
        ]
    ).strip()
    for path in await anyio.to_thread.run_sync(files_to_show, run, question):
        await server.show_file(path)
    if question.kind == "consent":  # a message has room for only a part of the edit
        path = run.folder.path / f"consent-{question.id}.diff"
        with suppress(OSError, Refusal):
            replace_file(run.folder.workspace.root, path, inert(question.detail).encode(), mode=PRIVATE_FILE)
            await server.show_file(path)
    # An editor's first button or row is its default. A list opens only when asked for, since it takes the keyboard.
    choices = sorted(question.choices, key=lambda choice: choice != question.default)
    buttons = {question.name_of(choice): choice for choice in choices}
    has_list = bool(question.trade_offs) and server.client_can("experimental", "specflow", "dialogs")
    more = {_COMPARE: has_list, _CHAT: session, _EDIT: question.kind == "checkpoint"}
    choice = await offer(server, text, [*buttons, *(name for name, applies in more.items() if applies)])
    if has_list and choice == _COMPARE:
        rows = {key: question.labels.get(key, "") for key in choices}
        choice = await pick(server, question.text, rows, question.trade_offs)
    try:
        if session and choice == _CHAT:
            await open_terminal(server, resume_command(run, session))
        elif question.kind == "checkpoint" and choice == _EDIT:
            await server.show_file(await anyio.to_thread.run_sync(lambda: open_draft(open_run(run.folder))))
        elif choice:
            await give_answer(server, run, question, buttons.get(choice, choice), None)
    except Refusal as refusal:
        tell(server, str(refusal), types.MessageType.Warning)


async def give_answer(server: Server, run: Run, question: Asked, choice: str, values: Mapping[str, Any] | None) -> None:
    """Accepting a form asks for its values, unless they are given."""
    if not await settle_edits(server, await anyio.to_thread.run_sync(open_run, run.folder), question):
        return
    if choice in question.form_choices and question.fields and values is None:
        if server.client_can("experimental", "specflow", "ask"):
            variables = {field.name: _as_variable(field) for field in question.fields}
            if (values := await ask_variables(server, server.uri_of(run.path), variables)) is None:
                return
        elif any(field.required and field.default is None for field in question.fields):
            flags = " ".join(f"-D{shlex.quote(field.name)}=…" for field in question.fields)
            raise Refusal(
                f"Fill in this form in a terminal: specflow answer {run.id} {choice} --to {question.id} {flags}"
            )
    await anyio.to_thread.run_sync(lambda: control.answer(open_run(run.folder), choice, question.id, values))


def _as_variable(field: FormField) -> Variable:
    about = {
        "title": field.title,
        "description": f"{field.description} ({field.hint})".strip(),
        "required": field.required,
    }
    return Variable.model_validate(about | {"defaultValue": field.default_text})


async def ask_variables(server: Server, uri: str, variables: dict[str, Variable]) -> dict[str, str] | None:
    """None if the person cancels."""
    described = describe_variables(variables)
    values = await server.protocol.send_request_async("specflow/ask", {"uri": uri, "variables": described})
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
