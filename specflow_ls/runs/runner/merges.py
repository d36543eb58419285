"""Applies a worktree to the tree that it was copied from, wholly or not at all."""

import os

from anyio import CancelScope
from anyio.to_thread import run_sync

from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import Address, TreeId, split
from specflow_ls.engine.nodes.merge import TRIES
from specflow_ls.refusal import Refusal
from specflow_ls.runs.runner.full_disk import is_out_of_room
from specflow_ls.runs.runner.resolutions import settle_stale_marks
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.runs.trees import RunTrees
from specflow_ls.runs.undone import has_undo_log, settled_log
from specflow_ls.text import counted, listed
from specflow_ls.workflow.nodes import Merge
from specflow_ls.workspace.git.attachments import Attachments
from specflow_ls.workspace.git.merging import IN_THE_WAY, NESTED, UNREADABLE, MergePlan
from specflow_ls.workspace.git.repository import Repository, storable
from specflow_ls.workspace.git.snapshots import View
from specflow_ls.workspace.git.writer import Busy, Change, Outdated, check_idle

_TRIES = 3  # a person's save stops a try, and the next one merges it


async def merge_session(writer: RunWriter, trees: Trees, name: Address, tree: TreeId) -> ev.Checked | ev.Postponed:
    tried = await _merge(writer, trees, name, tree, may_resolve=False)
    if isinstance(tried, ev.Postponed):
        return tried
    branch = Merge.GOOD if tried.merged else Merge.BAD
    return ev.Checked(node=name, branch=branch, reason=tried.reason, output=tried.output)


async def merge_next(writer: RunWriter, trees: Trees, name: Address) -> ev.MergeTried | ev.Postponed:
    inside = writer.record.inside(name)
    assert inside.merge
    tree = inside.merge.left[0].tree
    return await _merge(writer, trees, name, tree, may_resolve=bool(inside.session) and inside.tries[tree] < TRIES)


async def discard_rest(writer: RunWriter, trees: Trees, name: Address) -> ev.TreesDiscarded:
    """What a person has changed in a worktree since its last snapshot is kept, like its ignored files."""
    progress = writer.record.inside(name).merge
    assert progress
    for tree in progress.listed.rest:
        last = await run_sync(trees.git.last_of, writer.record.evidence.trees[tree])
        await run_sync(trees.git.worktree(tree).remove, last.exact)
    return ev.TreesDiscarded(node=name, trees=progress.listed.rest)


def undone_merges(git: RunTrees) -> list[ev.Unmerged]:
    merged = [(name, tree.merges) for name, tree in git.record.evidence.trees.items() if tree.merges]
    if not merged or not has_undo_log(git):
        return []
    log = settled_log(git)
    undone = (
        (name, [one for one in merges if log.undoer(one.began, git.name_of(one.began.tree))]) for name, merges in merged
    )
    return [ev.Unmerged(tree=name, work=merges[0].began.key) for name, merges in undone if merges]


async def settle_merges(writer: RunWriter, trees: Trees) -> str | None:
    """Takes back a merge that a kill has cut off. Gives why that cannot be done now."""
    for name, activation in [*writer.record.open.items()]:
        if isinstance(activation, CheckActivation) and activation.merging and activation.merging.change:
            try:
                await _settle(trees, writer.state.node(name).tree, activation.merging.change)
            except (Refusal, OSError) as error:
                return str(error)
    return None


async def _merge(
    writer: RunWriter, trees: Trees, name: Address, tree: TreeId, *, may_resolve: bool
) -> ev.MergeTried | ev.Postponed:
    target = writer.state.node(name).tree
    await trees.provide(target, name, writer.secrets)
    if tree not in writer.record.evidence.trees:
        nothing = f"{'It' if '/' in tree else f'Session {tree}'} has not worked, so there is nothing to merge."
        return ev.MergeTried(node=name, merged=True, reason=nothing, output=nothing)
    await trees.provide(tree, name, writer.secrets)
    await trees.hold(name)
    await settle_stale_marks(writer, trees, tree, name)
    unsettled = list[str]()
    for _ in range(_TRIES):
        try:
            return await _try(writer, trees, name, tree, target, may_resolve)
        except Outdated as outdated:
            unsettled = outdated.paths
        except Busy as busy:
            return ev.Postponed(node=name, reason=f"{busy} The merge waits: finish or abort that, and then Play.")
    return _conflict(trees.git, name, tree, dict.fromkeys(unsettled, "it keeps changing"))


