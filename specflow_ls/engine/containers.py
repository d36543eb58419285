"""What is inside one activation of a call, a for-each node or a merge. It stays in the record when that has ended."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, ScopeId, SessionId, TreeId, within
from specflow_ls.engine.usage import Usage


class Result(NamedTuple):
    """The output of the step that finished last."""

    node: Address
    text: str


@dataclass(slots=True)
class MergeProgress:
    listed: ev.MergeListed
    left: deque[ev.MergeSource]
    done: list[tuple[ev.MergeSource, ev.MergeTried]] = field(default_factory=list)
    to_resolve: ev.Snapshot | None = None  # the first of `left`, while its conflict is an agent's task
    has_discarded: bool = False


@dataclass(slots=True)
class Container:
    id: ScopeId
    node: Address
    stem: str  # of the ids of the trees in it
    usage: Usage
    began: float  # how long the run has worked without it
    granted: Usage = field(default_factory=Usage)  # when a person last let it pass the called workflow's budget
    children: dict[Address, None] = field(default_factory=dict)  # of items, only those that have begun
    open: set[Address] = field(default_factory=set)
    closed: set[Address] = field(default_factory=set)  # failed or cancelled
    failures: dict[Address, ev.NodeFailed] = field(default_factory=dict)
    again: dict[Address, ev.NodeFailed | None] = field(default_factory=dict)  # those of `closed` that are due
    fatal: ev.NodeFailed | None = None
    session: SessionId | None = None  # whose agent each item or resolving step gets
    gathered: ev.Gathered | None = None

    items: list[Any] | None = None
    pending: list[int] = field(default_factory=list)  # the items that have yet to begin, the next one last

    opened: bool = False  # the called workflow has begun
    aborted: ev.CallAborted | None = None
    restarts: bool = False
    result: Result | None = None

    merge: MergeProgress | None = None
    sources: dict[int, ev.MergeSource] = field(default_factory=dict)  # of all its tries, by index
    tries: Counter[TreeId] = field(default_factory=Counter)  # at resolving a conflict
    refusals: dict[TreeId, str] = field(default_factory=dict)  # why the last of them failed

    @property
    def is_failing(self) -> bool:
        """Then no work in it goes on. An item's failure only keeps further items from beginning."""
        return bool(self.fatal or self.aborted or (self.failures and self.items is None))

    @property
    def next_item(self) -> Address | None:
        return next(iter(self.again), self.child(self.pending[-1]) if self.pending else None)

    def child(self, name: str | int) -> Address:
        return Address(within(self.id, name))
