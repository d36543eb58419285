"""What a run adds to a picture. It changes no size, so it never needs another layout."""

from dataclasses import dataclass, field

TURNED_DOWN = "turned-down"  # a check that took its bad branch has succeeded, but must not look so


@dataclass(frozen=True)
class NodeMark:
    status: str  # a node's, or TURNED_DOWN
    note: str  # how often it ran, if more than once


@dataclass(frozen=True)
class EdgeMark:
    taken: int
    count: str  # such as "2 of 3", in place of the bound
    bound: int  # as it was in the run
    declined: bool = False  # a condition has kept the run from it, and it was never taken


@dataclass
class Overlay:
    nodes: dict[str, NodeMark] = field(default_factory=dict)
    edges: dict[str, EdgeMark] = field(default_factory=dict)  # by `edge_key`
