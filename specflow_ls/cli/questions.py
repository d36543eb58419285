"""Asks the person at the terminal. Questions go to stderr, so that stdout can be piped."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from specflow_ls.cli.notes import note
from specflow_ls.cli.still_open import StillOpen
from specflow_ls.engine.question_view import Option, QuestionView
from specflow_ls.refusal import Refusal
from specflow_ls.service.control import meant_choice
from specflow_ls.service.start import variable_choices
from specflow_ls.text import counted, flat, one_line
from specflow_ls.workflow.forms import ACCEPT, FormField, read_answer
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.variables import value_faults, variable_type


def ask_line(label: str, still_open: StillOpen | None = None) -> str | None:
    """None on Ctrl-D, or once `still_open` turns false because somebody else has answered."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(label, output=create_output(sys.stderr))
    if sys.platform != "win32":  # which has no signal for a resized window
        session.app.terminal_size_polling_interval = None

    async def watch() -> None:
        if still_open:
            await still_open.until_closed()
            if not session.app.is_done:
                session.app.exit(exception=EOFError)

    def start_watching() -> None:
        session.app.create_background_task(watch())

    try:
        return session.prompt(pre_run=start_watching)
    except EOFError:
        return None


def confirm(question: str, *, by_default: bool = True) -> bool:
    answer = ask_line(f"{question} [{'Y/n' if by_default else 'y/N'}] ")
    return answer is not None and (answer.strip().lower() in ("y", "yes") if answer.strip() else by_default)


def ask_variable(workflow: Workflow, name: str) -> str:
    """Until the value fits."""
    variable = workflow.variables[name]
    if variable.description:
        note(variable.description.strip())
    choices = variable_choices(variable)
    # Choices that are numbers themselves get none.
    numbered = {} if any(map(str.isdigit, choices)) else {str(number): one for number, one in enumerate(choices, 1)}
    for number, choice in enumerate(choices, 1):
        print(f"  {f'{number}.' if numbered else '-'} {one_line(choice)}", file=sys.stderr)
    hint = "" if choices or variable.schema_ is None else f" [{variable_type(variable)}]"
    label = f"{one_line(variable.title)} ({name})" if variable.title else name
    while (typed := ask_line(f"{label}{hint}: ")) is not None:
        if not typed.strip():
            continue
        value = numbered.get(typed.strip(), typed.strip()) if choices else typed
        if not (fault := dict(value_faults(workflow, {name: value})).get(name)):
            return value
        note(fault)
    raise Refusal(f"The run needs a value for {name}.", "invalid-input")


def choose(labels: Mapping[str, str]) -> str | None:
    """By number, name or label."""
    for number, (choice, label) in enumerate(labels.items(), 1):
        note(f"  {number}. {flat(choice)}{f' ({flat(label)})' if label else ''}")
    return _read_choice(labels)


def _read_choice(
    labels: Mapping[str, str], still_open: StillOpen | None = None, default: str | None = None
) -> str | None:
    """Without a `default`, a stray Enter decides nothing."""
    numbered = {str(number): choice for number, choice in enumerate(labels, 1)}
    prompt = f"Your choice (Enter takes {one_line(default)}): " if default else "Your choice: "
    while (typed := ask_line(prompt, still_open)) is not None:
        if default and not typed.strip():
            return default
        if (choice := meant_choice(numbered.get(typed.strip(), typed.strip()), labels)) in labels:
            return choice
        labelled = [key for key, label in labels.items() if label and label.casefold() == typed.strip().casefold()]
        if len(labelled) == 1:
            return labelled[0]
        print(f"Type a number from 1 to {len(labels)}, or a name. Ctrl-D leaves this open.", file=sys.stderr)
    return None


