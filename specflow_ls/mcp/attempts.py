"""The tools that show what a run changed, and that try a node again. None of them changes the person's files."""

from collections.abc import Callable

from pydantic import Field, StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Permissions
from specflow_ls.mcp.proposals import command_line, present_workflow, proposing
from specflow_ls.mcp.statuses import describe_waiting
from specflow_ls.mcp.tools import OfRun, Paged, Proposal, Result, Tool, Waiting, page, rows
from specflow_ls.mcp.waiting import Waits
from specflow_ls.refusal import Refusal
from specflow_ls.runs.attempts import AttemptSummary, attempt_summary, attempts_of, comparison
from specflow_ls.runs.changes import patch_of
from specflow_ls.runs.observe import Run, find_run, open_run
from specflow_ls.runs.secrets import secrets_in_lines, secrets_of_run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.service import delegation
from specflow_ls.service.options import TryOptions
from specflow_ls.service.trying import try_node
from specflow_ls.text import one_line, quoted
from specflow_ls.workspace.layout import Workspace

_MOST_ATTEMPTS, _MOST_FILES = 20, 30
_OUTPUT_ROOM = 12_000  # characters, for all the outputs in a comparison


class GetDiff(OfRun, Paged):
    """Gives what a run, one of its nodes or an attempt changed, as a patch. An attempt has a `runId` of its own."""

    node: Address | None = Field(None, description="By default, the whole run.")
    activation: int | None = Field(None, ge=1, description="Which time that node ran. By default the last.")
    stat: StrictBool = Field(False, description="Only the files, with the number of their changed lines.")


class TryNode(OfRun, TryOptions, Waiting):
    """Runs a step or an agent's gate again, alone, in a scratch copy, with the workflow's file as it is now.

    Each attempt costs money. The run and the person's files do not change. If `done` is false, wait with
    specflow_list_attempts: calling this again would pay again.
    """


class ListAttempts(OfRun, Waiting, Paged):
    """Lists a run's attempts, newest first, once none is running. With `node`, gives the original beside them."""

    node: Address | None = Field(None, description="Only the attempts at this node.")
    activation: int | None = Field(None, ge=1, description="Which time that it ran. By default the last.")


class Attempts:
    def __init__(
        self, workspace: Workspace, permissions: Permissions, note: Callable[[str], None], waits: Waits
    ) -> None:
        self._workspace = workspace
        self._permissions = permissions
        self._note = note
        self._waits = waits
        self.tools = [
            Tool("get_diff", GetDiff, self._diff, only_reads=True),
            Tool("try_node", TryNode, self._try),
            Tool("list_attempts", ListAttempts, self._list, only_reads=True),
        ]

    def _open(self, argument: OfRun) -> Run:
        return open_run(find_run(self._workspace, argument.run_id))

    def _diff(self, argument: GetDiff) -> Result:
        _check_has_node(argument)
        run = self._open(argument)
        patch = patch_of(
            run, argument.node and run.address(argument.node), argument.activation, "stat" if argument.stat else "patch"
        )
        secrets = (
            secrets_of_run(self._workspace, read_state(run.folder)) if argument.stat else secrets_in_lines(run.folder)
        )
        return {"runId": run.id, **page(secrets.mask(patch.text), argument.offset)}

    def _try(self, argument: TryNode) -> Result | Proposal:
        run = self._open(argument)
        argument = argument.model_copy(update={"node": run.node_at(argument.node)})
        present, permissions = present_workflow(run), delegation.permissions_with_edits(run, self._permissions)

        def carry_out() -> Result:
            attempts = [*map(open_run, try_node(run, argument, present, permissions))]
            self._wait(attempts, argument.seconds)
            for attempt in (one for one in attempts if not one.finished):
                self._note(attempt.id)
            return _compared(run, comparison(run, Address(argument.node), argument.activation)[0], attempts, 0)

        if not (edits := delegation.edits_needing_consent(run, present)):
            return carry_out()
        flags = [("--agent", one) for one in argument.agents] + [("--model", one) for one in argument.models]
        flags += [("--times", str(argument.times))] * (argument.times > 1)
        command = command_line("try", run.id, run.shown(argument.node), *sum(flags, ()), activation=argument.activation)
        wish = f"try {quoted(run.shown(argument.node))} of run {run.id} again, in a scratch copy"
        return proposing(run, wish, command, carry_out, edits=edits, present=present)

    def _list(self, argument: ListAttempts) -> Result:
        _check_has_node(argument)
        run, original = self._open(argument), None
        attempts = attempts_of(run)[::-1]
        if argument.node is not None:
            original, *others = comparison(run, run.node_at(argument.node), argument.activation)
            attempts = [one for one in attempts if one.id in {other["runId"] for other in others}]
        self._wait(attempts, argument.seconds)
        return _compared(run, original, attempts, argument.offset)

    def _wait(self, attempts: list[Run], seconds: float) -> None:
        """Also ends at a question, for which the other attempts may be queueing."""
        self._waits.wait(attempts, seconds, lambda: any(one.waiting for one in attempts))


def _check_has_node(argument: GetDiff | ListAttempts) -> None:
    if argument.activation is not None and argument.node is None:
        raise Refusal('"activation" goes with "node".', "invalid-input")


def _compared(run: Run, original: AttemptSummary | None, attempts: list[Run], offset: int) -> Result:
    part = rows("attempts", attempts, offset, _MOST_ATTEMPTS)
    room = _OUTPUT_ROOM // (len(part["attempts"]) + 1)
    part["attempts"] = [_brief(one, attempt_summary(one), room) for one in part["attempts"]]
    beside: Result = {"original": _brief(run, original, room) | {"waiting": []}} if original else {}
    return {"runId": run.id, "done": all(one.finished for one in attempts), **beside, **part}


def _brief(run: Run, summary: AttemptSummary, room: int) -> Result:
    """The journal has its texts masked already."""
    output, changes = summary["output"], summary["changes"]
    is_cut = len(output or "") > room
    return {
        **summary,
        "nodeId": run.shown(summary["nodeId"]),
        "output": f"{output[:room]}…" if output and is_cut else output,
        "isOutputCut": is_cut,
        "error": summary["error"] and one_line(summary["error"], 1000),
        "changes": [{"status": one["status"], "path": one["path"]} for one in changes[:_MOST_FILES]],
        "changedFiles": len(changes),
        "waiting": describe_waiting(run),
    }
