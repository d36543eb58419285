"""Applies a worktree to the main tree: wholly, or not at all."""

from anyio import CancelScope
from anyio.to_thread import run_sync

from specflow_ls.engine import events as ev
from specflow_ls.runs.runner.ledger import Ledger
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.wording import counted, listed
from specflow_ls.workflow.graph import MAIN_TREE
from specflow_ls.workflow.nodes import Merge
from specflow_ls.workspace.git.merging import three_way, write_files
from specflow_ls.workspace.git.repository import Difference, Repository


async def merge(ledger: Ledger, trees: Trees, name: str, node: Merge) -> ev.Checked:
    """Hold the main tree's lock."""
    repository, worktree = trees.repository, ledger.record.evidence.trees.get(node.session)
    if worktree is None:
        nothing = f"Session {node.session} has not worked, so there is nothing to merge."
        return ev.Checked(node=name, branch=node.GOOD, reason=nothing, output=nothing)
    main, plan = await trees.snapshot(MAIN_TREE), ledger.record.open[name].merging
    left = await run_sync(_left_to_write, repository, plan, main.tree) if plan else None
    if plan is None or left is None:
        theirs = (await trees.snapshot(node.session)).tree
        result, conflicts = await run_sync(three_way, repository, worktree.base, main.tree, theirs)
        unseen = await trees.blind_spots(node.session)
        if conflicts or unseen:
            paths = [repository.relative(path) for path in conflicts]
            paths += [f"{repository.relative(path)} (git cannot take what is in it)" for path in unseen]
            kept = f"The main tree is as it was, and the work is kept in {trees.top(node.session)}"
            output = "\n".join(["These conflict with the main tree:", *paths, kept])
            return ev.Checked(node=name, branch=node.BAD, reason=f"Conflict in {listed(paths)}. {kept}.", output=output)
        await run_sync(trees.pin, result)
        ledger.add(plan := ev.MergePlanned(node=name, ours=main.tree, theirs=theirs, result=result))
        left = await run_sync(lambda: repository.differences(main.tree, result, renames=False))
    ledger.add(ev.TreeBefore(node=name, tree=MAIN_TREE, snapshot=main))
    ledger.commit_or_refuse()
    with CancelScope(shield=True):  # not even Stop leaves half a merge
        await run_sync(write_files, repository, plan.result, left, ledger.folder.path)
        paths = [
            repository.relative(one.path) for one in await run_sync(repository.differences, plan.ours, plan.result)
        ]
    ledger.add(ev.Merged(node=name, session=node.session, base=plan.theirs))
    reason = f"Merged {counted(len(paths), 'file')}."
    return ev.Checked(node=name, branch=node.GOOD, reason=reason, output="\n".join([reason, *paths]))


def _left_to_write(repository: Repository, plan: ev.MergePlanned, now: str) -> list[Difference] | None:
    """Of a merge that was cut off. None if one of its files has changed since, so that it must be made anew."""
    planned = repository.differences(plan.ours, plan.result, renames=False)
    moved = {one.path: one for one in repository.differences(plan.ours, now, renames=False)}
    if any(one.path in moved and moved[one.path] != one for one in planned):
        return None
    return [one for one in planned if one.path not in moved]
