"""Takes work out of a tree, or puts it back, and keeps what others have changed. Only `carry_out` touches a file."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from specflow_ls.engine.addresses import MAIN_TREE, TreeId
from specflow_ls.engine.evidence import WorkInterval
from specflow_ls.refusal import Refusal
from specflow_ls.runs.deltas import Span, from_top, real_deltas, span_of
from specflow_ls.runs.tree_lock import TreeLock, pauses, queue_of
from specflow_ls.runs.trees import RunTrees
from specflow_ls.runs.undo_log import Kind, UndoEntry, UndoLog
from specflow_ls.workflow.calls import own_prompt_files
from specflow_ls.workspace.git.contents import entry_of, is_unreadable, placeholders
from specflow_ls.workspace.git.merging import IN_THE_WAY, UNREADABLE
from specflow_ls.workspace.git.replaying import FileDelta, backwards, replay
from specflow_ls.workspace.git.repository import Repository, storable
from specflow_ls.workspace.git.versions import Manifest, versions_on_disk
from specflow_ls.workspace.git.writer import Change, Edit, check_idle
from specflow_ls.workspace.layout import FOLDER

OWN = "These belong to Specflow or to the workflow"
IGNORED = "Git ignores these"
_PATIENCE_SECONDS = 3


@dataclass
class TreePlan:
    """Paths are from the top."""

    tree: TreeId
    repository: Repository
    undone: Sequence[WorkInterval]
    redone: Sequence[WorkInterval]
    files: list[FileDelta] = field(default_factory=list)  # from what is on disk to what will be
    edits: list[Edit] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)  # with the cause. They stop the whole plan
    overruled: list[str] = field(default_factory=list)  # conflicts that force has settled
    left_alone: dict[str, str] = field(default_factory=dict)  # with the cause


def plan_tree(
    trees: RunTrees,
    log: UndoLog,
    tree: TreeId,
    undone: Sequence[WorkInterval],
    redone: Sequence[WorkInterval] = (),
    added: Iterable[Span] = (),
    *,
    force: bool = False,
) -> TreePlan:
    """`undone` is taken out, then `redone` is put back, and then `added` is made. Each is in the order of its time."""
    plan, store = TreePlan(tree, _repository(trees, tree), undone, redone), trees.store
    check_idle(plan.repository)
    reversible = _reversible(log, trees.name_of(tree), redone)
    covered = {key for entry in reversible for key in entry.undone}
    spans = (span_of(work) for work in redone if work.began.key not in covered)
    taken_out, made = (real_deltas(trees, some, plan.left_alone) for some in (map(span_of, undone), [*spans, *added]))
    plan.left_alone |= _untouchable(trees, log, plan, {path for one in (*taken_out, *made) for path in one.paths})
    taken_out, made = ([one for one in some if one.paths.isdisjoint(plan.left_alone)] for some in (taken_out, made))
    put_back = [delta for entry in reversible for delta in entry.files]
    deltas = [*backwards(taken_out), *backwards(put_back), *made]
    present = _present(trees, plan, {path for delta in deltas for path in delta.paths})
    result = replay(store, present, deltas)
    # A large file that an undo has replaced is only where the writer has put it.
    copies = {
        one.old.oid: store.kept / entry.change / one.old_path for entry in reversible for one in entry.files if one.old
    }
    for path, new in sorted(result.files.items()):
        if (old := present.get(path)) != new and path not in plan.conflicts:
            plan.files.append(FileDelta(path, path, old, new))
            copy = copies.get(new.oid) if new else None
            plan.edits.append(
                Edit(
                    path, old.entry if old else None, new.entry if new else None, copy, new.permissions if new else None
                )
            )
    if force:
        plan.overruled = sorted(result.conflicts)
    else:
        plan.conflicts = result.conflicts | plan.conflicts
    plan.conflicts |= dict.fromkeys(Change(plan.repository, store, "plan").obstacles(plan.edits), IN_THE_WAY)
    return plan


def carry_out(trees: RunTrees, log: UndoLog, plan: TreePlan, kind: Kind) -> None:
    """Hold the log's lock. Raises Outdated after a save."""
    change = Change(plan.repository, trees.store, name := f"{kind}-{len(log.entries) + 1}")
    undone, redone = ([work.began.key for work in some] for some in (plan.undone, plan.redone))
    log.add(UndoEntry(kind, trees.name_of(plan.tree), name, undone, redone, plan.files, bool(plan.overruled)))
    try:
        change.apply(plan.edits)
    except OSError as error:
        inside = (path for path in (error.filename, error.filename2) if path and ".specflow-" not in str(path))
        where = storable(str(next(inside, error.filename or plan.repository.top)))
        raise Refusal(f"{where} cannot be written: {error.strerror}. The files are as they were.", "storage") from error


