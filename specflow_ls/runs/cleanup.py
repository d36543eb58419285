"""Removes the worktrees whose work is merged, and finds the work that exists only with a run."""

import filecmp
import os
from collections.abc import Iterable
from pathlib import Path

from specflow_ls.engine.addresses import MAIN_TREE, TreeId, tree_owner
from specflow_ls.runs.trees import RunTrees
from specflow_ls.text import listed
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.git_folders import work_beside_head
from specflow_ls.workspace.git.ignored import looks_generated, walk


def sessions_with_worktrees(trees: RunTrees) -> list[TreeId]:
    return [name for name, tree in trees.record.evidence.trees.items() if tree.made]


def remove_if_merged(trees: RunTrees, session: TreeId) -> str | None:
    """Gives why the worktree stays, if it does. The journal can bring back one that is removed."""
    tree, worktree = trees.record.evidence.trees[session], trees.worktree(session)
    try:
        if tree.made and tree.made.is_copy:
            worktree.discard()
            return None
        base = trees.last_of(tree) if tree.is_discarded else trees.base_of(tree)
        if worktree.path.exists():
            now, _ = trees.look(session)
            if (now.tree, now.exact) != base:
                return "its work is not merged"
            if closed := [path for path in worktree.leftovers(base.exact) if path.endswith("/")]:
                return f"{listed(trees.named(closed))} cannot be read"
            if not tree.is_discarded and (refs := work_beside_head(trees.store, worktree.name)):
                return f"it has commits that are not merged, in {listed(refs)}"
        worktree.remove(base.exact)
    except GitError as error:
        return str(error).rstrip(".")
    except OSError as error:
        return f"{error.filename} cannot be removed: {error.strerror}"
    return None


def kept_files(trees: RunTrees, session: TreeId) -> list[str]:
    """Those that were moved out of the session's worktree when it was removed. From the top."""
    return sorted(walk(trees.worktree(session).kept))


def sole_copy(trees: RunTrees, sessions: Iterable[TreeId], *, is_last: bool) -> str | None:
    """What would be lost with the run's store, once these worktrees are gone. `is_last`: no run continues it."""
    for session in sessions:
        kept = (worktree := trees.worktree(session)).kept
        if not (tree := trees.record.evidence.trees[session]).is_settled:
            return f"its snapshots hold the only copy of the work of {tree_owner(session)}, which Continue brings back"
        is_wanted = not (tree.is_discarded or (tree.made and tree.made.is_copy))
        if is_wanted and (refs := work_beside_head(trees.store, worktree.name)):
            return f"{tree_owner(session)} made commits that are not merged, in {listed(refs)}"
        written = (path for path in kept_files(trees, session) if not looks_generated(path))
        if unique := [path for path in written if not _is_same(kept / path, trees.main.top / path)]:
            return f"{trees.shown(kept)} has the only copy of {listed(trees.named(unique))}"
    if is_last and (paths := _uncommitted_in_lost_checkout(trees)):
        return f"its worktree is gone, and its snapshots hold the only copy of {listed(paths)}"
    return None


def _uncommitted_in_lost_checkout(trees: RunTrees) -> list[str]:
    """What steps changed there, and neither the last commit that the run saw nor the branch's present one has."""
    record, seen = trees.record, trees.record.evidence.trees.get(MAIN_TREE)
    if record.header.checkout is None or seen is None or trees.main.top.exists():
        return []
    works = (interval for interval in record.evidence.intervals if interval.tree == MAIN_TREE)
    paths = {
        path
        for interval in works
        if getattr(record.header.nodes.get(interval.node), "kind", "") != "command"
        for path in interval.paths
    }
    for name in (seen.head.partition(" ")[0], f"refs/heads/{record.header.checkout.branch}", "HEAD"):
        if commit := branches.commit_of(trees.home, name):
            differing = trees.history.differences(commit, seen.last, renames=False)
            paths.intersection_update(trees.named([one.path for one in differing]))
    return sorted(paths)


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink():
        return True  # a link holds no work
    return os.path.isfile(other) and filecmp.cmp(one, other, shallow=False)
