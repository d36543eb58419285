"""What a run adds to a picture. It changes no size, so it never needs another layout."""

from dataclasses import dataclass, field

TURNED_DOWN = "turned-down"  # a check that took its bad branch has succeeded, but must not look so
TALLIED = {"done": "done", "failed": "failed", "running": "at work", "waiting": "waiting"}


@dataclass(frozen=True)
class Tally:
    """Of a for-each node's items. The page makes the same from its frames."""

    total: int
    counts: dict[str, int]  # by the keys of TALLIED

    @property
    def words(self) -> dict[str, str]:
        return {key: f"{self.counts[key]:,} {word}" for key, word in TALLIED.items() if self.counts[key]}


@dataclass(frozen=True)
class NodeMark:
    status: str  # a node's, or TURNED_DOWN
    note: str  # how often it ran, if more than once
    tally: Tally | None = None


@dataclass(frozen=True)
class EdgeMark:
    taken: int
    count: str  # such as "2 of 3", in place of the bound
    bound: int  # as it was in the run
    declined: bool = False  # a condition has kept the run from it, and it was never taken


@dataclass
class Overlay:
    nodes: dict[str, NodeMark] = field(default_factory=dict)
    edges: dict[str, EdgeMark] = field(default_factory=dict)  # by `Edge.id`
