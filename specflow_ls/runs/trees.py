"""Where a run's trees and their snapshots are."""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import ATTEMPT_TREE, MAIN_TREE, TreeId, holders
from specflow_ls.engine.evidence import Tree
from specflow_ls.engine.record import Record
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Merge
from specflow_ls.workflow.own_trees import needs_of_git
from specflow_ls.workspace.git.attachments import Attachments
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.earlier_tree import EarlierTree
from specflow_ls.workspace.git.merging import MergePlan, Side, can_merge, plan_merge
from specflow_ls.workspace.git.repository import Repository, find_repository, storable
from specflow_ls.workspace.git.scratch import ScratchTree
from specflow_ls.workspace.git.snapshots import View, exact_tree, take_view
from specflow_ls.workspace.git.store import Store, open_store
from specflow_ls.workspace.git.versions import Manifest, behind_filters, put_manifest, read_manifest, versions_on_disk
from specflow_ls.workspace.git.worktrees import Worktree, exact_from_view
from specflow_ls.workspace.layout import Workspace

_PAUSE_SECONDS = 0.25  # between two nodes, in which a person may have made a file


@dataclass(frozen=True)
class RunTrees:
    """Of a run in a git repository. Each call may run git."""

    folder: RunFolder
    record: Record
    opened_at: float = field(default_factory=time.time)

    @cached_property
    def home(self) -> Repository:
        """The tree that the workspace is in."""
        return repository_of(self.folder.workspace)

    @cached_property
    def store(self) -> Store:
        return open_store(self.home, store_name(self.folder, self.record.header))

    @cached_property
    def main(self) -> Repository:
        """The run's own worktree if it has one, or else `home`."""
        if (checkout := self.record.header.checkout) is None:
            return self.home
        top = (self.folder.workspace.root / checkout.path).resolve()
        return self.home if self.record.header.attempt and not top.exists() else replace(self.home, top=top)

    @property
    def history(self) -> Repository:
        """For reading snapshots and commits, whichever trees still exist."""
        return self.store.attach(self.home)

    def worktree(self, session: TreeId) -> Worktree:
        """Also one that is yet to be made."""
        if session == ATTEMPT_TREE:
            return self.attempt_tree
        known = self.record.evidence.trees.get(session)
        return (ScratchTree if known and known.scratch else Worktree)(self.main, self.store, self._path(session))

    def repository(self, tree: TreeId) -> Repository:
        return self.main if tree == MAIN_TREE else self.worktree(tree).repository

    @property
    def attempt_tree(self) -> EarlierTree:
        return EarlierTree(self.main, self.store, self._path(ATTEMPT_TREE))

    def name_of(self, tree: TreeId) -> str:
        """In the store, where runs that continue one another may each have a worktree for one session."""
        return "" if tree == MAIN_TREE else self._path(tree).name

    def top_of(self, tree: TreeId) -> Path:
        return self.main.top if tree == MAIN_TREE else self._path(tree)

    def scratch(self, session: TreeId) -> ScratchTree:
        return ScratchTree(self.main, self.store, self._path(session))

    def _path(self, session: TreeId) -> Path:
        if (known := self.record.evidence.trees.get(session)) and known.path:
            path = self.folder.workspace.root / known.path
            if not path.match(f"worktrees/*/{'[0-9a-f]' * 10}-*"):  # it will be removed one day
                raise GitError(f"The run names {path} as a worktree, where Specflow makes none.")
            return path
        return worktrees_folder(self.folder.workspace) / f"{self.folder.id}-{_folder_name(session)}"

    def look(self, tree: TreeId, base: str | None = None) -> tuple[ev.Snapshot, View]:
        """A snapshot of the tree as it is now. `base` is for one that the record does not have yet."""
        known, wanted = self.record.evidence.trees.get(tree), list[str]()
        if tree == MAIN_TREE:
            repository, name, wanted = self.main, "", self.record.evidence.brought
            if not (repository.top / ".git").exists():  # or git would take it for a part of the tree around it
                raise GitError(f"{repository.top} is no longer a working tree of git.")
        else:
            repository, name = (worktree := self.worktree(tree)).repository, worktree.name
            wanted = known.brought if known else []
        view = take_view(repository, self.store, name, known.base if known else base, wanted, self._worked(tree))
        view = Attachments(repository, self.store, name).hidden_in(view)
        snapshot = ev.Snapshot(
            tree=view.tree,
            head=view.head,
            exact=None if tree == MAIN_TREE else exact_tree(repository, self.store, view),
            unreadable=self.named(view.unreadable) or None,
            nested={repository.relative(path): digest for path, digest in view.nested.items()} or None,
            real=None if known and known.scratch else self._manifest(repository, view, known.seen if known else None),
        )
        return snapshot, view

    def _manifest(self, repository: Repository, view: View, last: ev.Snapshot | None) -> str | None:
        """A file that has been in one stays in, since git forgets that it differs once it is committed."""
        if last is None or not self.store.can_read(repository, last.tree):
            known, paths = Manifest(), {*view.dirty, *behind_filters(repository)}
        else:
            known, changes = (
                read_manifest(self.store, last.real),
                self.history.differences(last.tree, view.tree, renames=False),
            )
            gone = {one.path for one in changes if not one.after}
            paths = {*known, *view.dirty, *(one.path for one in changes)} - gone
        return put_manifest(self.store, versions_on_disk(self.store, repository.top, paths, known))

    def _worked(self, tree: TreeId) -> tuple[float, float] | None:
        """From when to when nodes worked in the tree, if a person has had it to themselves since.

        What became of the main tree after a runner died is the person's, since nobody can tell.
        """
        known = self.record.evidence.trees.get(tree)
        begun = [before.at for before in [*self.record.evidence.working.values()] if before.tree == tree]
        if known is None or not known.seen_at or any(tree != MAIN_TREE or at >= self.opened_at for at in begun):
            return None
        has_rested = known.seen_at < self.opened_at or time.time() - known.seen_at > _PAUSE_SECONDS
        return (known.first_seen_at, known.seen_at) if has_rested else None

    def base_of(self, tree: Tree) -> Side:
        return Side(tree.base, tree.exact_base or exact_from_view(self.home, self.store, tree.base))

    def last_of(self, tree: Tree) -> Side:
        return Side(tree.last, tree.exact_last or exact_from_view(self.home, self.store, tree.last))

    def plan_merge(self, into: Repository, ours: ev.Snapshot, session: TreeId, theirs: ev.Snapshot) -> MergePlan:
        worktree, made = self.worktree(session), (tree := self.record.evidence.trees[session]).made
        left = (made.parent, made.commit) if made and made.parent and not worktree.is_on_top_of(made.commit) else None
        side = Side(theirs.tree, theirs.exact or theirs.tree)
        return plan_merge(into, self.store, self.base_of(tree), ours.tree, side, worktree.path, left)

    def changes(self, before: ev.Snapshot, after: ev.Snapshot) -> list[ev.FileChange]:
        relative = self.home.relative
        found = {
            (path := relative(one.path)): ev.FileChange(
                path=path, before=one.before, after=one.after, old_path=one.old_path and relative(one.old_path)
            )
            for one in self.history.differences(before.tree, after.tree)
        }
        was, now = before.nested or {}, after.nested or {}
        for path in sorted({path for path, _ in was.items() ^ now.items()} - found.keys()):
            found[path] = ev.FileChange(path=path, before=was.get(path, ev.CLEAN), after=now.get(path, ev.CLEAN))
        return list(found.values())

    def workflow_file(self, tree: TreeId) -> list[str]:
        """The run's own workflow, where a person may go on editing it. From the workspace."""
        header = self.record.header
        return [header.path] if tree == MAIN_TREE and not header.checkout and not os.path.isabs(header.path) else []

    def named(self, paths: Collection[str]) -> list[str]:
        return [self.home.relative(path) for path in paths]

    def shown(self, path: Path) -> str:
        """For a text in the journal. Inside the project it is relative, and so survives a move."""
        inside = path.is_relative_to(self.home.top)
        return storable(Path(os.path.relpath(path, self.folder.workspace.root) if inside else path).as_posix())


