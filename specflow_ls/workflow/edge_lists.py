"""An edge whose `from` or `to` is a list stands for an edge for each.

The first of them keeps the place of the written edge, and the others follow the last written one. So a place in the
file is always a valid index, and only the way back needs `EdgePlace`.
"""

from itertools import product
from typing import Any, NamedTuple

MOST_ADDED = 10_000


class EdgePlace(NamedTuple):
    """Where an edge is written: in which entry of `edges`, and as which item of its lists."""

    entry: int
    from_item: int | None
    to_item: int | None


def expanded(written: list[Any]) -> tuple[list[Any], dict[int, EdgePlace]]:
    """The places are those of the edges that come from lists. A list that is empty or holds more than ids stays."""
    edges, places = list(written), {}
    for entry, edge in enumerate(written):
        if isinstance(edge, dict) and (type(edge.get("from")) is list or type(edge.get("to")) is list):
            origins, targets = _items(edge.get("from")), _items(edge.get("to"))
            if len(edges) - len(written) + len(origins) * len(targets) > MOST_ADDED:
                continue
            for count, ((from_item, origin), (to_item, target)) in enumerate(product(origins, targets)):
                index = len(edges) if count else entry
                edges[index : index + 1] = [edge | {"from": origin, "to": target}]
                places[index] = EdgePlace(entry, from_item, to_item)
    return edges, places


def _items(end: Any) -> list[tuple[int | None, Any]]:
    is_list = isinstance(end, list) and end and all(isinstance(item, str) for item in end)
    return [*enumerate(end)] if is_list else [(None, end)]