def unsettled(trees: RunTrees, log: UndoLog) -> list[Change]:
    """The changes that a kill has cut off."""
    found, known = [], {MAIN_TREE, *(name for name, tree in trees.record.evidence.trees.items() if tree.made)}
    for tree in known if log.entries else ():
        names = [entry.change for entry in log.entries if entry.change and entry.tree == trees.name_of(tree)]
        if names and trees.top_of(tree).exists():
            repository = _repository(trees, tree)
            found += [change for name in names if (change := Change(repository, trees.store, name)).has_leftovers]
    return found


@contextmanager
def writing(trees: RunTrees, log: UndoLog) -> Iterator[None]:
    """For a caller that holds the tree. What a kill has cut off is first finished or taken back."""
    with log.lock:
        log.refresh()
        for change in unsettled(trees, log):
            change.settle()
        yield


@contextmanager
def holding_main_tree(trees: RunTrees) -> Iterator[None]:
    """For a process that is no runner, and has a person waiting."""
    lock, deadline = TreeLock(queue_of(trees), alone=True), time.monotonic() + _PATIENCE_SECONDS
    pause = pauses()
    try:
        while not lock.try_acquire():
            if time.monotonic() > deadline:
                raise Refusal(f"Another run is at work in {trees.main.top}. Pause it, or wait for it.", "busy")
            time.sleep(next(pause))
        yield
    finally:
        lock.release()


def _repository(trees: RunTrees, tree: TreeId) -> Repository:
    return trees.main if tree == MAIN_TREE else trees.worktree(tree).repository


def _reversible(log: UndoLog, tree: str, redone: Sequence[WorkInterval]) -> list[UndoEntry]:
    """The entries that took out only work that is wanted back. Reversing those also gives back what force has cost."""
    undoers = {work.began.key: log.undoer(work.began, tree) for work in redone}
    return [
        entry
        for entry in log.entries
        if entry.undone and not entry.redone and all(undoers.get(key) is entry for key in entry.undone)
    ]


def _untouchable(trees: RunTrees, log: UndoLog, plan: TreePlan, paths: set[str]) -> dict[str, str]:
    """A person edits the workflow while it runs. An ignored file that a merge or an undo has brought is the run's."""
    header, folder, repository = trees.record.header, f"/{FOLDER.as_posix()}/", plan.repository
    entries = (entry for entry in log.entries if entry.tree == trees.name_of(plan.tree) and log.counts(entry))
    brought = {
        *trees.record.evidence.brought,
        *(one.new_path for entry in entries for one in entry.files if not one.old),
    }
    own = set[str]()
    if repository.top == trees.home.top and not os.path.isabs(header.path):
        prompts = (f"{os.path.dirname(header.path) or '.'}/{name}" for name in own_prompt_files(header.files))
        own = {from_top(trees, path) for path in (header.path, *prompts)}
    found = {path: OWN for path in paths if path in own or folder in f"/{path}"}
    present = sorted(path for path in paths - brought if os.path.lexists(repository.top / path))
    return dict.fromkeys(repository.ignored_among(present) if present else (), IGNORED) | found


def _present(trees: RunTrees, plan: TreePlan, paths: set[str]) -> Manifest:
    top, store = plan.repository.top, trees.store
    present = versions_on_disk(store, top, paths, {})
    stand_ins = placeholders(store)
    for path, version in [*present.items()]:
        if is_unreadable(store, version.oid):
            plan.conflicts[path] = UNREADABLE
        elif version.oid in stand_ins and (large := entry_of(store, top / path)):
            present[path] = version._replace(oid=large.oid)
    return present
