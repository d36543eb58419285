"""Whether a run's work is still in the files."""

from pathlib import Path

from specflow_ls.engine.addresses import MAIN_TREE, Address
from specflow_ls.engine.evidence import HEAD, WorkInterval
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import work_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restoring import holding_main_tree, unsettled, writing
from specflow_ls.runs.trees import RunTrees, store_name, trees_of
from specflow_ls.runs.undo_log import UndoLog, signs_of_undos
from specflow_ls.text import listed
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.store import store_path


def settled_log(trees: RunTrees) -> UndoLog:
    """An undo that a kill has cut off is first finished or taken back."""
    if unsettled(trees, log := UndoLog(trees.store)):
        with holding_main_tree(trees), writing(trees, log):
            pass
    return log


def has_undo_log(trees: RunTrees) -> bool:
    """It makes no store. If git fails, whatever needs it next says so."""
    try:
        return (
            trees.record.header.git
            and (store_path(trees.home, store_name(trees.folder, trees.record.header)) / "undos").exists()
        )
    except GitError:
        return False


def undo_folders(trees: RunTrees) -> list[Path]:
    """For an observer: one of them changes with each undo or redo. They need not exist."""
    try:
        store = store_path(trees.home, store_name(trees.folder, trees.record.header))
    except GitError:
        return []
    return signs_of_undos(store)


def undone_nodes(run: Run) -> list[Address]:
    """Those whose changes Redo would bring back."""
    return [*dict.fromkeys(work.node for work in undone_work(trees_of(run)))]


def undone_work(trees: RunTrees) -> list[WorkInterval]:
    if trees.record.header.attempt or not has_undo_log(trees):
        return []
    log = UndoLog(trees.store)
    return [work for work in main_work(trees.record) if log.undoer(work.began, "")]


def how_undone(record: Record, undone: list[WorkInterval]) -> str:
    """What is said beside the run's status. Empty if nothing is undone."""
    return "" if not undone else "undone" if len(undone) == len(main_work(record)) else "partly undone"


def main_work(record: Record) -> list[WorkInterval]:
    """That has changed a file of the main tree."""
    return [work for work in record.evidence.intervals if work.tree == MAIN_TREE and work.paths - {HEAD}]


def only_redo_has(run: Run) -> str | None:
    """Why prune keeps the run. A rewind replaces work on purpose, unless it took force."""
    if not has_undo_log(trees := trees_of(run)):
        return None
    log, work = UndoLog(trees.store), (one for one in work_of(run) if one.paths - {HEAD})
    undoers = (log.undoer(one.began, trees.name_of(one.tree)) for one in work)
    if unsettled(trees, log) or any(entry and (entry.kind == "undo" or entry.forced) for entry in undoers):
        return "it has the only copy of what was undone, which Redo brings back"
    return None


def check_work_is_there(run: Run, record: Record) -> None:
    """A run must not go on from results whose files are gone. `record` is what it would go on from."""
    if run.header.attempt or not has_undo_log(trees := RunTrees(run.folder, record)):
        return
    log = settled_log(trees)
    last = {(work.node, work.activation): work for work in record.evidence.intervals if work.activation}
    missing = [
        work.node
        for work in record.evidence.intervals
        if work.activation
        and work.paths - {HEAD}
        and not _is_to_be_done(record, work)
        and trees.top_of(work.tree).exists()
        and log.undoer(last[work.node, work.activation].began, trees.name_of(work.tree))
    ]
    if missing:
        first = run.shown(missing[0])
        again = f"{'' if run.finished else 'stop it, and '}do them again: specflow continue {run.id} --from {first}"
        raise Refusal(
            f"The changes of {listed([*dict.fromkeys(missing)])} were taken back, so run {run.id} cannot go on from "
            f'them. "specflow redo {run.id}" brings them back. Or {again} --restore',
            "wrong-state",
        )


def _is_to_be_done(record: Record, work: WorkInterval) -> bool:
    activation = record.open.get(work.node)
    return bool(activation and not activation.has_result and record.nodes[work.node].activations == work.activation)
