"""What a person is told of an undo, a redo or a rewind, before it and after it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from specflow_ls.engine.addresses import MAIN_TREE, TreeId, tree_owner
from specflow_ls.engine.evidence import HEAD
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restoring import IGNORED, TreePlan
from specflow_ls.runs.trees import RunTrees, trees_of
from specflow_ls.runs.undo_log import UndoLog
from specflow_ls.text import counted, inert, listed
from specflow_ls.workspace.git.branches import FOLDER as BRANCH_FOLDERS
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.ignored import ignored_now, is_in_disposable_folder
from specflow_ls.workspace.layout import FOLDER, absolute

_MOST_NAMED = 100  # on one command line
_TICK = 0.005  # a file's time comes from a coarser clock


class RestoredFile(TypedDict):
    path: str  # from the workspace
    tree: str  # the session, call or item whose worktree it is in, or empty
    action: Literal["change", "remove", "create"]


class Conflict(TypedDict):
    path: str
    tree: str
    why: str


class RestoreReport(TypedDict):
    files: list[RestoredFile]
    conflicts: list[Conflict]
    notes: list[str]


class Clash(Refusal):
    code = "conflict"

    def __init__(self, conflicts: list[Conflict], *, forced: bool, is_partial: bool = False) -> None:
        way = (
            "Move away what is in their place."
            if forced
            else "Force takes the other side there, and keeps a copy of yours."
        )
        outcome = "Only worktrees have gone back" if is_partial else "Nothing was changed"
        super().__init__(
            "\n".join([f"{outcome}, since these files are in conflict:", *map(_conflict_line, conflicts), way])
        )


def report_on(trees: RunTrees, plans: Sequence[TreePlan], commands: Iterable[str] = ()) -> RestoreReport:
    """`commands` are those that ran in the time that is taken back."""
    files = [
        RestoredFile(
            path=trees.home.relative(one.new_path),
            tree=plan.tree,
            action="create" if not one.old else "change" if one.new else "remove",
        )
        for plan in plans
        for one in plan.files
        if one.new_path not in plan.conflicts
    ]
    notes = []
    if files and any(plan.undone for plan in plans):
        notes.append("What you saved while a node worked counts as that node's change, and goes back too.")
    notes += lasting_notes(trees, plans)
    if commands := [*dict.fromkeys(commands)]:
        notes.append(f"What these commands did outside the tree is not taken back: {listed(commands)}.")
    return {"files": files, "conflicts": conflicts_of(trees, plans), "notes": notes}


def lasting_notes(trees: RunTrees, plans: Sequence[TreePlan]) -> list[str]:
    """What is replaced by force, and what stays."""
    notes, named, left_alone = [], trees.home.relative, defaultdict[str, list[str]](list)
    if overruled := [_in_tree(named(path), plan.tree) for plan in plans for path in plan.overruled]:
        notes.append(f"Force replaces changes that were made since, in: {listed(overruled)}.")
    for plan in plans:
        for path, cause in (plan.left_alone | dict.fromkeys(_ignored_work(plan), IGNORED)).items():
            left_alone[cause].append(_in_tree(named(path) + "/" * path.endswith("/"), plan.tree))
    notes += [f"{cause}, so they are left alone: {listed(paths)}." for cause, paths in left_alone.items()]
    if moving := [*dict.fromkeys(work.node for plan in plans for work in plan.undone if HEAD in work.paths)]:
        notes.append(f"HEAD moved while {listed(moving)} worked. Only the files go back: commits and branches stay.")
    if staged := [_in_tree(named(path), plan.tree) for plan in plans for path in _staged(plan)]:
        notes.append(f"The index stays too, so a commit would still take what is staged for: {listed(staged)}.")
    return notes


def _staged(plan: TreePlan) -> list[str]:
    """Those that were staged as the work left them."""
    versions = {one.new_path: one.old.oid if one.old else "" for one in plan.files} if plan.undone else {}
    paths = [*versions] if len(versions) <= _MOST_NAMED else []
    asked = ("--literal-pathspecs", "diff-index", "--cached", "--no-renames", "-z", "HEAD", "--", *paths)
    parts = fields(git(plan.repository.top, *asked, codes=(0, 128))) if versions else []
    staged = zip(parts[1::2], (about.split()[3] for about in parts[::2]), strict=True)
    return [path for path, oid in staged if versions.get(path) == (oid if oid.strip("0") else "")]


def kept_notes(trees: RunTrees, log: UndoLog, first: int) -> list[str]:
    """For the call that has added the entries from `first` on. An earlier one may have been killed before it spoke."""
    notes = [f"The replaced files are in {trees.shown(one)}." for one in map(log.kept, log.entries[first:]) if one]
    if any(map(log.kept, log.entries[:first])):
        notes.append(f"Files that were replaced earlier are in {trees.shown(trees.store.kept)}.")
    return notes


def unnamed_notes(trees: RunTrees) -> list[str]:
    """For a runner: what its adopted attempt has replaced in the person's tree, and what a cut-off change has left."""
    log, header = UndoLog(trees.store), trees.record.header
    adopts = header.rewind is not None and header.rewind.attempt is not None
    return [
        f"{'The files that the attempt replaced' if log.counts(entry) else 'Files from an undo that was cut off'} "
        f"are in {trees.shown(folder)}."
        for entry in log.entries
        if entry.tree == MAIN_TREE and (folder := log.kept(entry))
        if not log.counts(entry) or (adopts and entry.kind == "restore" and entry.at >= header.created_at)
    ]


