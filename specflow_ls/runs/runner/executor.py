"""Does the work that is no node's turn: supervision, commands, audits, merges, waits, snapshots, diffs and restores."""

from typing import assert_never

import anyio
from anyio.to_thread import run_sync

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Work
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.invocation import wait_seconds
from specflow_ls.engine.rehearsal import rehearsed_check
from specflow_ls.engine.state import State
from specflow_ls.runs.runner.audits import run_audit
from specflow_ls.runs.runner.baselines import with_baseline
from specflow_ls.runs.runner.commands import run_command
from specflow_ls.runs.runner.diffs import carried_diff
from specflow_ls.runs.runner.merges import discard_rest, merge_next, merge_session
from specflow_ls.runs.runner.resolutions import judge, mark
from specflow_ls.runs.runner.restores import adopt, restore
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.supervisor import Supervisor
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.text import duration
from specflow_ls.workflow.nodes import Audit, Branching, Call, Command, End, Gate, Merge, Start, Step, Wait
from specflow_ls.workspace.writing import replace_file


class Executor:
    def __init__(self, writer: RunWriter, sessions: Sessions, trees: Trees) -> None:
        self._writer = writer
        self._sessions = sessions
        self._trees = trees
        self._supervisor = Supervisor(writer, sessions)

    async def do(self, work: Work) -> ev.Event:
        match work.kind:
            case "check":
                return await self._check(work.node)
            case "supervise":
                return await self._supervisor.rule_on(work.node)
            case "diff":
                text = await carried_diff(self._writer, self._sessions, self._trees, work.node)
                return ev.Carried(node=work.node, edge=work.edge, text=text)
            case "save":
                return await run_sync(save_output, self._writer.folder, self._writer.state, work.node)
            case "restore":
                return await restore(self._writer, self._trees, work.node)
            case "adopt":
                return await adopt(self._writer, self._trees, work.node)
            case "merge":
                return await merge_next(self._writer, self._trees, work.node)
            case "discard":
                return await discard_rest(self._writer, self._trees, work.node)
            case "mark":
                return await mark(self._writer, self._trees, work.node)
            case "judge":
                return await judge(self._writer, self._trees, work.node)
            case "snapshot":
                await self._trees.hold(work.node)
                return await self._trees.leave(work.node)

    async def _check(self, name: Address) -> ev.Event:
        writer, sessions, trees = self._writer, self._sessions, self._trees
        match node := writer.state.node(name).model:
            case Command():
                return await with_baseline(writer, trees, await run_command(writer, sessions, trees, name, node))
            case Audit():
                return await run_audit(writer, sessions, trees, name, node)
            case Merge():
                return await merge_session(writer, trees, name, writer.state.node(name).scope.tree_of(node.session))
            case Wait():
                await anyio.sleep(seconds := wait_seconds(writer.state, name, node))
                return ev.Checked(
                    node=name, branch=node.GOOD, reason=f"Waited {duration(seconds)}.", output="", seconds=seconds
                )
            case Start() | End() | Step() | Call() | Gate():
                raise KeyError(name)
            case _:
                assert_never(node)


class RehearsalExecutor:
    """Runs nothing and looks at no tree."""

    def __init__(self, state: State) -> None:
        self._state = state

    async def do(self, work: Work) -> ev.Event:
        if work.kind == "save":
            return ev.OutputSaved(node=work.node)
        if work.kind == "diff":
            return ev.Carried(node=work.node, edge=work.edge, text="Rehearsed a diff. No tree was looked at.")
        node = self._state.node(work.node).model
        assert isinstance(node, Branching), "a rehearsal has no snapshots and no supervisor"
        return rehearsed_check(self._state, work.node, node)


def save_output(folder: RunFolder, state: State, name: Address) -> ev.OutputSaved:
    step = state.node(name).model
    assert isinstance(step, Step)
    text = (state.record.nodes[name].output or "").removesuffix("\n") + "\n"
    path = folder.artifacts / state.own_folder(state.node(name).scope) / step.save_as
    replace_file(folder.artifacts, path, text.encode(), mode=0o600)
    return ev.OutputSaved(node=name)
