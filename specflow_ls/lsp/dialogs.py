"""Asks the person to confirm or to pick: in the client's own dialogs, or else in a message with buttons."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from lsprotocol import types

from specflow_ls.lsp.messages import as_plain_text, offer, tell
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.text import inert
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, write_private

_MOST_BUTTONS, _MORE = 20, "More…"
_LIST_ALL = "List all…"
_DIALOG_ROWS, _DIALOG_COLUMNS = 32, 60


async def confirm(server: Server, message: str, lines: Iterable[str], choices: list[str]) -> str | None:
    """None if the person cancels."""
    detail = "\n".join(lines).strip("\n")
    if server.client_can("experimental", "specflow", "dialogs"):
        params = {"message": as_plain_text(message), "detail": as_plain_text(detail), "choices": choices}
        chosen = await server.protocol.send_request_async("specflow/confirm", params)
    else:
        chosen = await offer(server, f"{message}\n{detail}".strip(), [*choices, "Cancel"])
    return chosen if chosen in choices else None


async def confirm_whole(
    server: Server, message: str, lines: list[str], choices: list[str], file: Path, *, repeated: str | None = None
) -> str | None:
    """What a dialog has no room for opens as that file, with a message that leaves it free to be read.

    In an editor with no buttons, the person answers by repeating their command. That means `repeated`, or else the
    first choice.
    """
    question, repeated = (message, lines, choices), repeated or choices[0]
    if server.to_repeat == question:
        server.to_repeat = None
        return repeated
    if not server.shows_no_choices and sum(len(line) // _DIALOG_COLUMNS + 1 for line in lines) <= _DIALOG_ROWS:
        chosen = await confirm(server, message, lines, choices)
        if not server.shows_no_choices:
            return chosen
    await _show_lines(server, lines, file)
    if not server.shows_no_choices:
        chosen = await offer(server, f"{message} Read {file.name} first.", [*choices, "Cancel"])
        if not server.shows_no_choices:
            return chosen if chosen in choices else None
    server.to_repeat = question
    tell(server, f'Read {file.name}, and repeat your command for "{repeated}". {message}', types.MessageType.Warning)
    return None


async def confirm_shortened(
    server: Server, message: str, lines: list[str], whole: list[str], choices: list[str], file: Path
) -> str | None:
    """If `lines` leave something out, one more choice opens `whole` as that file, and asks again beside it."""
    chosen = await confirm(server, message, lines, [*choices, *[_LIST_ALL] * (lines != whole)])
    if chosen == _LIST_ALL:
        await _show_lines(server, whole, file)
        chosen = await offer(server, f"{message} {file.name} lists all.", [*choices, "Cancel"])
    return chosen if chosen in choices else None


async def _show_lines(server: Server, lines: list[str], file: Path) -> None:
    try:
        file.parent.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        write_private(file, inert("\n".join([*lines, ""])).encode())
    except OSError as error:
        raise Refusal(f"{file} cannot be written: {error.strerror}.", "storage") from error
    await server.show_file(file)


async def pick(server: Server, title: str, rows: Mapping[str, str], details: Mapping[str, str] = {}) -> str | None:
    """`rows` has each label's description, and `details` a line to go under it."""
    return next(iter(await _pick(server, title, rows, None, details) or ()), None)


async def pick_several(server: Server, title: str, rows: Mapping[str, str], picked: list[str]) -> list[str] | None:
    """A message with buttons can give only one."""
    return await _pick(server, title, rows, picked)


async def pick_activation(server: Server, node: str, count: int) -> int | None:
    rows = {f"Activation {number}": "the last" * (number == count) for number in range(count, 0, -1)}
    chosen = await pick(server, f"Choose the activation of {node}", rows)
    return None if chosen is None else count - [*rows].index(chosen)


async def _pick(
    server: Server, title: str, rows: Mapping[str, str], picked: list[str] | None, details: Mapping[str, str] = {}
) -> list[str] | None:
    if not server.client_can("experimental", "specflow", "dialogs"):
        buttons = {as_plain_text(f"{label}: {about}" if about else label): label for label, about in rows.items()}
        left, chosen = [*buttons], _MORE
        while chosen == _MORE:
            page, left = (left[:_MOST_BUTTONS], left[_MOST_BUTTONS:])
            chosen = await offer(server, title, [*page, *[_MORE] * bool(left)]) or ""
        return [buttons[chosen]] if chosen in buttons else None
    items = [
        {"label": as_plain_text(label), "description": as_plain_text(about), "picked": label in (picked or ())}
        | ({"detail": as_plain_text(details[label])} if label in details else {})
        for label, about in rows.items()
    ]
    params = {"title": as_plain_text(title), "items": items, "many": picked is not None}
    places = await server.protocol.send_request_async("specflow/pick", params)
    return [label for place, label in enumerate(rows) if place in places] if isinstance(places, list) else None
