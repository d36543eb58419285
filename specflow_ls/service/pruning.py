"""Removes runs, the old ones or one by name, with their worktrees and snapshots."""

import shutil
import time
from dataclasses import dataclass, field

from filelock import FileLock

from specflow_ls.engine.addresses import MAIN_TREE, TreeId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.attempts import attempts_of
from specflow_ls.runs.cleanup import remove_if_merged, sessions_with_worktrees, sole_copy
from specflow_ls.runs.given import prune_copies, release_copies
from specflow_ls.runs.items import owner, unmerged_trees
from specflow_ls.runs.observe import Run, list_runs, open_run
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.runs.store.origin import claim
from specflow_ls.runs.traces import leave_trace
from specflow_ls.runs.trees import RunTrees, store_name, trees_of, worktrees_folder
from specflow_ls.runs.undone import only_redo_has
from specflow_ls.service import control
from specflow_ls.text import listed
from specflow_ls.workspace.git.repository import Repository, find_repository
from specflow_ls.workspace.git.store import move_old_refs, remove_store, store_path, stores_of
from specflow_ls.workspace.git.worktrees import Worktree
from specflow_ls.workspace.layout import Workspace

_MOST_TOLD = 3
_EXIT_SECONDS, _FORCED_EXIT_SECONDS = 5, 40  # a runner outlasts its run by a moment, or by its notify command


@dataclass
class Pruned:
    removed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)  # why each of the other old runs stays


def prune(workspace: Workspace, older_than: float) -> Pruned:
    """A run that is unfinished, damaged or in a chat stays, and so does one that has the only copy of any work."""
    pruned, limit = Pruned(), time.time() - older_than
    if repository := find_repository(workspace.root):
        move_old_refs(repository)
    runs = list_runs(workspace)
    in_use = {_store(run) for run in runs if run.pid or not run.finished}
    for run in reversed(runs):
        if run.record.ending and run.record.ending.at <= limit and not run.pid and not run.damage:
            claim(run.folder)
            with FileLock(workspace.runs / ".continue.lock"):
                if why := _attempt_at_work(run) or (run.header.git and _why_it_stays(run, runs, in_use)):
                    pruned.kept[run.id] = why
                else:
                    _remove(run)
                    pruned.removed.insert(0, run.id)
    if repository:
        _prune_orphans(workspace, repository, limit, pruned)
    prune_copies(workspace)
    return pruned


def _prune_orphans(workspace: Workspace, repository: Repository, limit: float, pruned: Pruned) -> None:
    """The stores of runs whose own files are gone, as after `git clean -x`. No journal says what was merged."""
    for name in stores_of(repository, before=limit) - _stores_in_use(workspace):
        path = store_path(repository, name)
        works = [*worktrees_folder(workspace).glob(f"{name}-*"), *path.glob(f"kept/{name}-*")]
        if works:
            pruned.kept[name] = f"its journal is gone, and {works[0]} may hold work. Delete that, and prune again"
        else:
            remove_store(repository, name)


def remove_run(folder: RunFolder, *, force: bool = False) -> None:
    """Refuses a run that prune would keep, unless `force`. A worktree on a branch of its own stays either way."""
    claim(folder)
    if folder.owner != folder:
        raise Refusal(f"{folder.id} is an attempt, and is removed with run {folder.owner.id}.", "wrong-state")
    try:
        run = open_run(folder)
    except JournalError as error:
        if not force:
            raise _kept(folder, f"it is not known what it holds. {str(error).rstrip('.')}") from error
        if (endpoint := liveness.announced(folder)) and liveness.is_alive(folder, endpoint):
            raise Refusal(
                f"Run {folder.id} has a runner at work, process {endpoint.pid}. End that first.", "busy"
            ) from error
        return _remove_files(folder)  # prune looks after its snapshots
    if run.damage and not force:
        raise _kept(folder, f"it is not known what it holds. {run.damage.rstrip('.')}")
    if not (run.finished or run.damage):
        if not force:
            raise _kept(folder, f"it is {run.status}, and {_unfinished_work(run)} would be lost")
        control.stop(run)  # which ends its agents, and settles a merge that was cut off
    if not force and (why := _attempt_at_work(run)):
        raise _kept(folder, why)
    for attempt in attempts_of(run):
        control.stop(attempt)
    for one in (run, *attempts_of(run)):
        _wait_for_runner_exit(one, _FORCED_EXIT_SECONDS if force else _EXIT_SECONDS)
    with FileLock(folder.workspace.runs / ".continue.lock"):
        others = [other for other in list_runs(folder.workspace) if other.id != run.id]
        if force:
            _discard_worktrees(run, others)
        elif run.header.git:
            in_use = {_store(other) for other in others if other.pid or not other.finished}
            if why := _why_it_stays(run, others, in_use):
                raise _kept(folder, why)
        return _remove(run)