def conflicts_of(trees: RunTrees, plans: Iterable[TreePlan]) -> list[Conflict]:
    return [
        {"path": trees.home.relative(path), "tree": plan.tree, "why": why}
        for plan in plans
        for path, why in sorted(plan.conflicts.items())
    ]


def report_lines(report: RestoreReport, most: int | None = None) -> list[str]:
    files = [f"  {one['action']:7}{_shown(one['path'], one['tree'])}" for one in report["files"]]
    more = [f"  and {counted(len(files) - most, 'more file')}"] if most and len(files) > most else []
    conflicts = ["In conflict:", *map(_conflict_line, report["conflicts"])] if report["conflicts"] else []
    return [*files[:most], *more, *conflicts, *report["notes"]]


def _conflict_line(conflict: Conflict) -> str:
    return f"  {_shown(conflict['path'], conflict['tree'])}: {conflict['why']}"


def _shown(path: str, tree: str) -> str:
    return inert(_in_tree(path, tree)).replace("\n", "\\n")


def _in_tree(path: str, tree: str) -> str:
    owner = tree_owner(TreeId(tree)).removeprefix("session ")
    return path if tree == MAIN_TREE else f"{path} (in the worktree of {owner})"


def _ignored_work(plan: TreePlan) -> Iterator[str]:
    """No snapshot has them, so their times have to tell. Dependencies and caches come last."""
    top = plan.repository.top
    paths = ignored_now(top, None).difference(one.new_path for one in plan.files) if plan.undone else set()
    for path in sorted(paths, key=lambda path: (is_in_disposable_folder(top, path), path)):
        with suppress(OSError):
            at, is_own = (
                os.lstat(top / path).st_mtime,
                f"/{FOLDER.parts[0]}/" in f"/{path}" or path.startswith(f"{BRANCH_FOLDERS}/"),
            )
            if not is_own and any(work.began.at - _TICK <= at <= work.ended_at for work in plan.undone):
                yield path


def changing_paths(run: Run, report: RestoreReport) -> dict[Path, str]:
    """As an editor names its files, each with its name in the report."""
    trees = trees_of(run)
    files = [(one["tree"], one["path"]) for one in report["files"]]
    files += [(one["tree"], one["path"]) for one in report["conflicts"]]
    return {absolute(trees.top_of(TreeId(tree)) / trees.home.prefix / path): path for tree, path in files}