def respond(
    lines: list[str], view: QuestionView, still_open: StillOpen | None = None
) -> tuple[str | None, dict[str, Any]]:
    """Shows the question's `lines` and options. Gives a choice, and the form's values if it takes them."""
    options = [line for number, one in enumerate(view.options, 1) for line in _option_lines(number, one)]
    unread = _page(lines, len(options), still_open) if view.is_approval else lines
    if unread is not lines:  # an Enter too many must not answer
        view = replace(view, default=None)
    if unread is None and still_open and not still_open():
        return None, {}
    if unread is None:
        note("You have not seen all of it, so these are left:")
        view = replace(view, options=[one for one in view.options if not one.allows])
        unread, options = (
            [],
            [line for number, one in enumerate(view.options, 1) for line in _option_lines(number, one)],
        )
    note("\n".join([*unread, *options]))
    labels = {one.id: one.title for one in view.options}
    choice = _read_choice(labels, still_open, view.default) if labels else None
    if choice is None or choice not in view.form_choices:
        return choice, {}
    values: dict[str, Any] = {}
    for field in view.inputs:
        if (value := _fill_in(field, still_open)) is None:
            return None, {}
        values |= value
    return choice, values


def _option_lines(number: int, option: Option) -> list[str]:
    name = "" if option.id.casefold() == option.title.casefold() else f" ({flat(option.id)})"
    width = max(shutil.get_terminal_size().columns - 1, 30)
    about = textwrap.wrap(option.description, width, initial_indent="     ", subsequent_indent="     ")
    return [f"  {number}. {option.title}{name}", *about]


def _page(lines: list[str], rows_after: int, still_open: StillOpen | None) -> list[str] | None:
    """A screen at a time, so that nothing has scrolled away unseen. Gives the last one, or None if the person stops."""
    columns, height = _screen_size()
    room, rows = max(height - 2, 3), [row for line in lines for row in _screen_rows(line, columns)]
    if len(rows) + rows_after <= room:
        return lines
    at = 0
    while at < len(rows) and len(rows) - at + rows_after > room:
        note("\n".join(rows[at : at + room]))
        at += room
        left = counted(len(rows) - at, "more line") if at < len(rows) else "The choices follow"
        typed: str | None = "?"
        while typed is not None and (typed := typed.strip().lower()) not in ("", "a", "q"):
            typed = ask_line(f"{left}. Enter goes on, a prints all, q stops reading: ", still_open)
        if typed in (None, "q"):
            return None
        if typed == "a":
            break
    return rows[at:]


def _screen_size() -> tuple[int, int]:
    """Of the terminal that has the questions, also while stdout is piped."""
    with suppress(OSError):
        if all(size := os.get_terminal_size(sys.stderr.fileno())):
            return size.columns, size.lines
    return shutil.get_terminal_size()


def _screen_rows(line: str, columns: int) -> Iterator[str]:
    from prompt_toolkit.utils import get_cwidth

    row, used = "", 0
    for character in line.expandtabs():
        if used + (width := get_cwidth(character)) > columns:
            yield row
            row, used = "", 0
        row, used = row + character, used + width
    yield row


def _fill_in(field: FormField, still_open: StillOpen | None) -> dict[str, Any] | None:
    if field.description:
        print(one_line(field.description, 700), file=sys.stderr)
    # Options that are called by numbers themselves get none.
    has_numbers = any(name.strip().isdigit() for name in [*field.options, *field.titles.values()])
    numbered = {} if has_numbers else {str(number): option for number, option in enumerate(field.options, 1)}
    for number, option in enumerate(field.options, 1):
        name, title = field.name_of(option), field.titles.get(option)
        about = " - ".join(filter(None, [name, title if title != name else None, field.descriptions.get(option)]))
        print(f"  {f'{number}.' if numbered else '-'} {one_line(about, 700)}", file=sys.stderr)
    hint = ("any of these, with commas" if field.type == "array" else "one of these") if field.options else field.hint
    default = f" [{field.default_text}]" if field.default_text else "" if field.required else " [optional]"
    label = one_line(f"{field.title or field.name}{f' ({hint})' * (hint != 'text')}{default}:") + " "
    while (typed := ask_line(label, still_open)) is not None:
        given: object = numbered.get(typed.strip(), typed)
        if field.type == "array" and (words := typed.replace(",", " ").split()) and numbered.keys() >= set(words):
            given = [numbered[word] for word in words]
        try:
            return read_answer([field], ACCEPT, {field.name: given})[1]
        except Refusal as refusal:
            note(refusal)
    return None
