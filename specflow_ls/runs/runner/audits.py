"""Runs an `audit` node: gathers what git saw, for the engine to hold the step's report against."""

import os
import unicodedata
from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, SessionId
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.audit import ObservedChanges, audit
from specflow_ls.runs.neighbours import left_by_other_runs
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Audit


async def run_audit(writer: RunWriter, sessions: Sessions, trees: Trees, name: Address, node: Audit) -> ev.Checked:
    record, at, observed = writer.record, writer.state.node(name), None
    step, tree = at.audited or name, at.tree
    names = Names(writer.state, name)
    node = node.model_copy(update={"tasks": names.listed(node.tasks), "may_revert": names.listed(node.may_revert)})
    if record.header.git:
        if step not in record.evidence.baselines:
            raise TurnFailed(f"Git gave no snapshot before step {quoted(step)}, so there is nothing to compare with.")
        await trees.provide(tree, name, sessions.secrets)
        await trees.hold(name)
        now, baseline = await trees.snapshot(tree), record.evidence.baselines[step][0]
        changes = await run_sync(trees.git.changes, baseline, now)
        folders = [
            trees.root(tree),
            sessions.program(writer.state.node(step).session or SessionId("")).cwd,
            trees.top(tree),
        ]
        excused, unmask = trees.git.workflow_file(tree), sessions.secrets.unmask
        others = await run_sync(left_by_other_runs, trees.git, changes) if tree == MAIN_TREE else set()
        observed = ObservedChanges(tree, now, changes, lambda path: _meanings(folders, unmask(path)), excused, others)
    return audit(name, node, step, record.nodes[step].outcome.output or "", record.evidence, observed)


def _meanings(folders: list[Path], declared: str) -> list[str]:
    """As git would name it, from the first folder. A relative path may begin at any of them."""
    found, root = [], os.path.realpath(folders[0])
    declared = declared.strip().replace("\0", "").encode(errors="replace").decode()
    for spelling in (declared, declared.replace("\\", "/")):
        for path in (Path(os.path.normpath(folder / spelling)) for folder in folders):
            # Only the folder is resolved, since git keeps a link as a link.
            name = Path(os.path.relpath(Path(os.path.realpath(path.parent), path.name), root)).as_posix()
            found += [name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
    return found
