"""A `merge` node: applies a worktree to the main tree, wholly or not at all."""

import os

from anyio import CancelScope
from anyio.to_thread import run_sync

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.runner.full_disk import is_out_of_room
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.trees import RunTrees
from specflow_ls.text import counted, listed
from specflow_ls.workflow.nodes import Merge
from specflow_ls.workspace.git.attachments import Attachments
from specflow_ls.workspace.git.merging import IN_THE_WAY, NESTED, UNREADABLE, MergePlan, Side, plan_merge
from specflow_ls.workspace.git.repository import storable
from specflow_ls.workspace.git.snapshots import View
from specflow_ls.workspace.git.writer import Busy, Change, Outdated, check_idle

_TRIES = 3  # a person's save stops a try, and the next one merges it


async def merge(writer: RunWriter, trees: Trees, name: Address, tree: TreeId) -> ev.Event:
    """Hold the main tree's lock."""
    if tree not in writer.record.evidence.trees:
        nothing = f"Session {tree} has not worked, so there is nothing to merge."
        return ev.Checked(node=name, branch=Merge.GOOD, reason=nothing, output=nothing)
    unsettled = list[str]()
    for _ in range(_TRIES):
        try:
            return await _try(writer, trees, name, tree)
        except Outdated as outdated:
            unsettled = outdated.paths
        except Busy as busy:
            return ev.Postponed(node=name, reason=f"{busy} The merge waits: finish or abort that, and then Play.")
    return _conflict(trees.git, name, tree, dict.fromkeys(unsettled, "it keeps changing"))


async def settle_merges(writer: RunWriter, trees: Trees) -> str | None:
    """Takes back a merge that a kill has cut off. Gives why that cannot be done now."""
    for activation in writer.record.open.values():
        if isinstance(activation, CheckActivation) and activation.merging and activation.merging.change:
            try:
                await _settle(trees, activation.merging.change)
            except (Refusal, OSError) as error:
                return str(error)
    return None


async def _try(writer: RunWriter, trees: Trees, name: Address, tree: TreeId) -> ev.Checked:
    git, planned = trees.git, writer.record.activation(name, CheckActivation).merging
    await run_sync(check_idle, git.main)
    if not (planned and planned.change and await _settle(trees, planned.change)):
        main, (theirs, view) = await trees.snapshot(MAIN_TREE), await run_sync(git.look, tree)
        change = Change(git.main, git.store, f"{name}-{os.urandom(3).hex()}")
        plan, left_out = await run_sync(_plan, git, tree, main, theirs, view, change)
        if plan.conflicts:
            return _conflict(git, name, tree, plan.conflicts)
        writer.add(planned := await run_sync(_describe, git, name, theirs, plan, left_out, change))
        if name not in writer.record.evidence.working:
            writer.add(ev.TreeBefore(node=name, tree=MAIN_TREE, snapshot=main))
        writer.commit_or_refuse()
        with CancelScope(shield=True):  # not even Stop leaves half a merge
            await _apply(trees, change, plan)
    writer.add(ev.Merged(node=name, tree=tree, base=planned.theirs, exact=planned.exact, brought=planned.brought))
    return ev.Checked(node=name, branch=Merge.GOOD, reason=planned.output.partition("\n")[0], output=planned.output)


async def _apply(trees: Trees, change: Change, plan: MergePlan) -> None:
    try:
        await run_sync(change.apply, plan.edits)
    except OSError as error:
        if is_out_of_room(error):
            raise
        inside = (path for path in (error.filename, error.filename2) if path and ".specflow-" not in str(path))
        where = f"{storable(str(next(inside, error.filename)))} cannot be written: {error.strerror}"
        raise TurnFailed(f"{where}. The main tree is as it was. Fix that, and then Continue.", lasting=True) from error
    finally:
        if not change.has_happened:
            _name_displaced(trees, change)


async def _settle(trees: Trees, name: str) -> bool:
    if (change := Change(trees.git.main, trees.git.store, name)).is_unsettled:
        await run_sync(check_idle, trees.git.main)
    await run_sync(change.settle)
    if not change.has_happened:
        _name_displaced(trees, change)
    return change.has_happened


def _name_displaced(trees: Trees, change: Change) -> None:
    if change.kept.exists():
        where = trees.git.shown(change.kept)
        trees.notice(f"You saved files while a merge was replacing them. Their earlier versions are in {where}.")


def _plan(
    git: RunTrees, session: TreeId, main: ev.Snapshot, theirs: ev.Snapshot, view: View, change: Change
) -> tuple[MergePlan, list[str]]:
    """Gives the worktree's files that are not merged too."""
    worktree, exact = git.worktree(session), theirs.exact or theirs.tree
    base, made = git.base_of(tree := git.record.evidence.trees[session]), tree.made
    left = (made.parent, made.commit) if made and made.parent and not worktree.is_on_top_of(made.commit) else None
    plan = plan_merge(git.main, git.store, base, main.tree, Side(theirs.tree, exact), worktree.path, left)
    plan.conflicts.update(dict.fromkeys(view.unreadable, UNREADABLE))
    for path in change.obstacles(plan.edits):
        plan.conflicts.setdefault(path, IN_THE_WAY)
    attached = Attachments(worktree.repository, git.store, worktree.name).untouched()
    return plan, [path for path in worktree.leftovers(exact) if path not in attached]


def _describe(
    git: RunTrees, name: Address, theirs: ev.Snapshot, plan: MergePlan, left_out: list[str], change: Change
) -> ev.MergePlanned:
    brought = git.main.ignored_among([edit.path for edit in plan.edits if edit.new and not edit.old])
    summary = [f"Merged {counted(len(plan.edits), 'file')}."]
    if left_out:
        summary.append(f"Not merged, since git ignores them, but kept with the run: {listed(git.named(left_out))}.")
    if brought:
        summary.append(f'These need "git add -f", since git ignores them here: {listed(git.named(brought))}.')
    if any(edit.old for edit in plan.edits):
        summary.append(f"The old versions are in {git.shown(change.kept)}.")
    return ev.MergePlanned(
        node=name,
        theirs=theirs.tree,
        exact=theirs.exact,
        change=change.kept.name,
        output="\n".join([" ".join(summary), *git.named([edit.path for edit in plan.edits])]),
        brought=[path for path in brought if path == storable(path)],
    )


def _conflict(git: RunTrees, name: Address, tree: TreeId, causes: dict[str, str]) -> ev.Checked:
    paths = [git.home.relative(path) + f" ({cause})" * bool(cause) for path, cause in causes.items()]
    kept = f"The main tree is as it was, and the work is kept in {git.shown(git.worktree(tree).path)}"
    output = "\n".join(["These conflict with the main tree:", *paths, kept])
    cure = " Move what was done in that repository over by hand, take it back there, and Continue."
    reason = f"Conflict in {listed(paths)}. {kept}.{cure * (NESTED in causes.values())}"
    return ev.Checked(node=name, branch=Merge.BAD, reason=reason, output=output)
