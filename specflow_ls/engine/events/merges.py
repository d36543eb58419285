"""Merges, and the resolution of their conflicts."""

from typing import Literal

from pydantic import Field

from specflow_ls.engine.addresses import Address, SessionId, TreeId
from specflow_ls.engine.events.base import BaseEvent, Stored
from specflow_ls.engine.events.trees import Snapshot


class MergePlanned(BaseEvent):
    """Written before the first file, so that a merge which is cut off can be taken back."""

    type: Literal["merge-planned"] = "merge-planned"
    node: Address
    theirs: str
    exact: str | None = None
    change: str | None = None  # the writer's name for it
    output: str = ""  # the node's, if it succeeds
    brought: list[str] = []  # the new files that the main tree ignores, from its top


class Merged(BaseEvent):
    type: Literal["merged"] = "merged"
    node: Address
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    base: str  # the worktree's tree that is now in the main one
    exact: str | None = None
    brought: list[str] = []
    into: TreeId | None = None  # in the place of the main tree


class Unmerged(BaseEvent):
    """Undo has taken a merge back, so its worktree has that work to merge again."""

    type: Literal["unmerged"] = "unmerged"
    tree: TreeId
    work: str  # the key of the merge's TreeBefore


class MergeSource(Stored):
    tree: TreeId
    index: int
    item: Address | None = None  # None for a session's worktree


class MergeListed(BaseEvent):
    """The worktrees that a merge takes, one by one."""

    type: Literal["merge-listed"] = "merge-listed"
    node: Address
    sources: list[MergeSource]
    earlier: int = 0  # how many more an earlier try has merged
    rest: list[TreeId] = []  # to discard afterwards
    session: SessionId | None = None  # whose agent resolves conflicts


class MergeTried(BaseEvent):
    """For the first worktree that was left."""

    type: Literal["merge-tried"] = "merge-tried"
    node: Address
    merged: bool
    reason: str
    output: str
    to_resolve: Snapshot | None = None  # the worktree, if an agent is to resolve its conflict now


class ConflictsMarked(BaseEvent):
    """A worktree is about to get the main tree's side. Until the resolution is judged, it must not be merged."""

    type: Literal["conflicts-marked"] = "conflicts-marked"
    node: Address
    tree: TreeId
    before: str  # its exact tree
    marked: str  # and that with the markers
    base: str  # the main tree's side
    exact: str
    paths: list[str]  # from the top


class MarkersWritten(BaseEvent):
    type: Literal["markers-written"] = "markers-written"
    node: Address


class ResolutionJudged(BaseEvent):
    """With a `reason`, it was refused, and the worktree is as it was before."""

    type: Literal["resolution-judged"] = "resolution-judged"
    node: Address
    tree: TreeId
    reason: str | None = None
    is_late: bool | None = None  # a rewind had dropped its step, so it counts as no try


class TreesDiscarded(BaseEvent):
    """Their work is not wanted, and only the snapshots have it."""

    type: Literal["trees-discarded"] = "trees-discarded"
    node: Address
    trees: list[TreeId]
