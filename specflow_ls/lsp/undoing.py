"""Undo and Redo, after the person has seen the files."""

from typing import Any

from anyio.to_thread import run_sync
from pydantic import StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.dialogs import confirm_shortened, pick_activation
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.unsaved import check_saved, save_first
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import Clash, RestoreReport, report_lines
from specflow_ls.service import undoing
from specflow_ls.service.arguments import OfRun
from specflow_ls.service.options import UndoOptions
from specflow_ls.text import counted, quoted

MOST_LISTED = 15
OTHER_ACTIVATION = "Other activation…"
NO_FORCE = "Change nothing"  # it comes before Force, since Enter takes the first
ABOUT_FORCE = "Force overrides your changes where they are in conflict, and keeps a copy of them."


class Undo(OfRun, UndoOptions):
    confirm: StrictBool = True


async def undo(server: Server, run: Run, argument: Undo, direction: undoing.Direction) -> RestoreReport | None:
    """None if the person cancels."""
    shown = await run_sync(undoing.preview_undo, run, argument, direction)
    if not argument.confirm:
        await check_saved(server, run, shown)
        return await run_sync(undoing.undo, run, argument, direction)
    while has_files(shown):
        verb, count = (
            direction.capitalize(),
            run.record.nodes[Address(argument.node)].activations if argument.node else 0,
        )
        choices = [*[OTHER_ACTIVATION] * (count > 1)]
        if not shown["conflicts"]:
            choices.insert(0, verb)
        elif conflicts := (await run_sync(undoing.preview_undo, run, _with(argument, force=True), direction))[
            "conflicts"
        ]:
            raise Clash(conflicts, forced=True)
        else:
            choices[:0] = [NO_FORCE, f"Force {direction}"]
        node = shown_address(run.record, argument.node or "")
        start = f", from {which_activation(node, argument.activation, count)} on" if node else ""
        message = f"{verb} the changes of run {run.id[:6]}{start}?"
        if (choice := await confirm_files(server, run, message, [], shown, choices)) in (None, NO_FORCE):
            return None
        if choice == OTHER_ACTIVATION:
            if (number := await pick_activation(server, node, count)) is None:
                return None
            argument = _with(argument, activation=number)
        elif not await save_first(server, run, shown):
            return None
        run.refresh(quietly=True)
        agreed, shown = shown, await run_sync(undoing.preview_undo, run, argument, direction)
        if choice != OTHER_ACTIVATION and is_same(agreed, shown):
            argument = _with(argument, force=argument.force or bool(shown["conflicts"]))
            break
    report = await run_sync(undoing.undo, run, argument, direction)
    if report["files"]:
        done = f"{direction.capitalize()} has changed {counted(len(report['files']), 'file')}."
        tell(server, " ".join([done, *(note for note in report["notes"] if note not in shown["notes"])]))
    else:
        tell(server, " ".join([f"There is nothing to {direction}.", *report["notes"]]))
    return report


def has_files(report: RestoreReport) -> bool:
    return bool(report["files"] or report["conflicts"])


def is_same(agreed: RestoreReport, now: RestoreReport) -> bool:
    """A save, or the time that a question stood open, may have changed what the person agreed to."""
    return (agreed["files"], agreed["conflicts"]) == (now["files"], now["conflicts"])


async def confirm_files(
    server: Server, run: Run, message: str, before: list[str], report: RestoreReport | None, choices: list[str]
) -> str | None:
    short, whole = ([*before, *(_file_lines(report, most) if report else ())] for most in (MOST_LISTED, None))
    return await confirm_shortened(server, message, short, whole, choices, run.folder.path / "files-to-change.txt")


def _file_lines(report: RestoreReport, most: int | None) -> list[str]:
    files = report_lines({**report, "notes": []}, most)
    return [*files, "", *[ABOUT_FORCE] * bool(report["conflicts"]), *report["notes"]]


def which_activation(node: str, number: int | None, count: int) -> str:
    return quoted(node) + (f" (activation {number or count} of {count})" if count > 1 else "")


def _with(argument: Undo, **changes: Any) -> Undo:
    return argument.model_copy(update=changes)
