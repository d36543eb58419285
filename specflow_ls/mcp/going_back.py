"""The tools that undo and rewind a run. What would replace the person's files, they only propose."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field, StrictBool

from specflow_ls.engine.events import Permissions
from specflow_ls.mcp.proposals import command_line, present_workflow, proposing
from specflow_ls.mcp.statuses import describe_status
from specflow_ls.mcp.tools import OfRun, Proposal, Result, Tool
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, find_run, open_run
from specflow_ls.runs.restore_report import Clash, RestoreReport
from specflow_ls.service import delegation
from specflow_ls.service.continuing import ContinuePreview, continue_run, preview_continue
from specflow_ls.service.options import ContinueOptions, UndoOptions, options_among
from specflow_ls.service.undoing import preview_undo, undo
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import Workspace

_MOST_FILES = 100
_PREVIEW = "Only tell what would happen."


class UndoRun(OfRun, UndoOptions):
    """Takes a run's changes out of the person's files, or puts them back. The person is asked first."""

    action: Literal["undo", "redo"] = "undo"
    preview: StrictBool = Field(False, description=_PREVIEW)


class RewindRun(OfRun):
    """Starts a new run from an earlier moment of this one. Give one of `from`, `fromEdit` and `attempt`.

    The person is asked before files are restored, an attempt is adopted or a question of theirs is passed over, and
    about edits as for specflow_edit_run.
    """

    node: str | None = Field(None, alias="from", description="Run again from this node.")
    activation: int | None = Field(None, ge=1, description="Which time that node ran. By default the last.")
    from_edit: StrictBool = Field(False, description="Take the workflow's file, and begin at the first edited node.")
    attempt: int | None = Field(None, ge=1, description="Adopt this attempt as its node's result.")
    restore: StrictBool | None = Field(None, description="Take the files and the conversations back to that moment.")
    with_edits: StrictBool = Field(False, description="With `from`: take the workflow's file as it is now.")
    force: StrictBool = Field(False, description="Where lines have changed since, take the other side.")
    stop: StrictBool = Field(False, description="Stop a paused or interrupted run first.")
    preview: StrictBool = Field(False, description=_PREVIEW)


class GoingBack:
    def __init__(self, workspace: Workspace, permissions: Permissions, note: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._permissions = permissions
        self._note = note
        self.tools = [Tool("undo_run", UndoRun, self._undo), Tool("rewind_run", RewindRun, self._rewind)]

    def _open(self, argument: OfRun) -> Run:
        return open_run(find_run(self._workspace, argument.run_id))

    def _undo(self, argument: UndoRun) -> Result | Proposal:
        run, action = self._open(argument), argument.action
        typed, argument = (
            argument.node,
            argument.model_copy(update={"node": argument.node and run.node_at(argument.node)}),
        )
        report = preview_undo(run, argument, action)
        if argument.preview:
            return {"runId": run.id, "applied": False, **_brief(report)}
        _check_no_conflict(report, forced=argument.force)

        def carry_out() -> Result:
            return {"runId": run.id, "applied": True, **_brief(undo(run, argument, action))}

        if not delegation.replaces_files(report):
            return carry_out()
        since = f", from {_moment(typed, argument.activation)} on" if typed else ""
        command = command_line(action, run.id, to=typed, activation=argument.activation, force=argument.force)
        return proposing(run, f"{action} run {run.id}{since}", command, carry_out, report=report)

    def _rewind(self, argument: RewindRun) -> Result | Proposal:
        run = self._open(argument)
        options = options_among(ContinueOptions, vars(argument), node=argument.node and run.node_at(argument.node))
        if not options.goes_back:
            raise Refusal('Give one of "from", "fromEdit" and "attempt".', "invalid-input")
        present = present_workflow(run) if options.with_edits or options.from_edit else None
        preview = preview_continue(run, options, present)
        if argument.preview:
            return {
                "runId": run.id,
                **preview,
                "nodeId": preview["nodeId"] and run.shown(preview["nodeId"]),
                "restore": preview["restore"] and _brief(preview["restore"]),
                "newConversations": [*map(run.shown, preview["newConversations"][:_MOST_FILES])],
            }
        delegation.check_may_continue(run, options)
        asking = delegation.consent_to_go_back(run, options, preview, present)
        _check_no_conflict(asking.report if asking else None, forced=options.force)
        if preview["takesEdits"]:
            permissions = delegation.permissions_with_edits(run, self._permissions)
            options = options.model_copy(update={"permissions": permissions})

        def carry_out() -> Result:
            folder, restored, notes = continue_run(run, options, present)
            self._note(folder.id)
            return describe_status(open_run(folder), 0) | {"restored": restored and _brief(restored), "notes": notes}

        if asking is None:
            return carry_out()
        wish, command = _wish(run, options, preview), _command(run, options)
        report, edits, passed = asking
        return proposing(run, wish, command, carry_out, report=report, edits=edits, passed=passed, present=present)


def _check_no_conflict(report: RestoreReport | None, *, forced: bool) -> None:
    """Nobody is asked for what cannot be done."""
    if report and report["conflicts"]:
        raise Clash(report["conflicts"], forced=forced)


def _brief(report: RestoreReport) -> Result:
    files, conflicts = report["files"], report["conflicts"]
    return {**report, "files": files[:_MOST_FILES], "changedFiles": len(files), "conflicts": conflicts[:_MOST_FILES]}


def _moment(node: str, activation: int | None) -> str:
    return quoted(node) + (f" (activation {activation})" if activation else "")


def _wish(run: Run, options: ContinueOptions, preview: ContinuePreview) -> str:
    node = run.shown(preview["nodeId"]) if preview["nodeId"] else None
    which = preview["activation"] if (preview["activations"] or 0) > 1 else None
    if node is None:
        wish = f"continue run {run.id}"
    elif options.attempt:
        wish = f"adopt attempt {options.attempt} as the result of {_moment(node, which)} in run {run.id}, and go on"
    else:
        wish = f"{'restore the files and ' * bool(options.restore)}repeat run {run.id} from {_moment(node, which)}"
    return wish + f". That run is {run.status}, and is stopped first" * preview["stopsRun"]


def _command(run: Run, options: ContinueOptions) -> str:
    going_on = command_line(
        "continue",
        run.id,
        from_=options.node and run.shown(options.node),
        activation=options.activation,
        from_edit=options.from_edit,
        attempt=options.attempt,
        with_edits=options.with_edits,
        restore=options.restore,
        no_restore=options.restore is False,
        force=options.force,
    )
    return going_on if run.finished else f"{command_line('stop', run.id)} && {going_on}"
