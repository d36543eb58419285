"""Asks the person at the terminal. Questions go to stderr, so that stdout can be piped."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Container, Mapping
from typing import Any

from specflow_ls.cli.notes import note
from specflow_ls.refusal import Refusal
from specflow_ls.service.control import meant_choice
from specflow_ls.service.start import variable_choices
from specflow_ls.text import one_line
from specflow_ls.workflow.forms import ACCEPT, FormField, read_answer, shortcuts
from specflow_ls.workflow.model import Workflow
from specflow_ls.workflow.variables import value_faults, variable_type

_RECHECK_SECONDS = 0.2


def ask_line(label: str, still_open: Callable[[], bool] | None = None) -> str | None:
    """None on Ctrl-D, or once `still_open` turns false because somebody else has answered."""
    import anyio
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(label, output=create_output(sys.stderr))

    async def watch() -> None:
        while still_open and still_open():
            await anyio.sleep(_RECHECK_SECONDS)
        if still_open and not session.app.is_done:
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


def choose(
    labels: Mapping[str, str],
    still_open: Callable[[], bool] | None = None,
    trade_offs: Mapping[str, str] = {},
    default: str | None = None,
) -> str | None:
    """By number, name or label. Without a `default`, a stray Enter decides nothing."""
    numbered = {str(number): choice for number, choice in enumerate(labels, 1)}
    width = max(shutil.get_terminal_size().columns - 1, 30)
    for number, choice in numbered.items():
        label = f" ({one_line(labels[choice], 700)})" if labels[choice] else ""
        print(f"  {number}. {one_line(choice)}{label}", file=sys.stderr)
        for line in textwrap.wrap(one_line(trade_offs.get(choice, ""), 700), width - 5):
            print(f"     {line}", file=sys.stderr)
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
    labels: Mapping[str, str],
    fields: list[FormField],
    still_open: Callable[[], bool] | None = None,
    form_choices: Container[str] = (ACCEPT,),
    trade_offs: Mapping[str, str] = {},
    default: str | None = None,
) -> tuple[str | None, dict[str, Any]]:
    """A choice, and the form's values if it is one of `form_choices`."""
    if options := shortcuts(fields):
        for option in options:
            if description := fields[0].descriptions.get(option):
                print(f"  {one_line(fields[0].name_of(option))}: {one_line(description, 700)}", file=sys.stderr)
    choice = choose(labels, still_open, trade_offs, default)
    if choice is None or not fields or choice not in form_choices:
        return choice, {}
    values: dict[str, Any] = {}
    for field in fields:
        if (value := _fill_in(field, still_open)) is None:
            return None, {}
        values |= value
    return choice, values


def _fill_in(field: FormField, still_open: Callable[[], bool] | None) -> dict[str, Any] | None:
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
    label = one_line(f"{field.title or field.name} ({hint}){default}:") + " "
    while (typed := ask_line(label, still_open)) is not None:
        given: object = numbered.get(typed.strip(), typed)
        if field.type == "array" and (words := typed.replace(",", " ").split()) and numbered.keys() >= set(words):
            given = [numbered[word] for word in words]
        try:
            return read_answer([field], ACCEPT, {field.name: given})[1]
        except Refusal as refusal:
            note(refusal)
    return None
