"""What git has seen of a run's trees."""

from typing import Literal

from pydantic import Field

from specflow_ls.engine.addresses import Address, TreeId
from specflow_ls.engine.events.base import BaseEvent, Stored


class Snapshot(Stored):
    tree: str  # git's id of all the files that it does not ignore
    head: str  # the branch and commit that are checked out
    exact: str | None = None  # of a session's worktree: the same files, as their real bytes
    unreadable: list[str] | None = None  # the paths of which nothing is known
    nested: dict[str, str] | None = None  # a digest of the uncommitted work in each submodule that has any
    real: str | None = None  # a manifest of the files whose real bytes or permissions git's view may lack


class FileChange(Stored):
    """Paths are relative to the tree's workspace. `before` and `after` are git's blobs, None where there is no file."""

    path: str
    before: str | None = None
    after: str | None = None
    old_path: str | None = None  # of a renamed file

    @property
    def status(self) -> str:
        return "renamed" if self.old_path else "added" if not self.before else "modified" if self.after else "deleted"

    @property
    def paths(self) -> list[str]:
        return [self.old_path, self.path] if self.old_path else [self.path]


class TreeBefore(BaseEvent):
    """A node begins to work."""

    type: Literal["tree-before"] = "tree-before"
    node: Address
    tree: TreeId
    snapshot: Snapshot

    @property
    def key(self) -> str:
        """Names the work that follows, in every run that inherits it."""
        return f"{self.node}@{self.at}"


class TreeAfter(BaseEvent):
    """It has stopped. Only the first release stored an `error`, and then nobody knows what it changed."""

    type: Literal["tree-after"] = "tree-after"
    node: Address
    snapshot: Snapshot | None = None
    changes: list[FileChange] = []
    error: str | None = None


class TreeSeen(BaseEvent):
    """What a gate's agent could look at, if a person has had time to change it since the last snapshot."""

    type: Literal["tree-seen"] = "tree-seen"
    node: Address
    tree: TreeId
    snapshot: Snapshot


class RunDirChanged(BaseEvent):
    type: Literal["run-dir-changed"] = "run-dir-changed"
    by: list[Address]  # the nodes that may have done it. With none, it was a person
    changes: str  # a blob in the store


class WorktreeMade(BaseEvent):
    type: Literal["worktree-made"] = "worktree-made"
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    path: str  # absolute, or from the workspace
    commit: str  # of the main tree's content at that time
    parent: str | None = None  # the main tree's HEAD, if that content had uncommitted work
    base: str  # its tree after `setup`
    exact: str | None = None
    is_copy: bool | None = None  # for `workspace: scratch`, so its work is never wanted


class ScratchSet(BaseEvent):
    """A node's scratch tree now has the content of `snapshot`, which is of the main tree."""

    type: Literal["scratch-set"] = "scratch-set"
    node: Address
    tree: TreeId = Field(validation_alias="session", serialization_alias="session")
    path: str  # absolute, or from the workspace
    snapshot: Snapshot
    parent: TreeId | None = None  # in the place of the main tree


class ScratchDeclined(BaseEvent):
    """The repository has no commit, so the run's `scratch` sessions act as `read-only`."""

    type: Literal["scratch-declined"] = "scratch-declined"


class CheckoutReady(BaseEvent):
    """The run's own worktree is made and set up."""

    type: Literal["checkout-ready"] = "checkout-ready"
