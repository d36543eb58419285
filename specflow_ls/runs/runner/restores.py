"""Takes back a step's failed turns, for `restore: true`, and makes the changes of an adopted attempt.

Both happen between two snapshots, as the step's own work. So each is safe to begin again, and Undo takes it back.
"""

from collections.abc import Sequence
from dataclasses import replace

from anyio import CancelScope
from anyio.to_thread import run_sync

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import StepActivation
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.runs.checkout import check_may_restore
from specflow_ls.runs.deltas import Span
from specflow_ls.runs.restore_report import lasting_notes
from specflow_ls.runs.restoring import TreePlan, carry_out, plan_tree, writing
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.trees import RunTrees
from specflow_ls.runs.undo_log import UndoLog
from specflow_ls.text import listed


async def restore(writer: RunWriter, trees: Trees, name: Address) -> ev.Restored:
    """Before another turn, what earlier replies stand for stays. A scratch tree is simply set anew."""
    record, activation = writer.record, writer.record.activation(name, StepActivation)
    own, since = (name, record.nodes[name].activations), activation.replied_at * (activation.caught is None)
    failed = [one for one in record.evidence.intervals if (one.node, one.activation) == own and one.began.n > since]
    if any(one.began.snapshot != one.after for one in failed):
        if writer.state.node(name).tree == MAIN_TREE and record.header.checkout:  # an edit may have added the key
            check_may_restore(writer.folder.workspace, record.header.checkout)
        await _change(writer, trees, name, "Its changes cannot be taken back", failed, (), force=False)
    return ev.Restored(node=name)


async def adopt(writer: RunWriter, trees: Trees, name: Address) -> ev.AdoptionApplied:
    adopted = writer.record.activation(name, StepActivation).adopted
    assert adopted
    await _change(
        writer,
        trees,
        name,
        f"Without --force, the changes of attempt {adopted.attempt} cannot be made",
        (),
        adopted.changes,
        force=adopted.force,
    )
    return ev.AdoptionApplied(node=name)


async def _change(
    writer: RunWriter,
    trees: Trees,
    name: Address,
    fault: str,
    undone: Sequence[WorkInterval],
    added: Sequence[Span],
    *,
    force: bool,
) -> None:
    await trees.enter(name, writer.secrets)
    if not (undone or added):
        return
    with CancelScope(shield=True):  # not even Stop leaves half of it
        plan = await run_sync(_write, trees.git, writer.state.node(name).tree, undone, added, force)
    await trees.name_kept_files()
    if plan.conflicts:
        paths = [f"{trees.git.home.relative(path)} ({why})" for path, why in plan.conflicts.items()]
        raise TurnFailed(f"{fault}. In conflict: {listed(paths)}.", lasting=True)
    notes = await run_sync(lasting_notes, trees.git, [plan])
    if undone and plan.edits:
        notes.append(f"These files went back: {listed(trees.git.named([edit.path for edit in plan.edits]))}.")
    for note in notes:
        trees.notice(f"{writer.state.called(name)}: {note}")


def _write(git: RunTrees, tree: TreeId, undone: Sequence[WorkInterval], added: Sequence[Span], force: bool) -> TreePlan:
    with writing(git, log := UndoLog(git.store)):
        plan = plan_tree(git, log, tree, undone, added=added, force=force)
        if plan.edits and not plan.conflicts:
            carry_out(git, log, replace(plan, undone=()), "restore")
    return plan
