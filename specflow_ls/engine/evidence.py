"""What git has said about a run's trees: who changed which file, and what has been merged."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import MAIN_TREE, Address, TreeId

HEAD = "HEAD (a commit, reset or switch)"  # stands among the paths, since it is blamed and accepted like one


class WorkInterval(NamedTuple):
    """A stretch of time in which one node worked in a tree."""

    node: Address
    tree: TreeId
    paths: frozenset[str]
    began: ev.TreeBefore
    after: ev.Snapshot
    ended_at: float
    activation: int | None  # None if a rewind has dropped it, and left its files


class PastMerge(NamedTuple):
    began: ev.TreeBefore
    base: str  # of the worktree, before it
    exact_base: str | None


@dataclass
class Tree:
    origin: str  # as it was made, or as the run first saw it
    last: str
    base: str  # as it was made or last merged
    made: ev.WorktreeMade | None = None
    head: str = ""  # when it was last seen
    exact_last: str | None = None
    exact_base: str | None = None
    seen: ev.Snapshot | None = None  # the last one
    first_seen_at: float = 0
    seen_at: float = 0
    scratch: str | None = None  # its path, if it is a scratch tree. Then `last` is what it was last set to
    merges: list[PastMerge] = field(default_factory=list)  # of its work
    is_discarded: bool = False  # its work is not wanted
    marks: ev.ConflictsMarked | None = None  # that it may hold
    brought: list[str] = field(default_factory=list)  # ignored files that merges have put into a worktree

    @property
    def path(self) -> str | None:
        """Of a session's tree: absolute, or from the workspace."""
        return self.made.path if self.made else self.scratch

    @property
    def is_merged(self) -> bool:
        return self.last == self.base and (self.exact_base is None or self.exact_last == self.exact_base)

    @property
    def is_settled(self) -> bool:
        """Whether none of its work waits for a merge."""
        return self.is_discarded or self.is_merged or bool(self.made and self.made.is_copy)

    def see(self, snapshot: ev.Snapshot, at: float) -> None:
        self.last, self.exact_last, self.head, self.seen_at = snapshot.tree, snapshot.exact, snapshot.head, at
        self.seen, self.first_seen_at = snapshot, self.first_seen_at or at


