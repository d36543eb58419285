"""Continue, and what the person is told and asked before a run goes back to a node."""

from typing import Any

from anyio.to_thread import run_sync
from lsprotocol import types
from pydantic import StrictBool

from specflow_ls.checks.analysis import Analysis
from specflow_ls.engine.events import SUPERVISOR
from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.choosing import choose_agents
from specflow_ls.lsp.dialogs import pick_activation
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.starting import confirm_gained
from specflow_ls.lsp.undoing import NO_FORCE, OTHER_ACTIVATION, confirm_files, has_files, is_same, which_activation
from specflow_ls.lsp.unsaved import check_saved, save_first
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.restore_report import Clash, RestoreReport
from specflow_ls.runs.store.snapshot import note_on_edits
from specflow_ls.runs.texts import is_edited
from specflow_ls.service.continuing import ContinuePreview, continue_run, preview_continue
from specflow_ls.service.options import Continue
from specflow_ls.text import listed


class AskedContinue(Continue):
    choose: StrictBool = False
    confirm: StrictBool = False
    pick: StrictBool = False


async def continue_(server: Server, run: Run, options: AskedContinue) -> str | None:
    """Gives the new run's id, or None if the person cancels."""
    if options.choose:
        sessions: dict[str, str] = {}
        for name in (name for name in run.record.sessions if name != SUPERVISOR):
            sessions.setdefault(run.record.origins.get(name, name), run.record.sessions[name].agent)
        known = server.agents_of(run.folder.workspace)
        if (chosen := await choose_agents(server, server.uri_of(run.path), sessions, known)) is None:
            return None
        options = options.model_copy(update={"agents": chosen[0], "models": chosen[1] or options.models})
    present = await server.analysis_of(run.folder.workspace, run.path)
    if (options.with_edits or options.from_edit) and not await confirm_gained(server, run, present):
        return None
    if options.confirm:
        if (agreed := await _agree(server, run, options, present)) is None:
            return None
        options = agreed
    elif (options.restore or options.attempt) and (
        report := (await run_sync(preview_continue, run, options, present))["restore"]
    ):
        await check_saved(server, run, report)
    folder = (await run_sync(continue_run, run, options, present)).folder
    is_behind = await run_sync(lambda: is_edited(open_run(folder), present.text, present.files))
    if present.text and is_behind:
        tell(server, note_on_edits(folder), types.MessageType.Warning)
    return folder.id


async def _agree(server: Server, run: Run, options: AskedContinue, present: Analysis) -> AskedContinue | None:
    preview = await run_sync(preview_continue, run, options, present)
    while True:
        report, count = preview["restore"], preview["activations"] or 0
        ways = _ways(options, preview)
        if report and report["conflicts"] and options.restore is not False:
            forced = await run_sync(preview_continue, run, options.model_copy(update={"force": True}), present)
            conflicts = forced["restore"]["conflicts"] if forced["restore"] else []
            if not (ways := {title: way for title, way in ways.items() if not (conflicts and way.get("force"))}):
                raise Clash(conflicts, forced=True)
        only_forces = all(way.get("force") for way in ways.values())
        choices = [*[NO_FORCE] * only_forces, *ways, *[OTHER_ACTIVATION] * (count > 1 and options.node is not None)]
        choice = await confirm_files(
            server, run, _question(run, options, preview), *_lines(run, options, preview), choices
        )
        if choice is None or choice == NO_FORCE:
            return None
        if choice == OTHER_ACTIVATION:
            if (number := await pick_activation(server, shown_address(run.record, str(options.node)), count)) is None:
                return None
            options = options.model_copy(update={"activation": number})
        elif not (report and ways[choice].get("restore")):
            return options.model_copy(update=ways[choice])
        elif not await save_first(server, run, report):
            return None
        run.refresh(quietly=True)
        preview = await run_sync(preview_continue, run, options, present)
        if choice != OTHER_ACTIVATION and report and preview["restore"] and is_same(report, preview["restore"]):
            return options.model_copy(update=ways[choice])


def _ways(options: AskedContinue, preview: ContinuePreview) -> dict[str, dict[str, Any]]:
    """Each button, with the options that it sets."""
    report = preview["restore"]
    if not report or not has_files(report) or options.restore is False:
        return {"Adopt" if options.attempt else "Run": {}}
    keeping = {} if options.attempt or options.restore else {"Keep files and run": {"restore": False}}
    if report["conflicts"]:  # Enter takes the first
        forcing = "Force and adopt" if options.attempt else "Force restore and run"
        return {**keeping, forcing: {"restore": True, "force": True}}
    return {"Adopt" if options.attempt else "Restore files and run": {"restore": True}, **keeping}


def _question(run: Run, options: AskedContinue, preview: ContinuePreview) -> str:
    if preview["nodeId"] is None:
        return "Continue the run?"
    node = which_activation(
        shown_address(run.record, preview["nodeId"]), preview["activation"], preview["activations"] or 0
    )
    if options.attempt:
        return f"Adopt attempt {options.attempt} of run {run.id[:6]} as the result of {node}?"
    if run.record.is_item(preview["nodeId"]):
        return f"Run the item {node} again, and then what follows its list?"
    return f"Run again from {node}{', the first node that you edited' if options.from_edit else ''}?"


def _lines(run: Run, options: AskedContinue, preview: ContinuePreview) -> tuple[list[str], RestoreReport | None]:
    """With the files to list after them."""
    lines = [f"Run {run.id[:6]} is {run.status}, and is stopped first."] * preview["stopsRun"]
    if options.attempt:
        lines.append("A new run goes on from there, with the workflow that the attempt had. Later nodes run again.")
    elif preview["takesEdits"]:
        lines.append("It uses the prompts as they are in the editor now, with your edits.")
    elif options.with_edits and not run.was_edited:
        lines.append("It uses the prompts as they are in the editor now. They are the same as last time.")
    else:
        lines.append(f"It uses the workflow as run {run.id[:6]} had it.")
    lines += preview["notes"]
    if preview["whyNoRestore"] and not run.header.rehearsal:
        lines.append(f"The files stay as they are. {preview['whyNoRestore']}")
    if (report := preview["restore"]) and has_files(report) and options.restore is not False:
        lines += ["", "Adopting it will:" if options.attempt else "Restoring the files will:"]
        if sessions := [shown_address(run.record, one) for one in preview["newConversations"]]:
            forget = f"These sessions then forget their later turns: {listed(sessions)}."
            return lines, {**report, "notes": [*report["notes"], forget]}
        return lines, report
    return lines, None
