"""An edit to one edge of a list must leave the others alone, so it first writes that entry out."""

from collections.abc import Iterable
from typing import NamedTuple

from specflow_ls.checks.transmission import TRANSMISSION_KEYS
from specflow_ls.syntax.changes import Append, Change, Put, Remove
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge


class WrittenOut(NamedTuple):
    changes: list[Change]
    entries: dict[int, int]  # where each edge is written after them, by its index in the graph


def written_out(graph: Graph, indexes: Iterable[int]) -> WrittenOut:
    """Each entry that has one of these edges becomes an entry for each of its edges, in the same order."""
    split = {graph.entry(index) for index in indexes if index in graph.places}
    changes: list[Change] = []
    entries, added = {}, 0
    for index in sorted(range(len(graph.edges)), key=graph.entry):
        edge, entry = graph.workflow.edges[index], graph.entry(index)
        if entry in split and index == entry:
            at = ("edges", entry + added)
            changes += [Put((*at, "from"), edge.from_), Put((*at, "to"), edge.to)]
        elif entry in split:
            changes.append(Append(("edges",), written_edge(edge), after=entry + added))
            added += 1
        entries[index] = entry + added
    return WrittenOut(changes, entries)


def splitting(graph: Graph, index: int, name: str, branch: str = "") -> tuple[list[Change], int]:
    """Leads an edge through the node `name`, which it leaves by `branch`. Also gives the entry of its first half.

    That half has what decides whether the edge is taken, and the second half has the text.
    """
    edge, (changes, entries) = graph.edges[index], written_out(graph, [index])
    into = Edge.model_construct(from_=edge.from_, to=name, branch=edge.branch, when=edge.when, restore=edge.restore)
    at = "edges", entries[index] + 1
    return [
        *changes,
        Append(("edges",), written_edge(into), after=entries[index] - 1),
        Put((*at, "from"), name),
        Put((*at, "branch"), branch, after="from") if branch else Remove((*at, "branch")),
        Remove((*at, "when")),
        Remove((*at, "restore")),
    ], entries[index]


def written_edge(edge: Edge) -> dict[str, object]:
    fields = edge.model_dump(by_alias=True, exclude_defaults=True)
    return {
        key: fields[key] for key in ("from", "branch", "to", "when", "restore", *TRANSMISSION_KEYS) if key in fields
    }