async def _try(
    writer: RunWriter, trees: Trees, name: Address, tree: TreeId, target: TreeId, may_resolve: bool
) -> ev.MergeTried:
    git, planned = trees.git, writer.record.activation(name, CheckActivation).merging
    await run_sync(check_idle, ours := await run_sync(git.repository, target))
    if not (planned and planned.change and await _settle(trees, target, planned.change)):
        main, (theirs, view) = await trees.snapshot(target), await run_sync(git.look, tree)
        change = Change(ours, git.store, f"{split(name)[1]}-{os.urandom(6 if '/' in tree else 3).hex()}")
        plan, left_out = await run_sync(_plan, git, ours, tree, main, theirs, view, change)
        if plan.conflicts:
            is_resolvable = may_resolve and plan.marked and not view.unreadable
            conflict = _conflict(git, name, tree, plan.conflicts)
            return conflict.model_copy(update={"to_resolve": theirs}) if is_resolvable else conflict
        writer.add(planned := await run_sync(_describe, git, ours, name, theirs, plan, left_out, change))
        if name not in writer.record.evidence.working:
            writer.add(ev.TreeBefore(node=name, tree=target, snapshot=main))
        writer.commit_or_refuse()
        with CancelScope(shield=True):  # not even Stop leaves half a merge
            await _apply(trees, change, plan)
    merged = ev.Merged(node=name, tree=tree, base=planned.theirs, exact=planned.exact, brought=planned.brought)
    writer.add(merged.model_copy(update={"into": target or None}))
    return ev.MergeTried(node=name, merged=True, reason=planned.output.partition("\n")[0], output=planned.output)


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


async def _settle(trees: Trees, target: TreeId, name: str) -> bool:
    ours = await run_sync(trees.git.repository, target)
    if (change := Change(ours, trees.git.store, name)).is_unsettled:
        await run_sync(check_idle, ours)
    await run_sync(change.settle)
    if not change.has_happened:
        _name_displaced(trees, change)
    return change.has_happened


def _name_displaced(trees: Trees, change: Change) -> None:
    if change.kept.exists():
        where = trees.git.shown(change.kept)
        trees.notice(f"You saved files while a merge was replacing them. Their earlier versions are in {where}.")


def _plan(
    git: RunTrees, ours: Repository, session: TreeId, main: ev.Snapshot, theirs: ev.Snapshot, view: View, change: Change
) -> tuple[MergePlan, list[str]]:
    """Gives the worktree's files that are not merged too."""
    worktree, exact = git.worktree(session), theirs.exact or theirs.tree
    plan = git.plan_merge(ours, main, session, theirs)
    plan.conflicts.update(dict.fromkeys(view.unreadable, UNREADABLE))
    for path in change.obstacles(plan.edits):
        plan.conflicts.setdefault(path, IN_THE_WAY)
    attached = Attachments(worktree.repository, git.store, worktree.name).untouched()
    return plan, [path for path in worktree.leftovers(exact) if path not in attached]


def _describe(
    git: RunTrees,
    ours: Repository,
    name: Address,
    theirs: ev.Snapshot,
    plan: MergePlan,
    left_out: list[str],
    change: Change,
) -> ev.MergePlanned:
    brought = ours.ignored_among([edit.path for edit in plan.edits if edit.new and not edit.old])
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


def _conflict(git: RunTrees, name: Address, tree: TreeId, causes: dict[str, str]) -> ev.MergeTried:
    paths = [git.home.relative(path) + f" ({cause})" * bool(cause) for path, cause in causes.items()]
    state = "Nothing of it was merged" if "/" in tree else "The main tree is as it was"
    kept = f"{state}, and the work is kept in {git.shown(git.worktree(tree).path)}"
    output = "\n".join(["These conflict with the main tree:", *paths, kept])
    cure = " Move what was done in that repository over by hand, take it back there, and Continue."
    reason = f"Conflict in {listed(paths)}. {kept}.{cure * (NESTED in causes.values())}"
    return ev.MergeTried(node=name, merged=False, reason=reason, output=output)