def _kept(folder: RunFolder, why: str) -> Refusal:
    return Refusal(
        f'Run {folder.id} is kept: {why}. "specflow rm --force {folder.id}" removes it all the same.', "wrong-state"
    )


def _unfinished_work(run: Run) -> str:
    owners = [owner(run.record, tree) for tree in unmerged_trees(run.record)]
    unmerged = [f"the unmerged work of {listed(owners)}"] if owners else []
    done = [name for name, node in run.record.nodes.items() if node.output and "/" not in name]
    outputs = [f"the output of {listed(done)}"] if done else []
    return " and ".join([*unmerged, *outputs, "the way to go on with it"])


def _wait_for_runner_exit(run: Run, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    run.refresh(quietly=True)
    while run.pid:
        if time.monotonic() > deadline:
            raise Refusal(
                f"Run {run.id} is still in use, by a chat or by the notify command. Try again after that.", "busy"
            )
        time.sleep(0.02)
        run.refresh(quietly=True)


def _discard_worktrees(run: Run, others: list[Run]) -> None:
    if run.header.git and find_repository(run.folder.workspace.root):
        taken = {tree.made.path for other in others for tree in other.record.evidence.trees.values() if tree.made}
        for session, tree in run.record.evidence.trees.items():
            if tree.made and tree.made.path not in taken:
                trees_of(run).worktree(session).discard()


def _store(run: Run) -> str:
    return store_name(run.folder, run.header)


def _attempt_at_work(run: Run) -> str | None:
    return next((f"its attempt {one.id} is {one.status}" for one in attempts_of(run) if not one.finished), None)


def _why_it_stays(run: Run, others: list[Run], in_use: set[str]) -> str | None:
    """A run that continues it takes over its worktrees, but for those that were made after the node it went back to."""
    heirs = [other for other in others if other.header.continued_from == run.id]
    taken = {tree.made.path for heir in heirs for tree in heir.record.evidence.trees.values() if tree.made}
    root, trees = run.folder.workspace.root, run.record.evidence.trees
    made = {name: tree.made for name, tree in trees.items() if tree.made and tree.made.path not in taken}
    if made and not heirs and _store(run) in in_use:
        return "another run is using its worktrees"
    if find_repository(root) is None:
        return next(
            (f"git cannot check its worktree {one.path}" for one in made.values() if (root / one.path).exists()), None
        )
    git = trees_of(run)
    staying = [
        f"the worktree {git.worktree(session).path} stays, since {why}"
        for session in made
        if (why := remove_if_merged(git, session))
    ]
    if len(staying) > _MOST_TOLD:
        staying[_MOST_TOLD:] = [f"so do {len(staying) - _MOST_TOLD:,} more"]
    return ", and ".join(staying) or sole_copy(git, made, is_last=not heirs) or only_redo_has(run)


def _stores_in_use(workspace: Workspace, but: str = "") -> set[str]:
    names = set()
    for folder in (RunFolder(workspace, run_id) for run_id in run_ids(workspace) if run_id != but):
        try:
            names.add(store_name(folder, JournalReader(folder.journal).header))
        except JournalError:
            names.add(folder.id)
    return names


def _remove(run: Run) -> None:
    if run.header.git and find_repository(run.folder.workspace.root):
        _remove_unfinished_worktrees(trees := trees_of(run))
        for attempt in attempts_of(run):
            trees_of(attempt).attempt_tree.discard()
        if _store(run) not in _stores_in_use(run.folder.workspace, but=run.id):
            remove_store(trees.home, _store(run))
        elif not run.damage:
            leave_trace(run)
    _remove_files(run.folder)
    release_copies(run.folder.workspace, run.header.paths)


def _remove_files(folder: RunFolder) -> None:
    folder.journal.unlink()  # before the rest, so that no half of a run is ever listed
    folder.log.unlink(missing_ok=True)
    shutil.rmtree(folder.path)


def _remove_unfinished_worktrees(trees: RunTrees) -> None:
    """Scratch trees, and those whose `setup` failed, which the journal does not name."""
    sessions = (TreeId(name) for name in trees.record.header.sessions if "/" not in name)
    known = {*sessions, *trees.record.evidence.trees} - {MAIN_TREE}
    for tree in known.difference(sessions_with_worktrees(trees)):
        trees.worktree(tree).discard()
    names = {*map(trees.name_of, known)}
    for path in worktrees_folder(trees.folder.workspace).glob(f"{trees.folder.id}-[a-z]*_*"):  # of calls and items
        if (name := path.name.partition("..")[0]) not in names:
            Worktree(trees.main, trees.store, path.with_name(name)).discard()