@dataclass
class Evidence:
    trees: dict[TreeId, Tree] = field(default_factory=dict)
    stems: set[str] = field(default_factory=set)  # of the calls and items for which trees have been made
    working: dict[Address, ev.TreeBefore] = field(default_factory=dict)  # by node
    baselines: dict[Address, tuple[ev.Snapshot, int]] = field(
        default_factory=dict
    )  # with how many intervals came before
    intervals: list[WorkInterval] = field(default_factory=list)
    changes: defaultdict[Address, dict[int, dict[str, ev.FileChange]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    accepted: defaultdict[Address, set[str]] = field(default_factory=lambda: defaultdict(set))  # by step
    approved: set[Address] = field(default_factory=set)  # steps that have passed an audit
    checkout_is_ready: bool = False
    brought: list[str] = field(default_factory=list)  # ignored files that merges have put into the main tree
    run_dir: list[str] = field(default_factory=list)  # its changes, in order
    notices: list[str] = field(default_factory=list)

    def begin(self, event: ev.TreeBefore) -> None:
        now = event.snapshot.tree
        self.trees.setdefault(event.tree, Tree(now, now, now)).see(event.snapshot, event.at)
        self.trees[event.tree].is_discarded = False
        self.working[event.node] = event
        self.baselines.setdefault(event.node, (event.snapshot, len(self.intervals)))

    def end(self, event: ev.TreeAfter, activation: int | None) -> frozenset[str]:
        """Gives the paths that the node has just changed."""
        if (before := self.working.pop(event.node, None)) is None or event.snapshot is None:
            return frozenset()
        self.trees[before.tree].see(event.snapshot, event.at)
        paths = frozenset(changed_paths(event.changes, before.snapshot, event.snapshot))
        self.intervals.append(
            WorkInterval(event.node, before.tree, paths, before, event.snapshot, event.at, activation)
        )
        self.accepted[event.node] -= paths
        _add_changes(self.changes[event.node].setdefault(activation, {}) if activation else {}, event.changes)
        return paths

    def made(self, event: ev.WorktreeMade) -> None:
        self.trees[event.tree] = Tree(event.base, event.base, event.base, event, "", event.exact, event.exact)
        self._note_stems(event.tree)

    def _note_stems(self, tree: TreeId) -> None:
        parts = tree.split("/")
        self.stems.update("/".join(parts[:length]) for length in range(1, len(parts) + parts[-1][:1].isdigit()))

    def judged(self, event: ev.ResolutionJudged) -> None:
        """A worktree whose resolution stands has all that the main tree had."""
        if (tree := self.trees[event.tree]).marks and event.reason is None:
            tree.base, tree.exact_base = tree.marks.base, tree.marks.exact
        tree.marks = None

    def set_scratch(self, event: ev.ScratchSet) -> None:
        now = event.snapshot.tree
        if (parent := event.parent or MAIN_TREE) not in self.trees:
            self.trees[parent] = Tree(now, now, now)
            self.trees[parent].see(event.snapshot, event.at)
        origin = self.trees[parent].origin
        self.trees[event.tree] = Tree(origin, now, now, seen=event.snapshot, seen_at=event.at, scratch=event.path)
        self._note_stems(event.tree)

    def merged(self, event: ev.Merged) -> None:
        tree = self.trees[event.tree]
        ended = (one.began for one in reversed(self.intervals) if one.node == event.node)  # after a kill
        if began := self.working.get(event.node) or next(ended, None):
            tree.merges.append(PastMerge(began, tree.base, tree.exact_base))
        tree.base = tree.last = event.base
        tree.exact_base = tree.exact_last = event.exact
        (self.trees[event.into].brought if event.into else self.brought).extend(event.brought)

    def unmerged(self, event: ev.Unmerged) -> None:
        """A rewind may have dropped the merge itself."""
        merges = tree.merges if (tree := self.trees.get(event.tree)) else []
        if (
            tree
            and (place := next((place for place, one in enumerate(merges) if one.began.key == event.work), None))
            is not None
        ):
            tree.base, tree.exact_base = merges[place].base, merges[place].exact_base
            del merges[place:]

    def changes_of(self, node: Address, activation: int) -> list[ev.FileChange]:
        return list(self.changes.get(node, {}).get(activation, {}).values())

    def total_of(self, node: Address) -> list[ev.FileChange]:
        """Of all its activations."""
        known: dict[str, ev.FileChange] = {}
        for _, changes in sorted(self.changes.get(node, {}).items()):
            _add_changes(known, changes.values())
        return list(known.values())

    def touched(self, step: Address, tree: TreeId) -> tuple[set[str], set[str]]:
        """Since the step's baseline: the paths that it changed, and those that other nodes did."""
        own, others = set[str](), set[str]()
        for interval in self.intervals[self.baselines[step][1] :]:
            if interval.tree == tree:
                (own if interval.node == step else others).update(interval.paths)
        return own, others

    def approved_work(self, step: Address) -> dict[str, str | None]:
        """Each file that an approved step changed before this one began, with the blob that it replaced."""
        earlier = {interval.node for interval in self.intervals[: self.baselines[step][1]]} & self.approved - {step}
        replaced: dict[str, str | None] = {}
        for node in (node for node in self.changes if node in earlier):
            for change in (change for changes in self.changes[node].values() for change in changes.values()):
                replaced.setdefault(change.path, None if change.old_path else change.before)
        return replaced


def _add_changes(known: dict[str, ev.FileChange], later: Iterable[ev.FileChange]) -> None:
    for change in later:
        if earlier := known.pop(change.old_path or change.path, None):
            first = earlier.old_path or earlier.path
            moved = first if earlier.before and first != change.path else None
            change = change.model_copy(update={"before": earlier.before, "old_path": moved})
        if not earlier or change.before != change.after or change.old_path:
            known[change.path] = change


def changed_paths(changes: list[ev.FileChange], before: ev.Snapshot, after: ev.Snapshot) -> set[str]:
    return {path for change in changes for path in change.paths} | ({HEAD} if before.head != after.head else set())