def _folder_name(tree: TreeId) -> str:
    """No id has an underscore. Calls may lie so deep that the name would be too long for a file system."""
    name = tree.replace("/", "_").replace("@", "+").replace("~", "__")
    return name if len(name) <= 100 or "/" not in tree else f"{name[:80]}_{sha256(tree.encode()).hexdigest()[:12]}"


def trees_of(run: Run) -> RunTrees:
    return RunTrees(run.folder, run.record)


def store_name(folder: RunFolder, header: ev.Header) -> str:
    return header.store or folder.id


def share_snapshots(run: Run) -> dict[str, object]:
    """The header's fields for a run that continues this one."""
    return {"store": store_name(run.folder, run.header)} if run.header.git else {}


def check_git(graph: Graph, workspace: Workspace) -> bool:
    """Whether there is a repository. Refuses a workflow that cannot do without."""
    repository = find_repository(workspace.root)
    if graph.workflow.workspace == "worktree" and repository is None:
        raise Refusal(f"The workflow needs a worktree, but {workspace.root} is in no git repository.")
    for _, who in needs_of_git(graph) if repository is None else ():
        raise Refusal(f"{who} needs a worktree, but {workspace.root} is in no git repository.")
    nodes = (node for one in graph.with_callees() for node in one.nodes.values())
    if repository and any(isinstance(node, Merge) for node in nodes) and not can_merge(repository):
        raise Refusal("A merge needs git 2.38 or newer.", "unavailable")
    return repository is not None


def repository_of(workspace: Workspace) -> Repository:
    if (repository := find_repository(workspace.root)) is None:
        raise GitError(f"Git no longer has a repository at {workspace.root}.")
    return repository


def worktrees_folder(workspace: Workspace) -> Path:
    """Outside the project, or its test runners and watchers would find a second copy of it."""
    from platformdirs import user_data_path

    project = os.fsencode(workspace.root.name).decode(errors="replace") or "root"
    return user_data_path("specflow-ls", appauthor=False).resolve() / "worktrees" / project


def root_for_question(run: Run, question: ev.Asked) -> Path:
    """The workspace's folder in the tree that the question is about."""
    root = run.folder.workspace.root
    nodes, trees = run.record.nodes, run.record.evidence.trees
    stems = (nodes[name].stem for name in holders(question.node))
    own = next(
        (
            path
            for stem in stems
            for one in (stem, f"{stem}/")
            if (tree := trees.get(TreeId(one))) and (path := tree.path) and "/" in one
        ),
        None,
    )
    if (top := own or (run.header.checkout and run.header.checkout.path)) and (repository := find_repository(root)):
        root = (root / top / repository.prefix).resolve()
    return root
