"""The addresses by which a test case names what is inside calls and for-each nodes.

A number that is left out stands for any: `fix/review` is in every item and every activation of `fix`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, quoted, suggestion
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Node, is_container, is_for_each

_PART = re.compile(r"(.*?)(?:@([1-9][0-9]{0,8}))?", re.DOTALL)
_INDEX = re.compile("[0-9]{1,9}")


class Pattern(NamedTuple):
    ids: tuple[str, ...]  # of the calls around it, and then its own
    numbers: tuple[int | None, ...]  # two for each id: the activation, and the item

    @property
    def is_item(self) -> bool:
        return self.numbers[-1] is not None

    @property
    def level(self) -> tuple[tuple[str, ...], bool]:
        """What the nodes of one called file have in common, and what the items of one node have."""
        return (self.ids, True) if self.is_item else (self.ids[:-1], False)

    def covers(self, other: "Pattern") -> bool:
        pairs = zip(self.numbers, other.numbers, strict=True)
        return self.ids == other.ids and all(mine in (None, theirs) for mine, theirs in pairs)

    def calls(self) -> Iterator["Pattern"]:
        """Those that it is inside."""
        return (Pattern(self.ids[:depth], self.numbers[: 2 * depth]) for depth in range(1, len(self.ids)))


def pattern_of(address: str, unnumbered: int | None = None) -> Pattern:
    """`unnumbered` is the activation that a part without `@` means. In a run's own addresses that is the first."""
    ids, numbers = list[str](), list[int | None]()
    for name, activation in map(_parts, address.split("/")):
        if ids and _INDEX.fullmatch(name):
            numbers[-1] = int(name)
        else:
            ids.append(name)
            numbers += [int(activation) if activation else unnumbered, None]
    return Pattern(tuple(ids), tuple(numbers))


def _parts(part: str) -> tuple[str, str | None]:
    found = _PART.fullmatch(part)
    assert found, "the pattern takes any text"
    return found[1], found[2]


class Target(NamedTuple):
    graph: Graph  # of the file that the node is in
    id: str

    @property
    def node(self) -> Node:
        return self.graph.nodes[self.id]


def find_target(graph: Graph, address: str) -> Target:
    """Raises Refusal, with what the address may have been meant to be."""
    parts, found, has_index = address.split("/"), None, False
    for place, (name, activation) in enumerate(map(_parts, parts)):
        before = "/".join(parts[:place])
        if found and not has_index and is_for_each(found.node) and _INDEX.fullmatch(name):
            items, has_index = getattr(found.node, "for_each", None), True
            if isinstance(items, list) and int(name) >= len(items):
                raise Refusal(f"{quoted(before)} has {counted(len(items), 'item')}, and they count from 0.")
        else:
            found, has_index = (
                _node_in(_inside(found, before, name, has_index) if found else graph, before, name),
                False,
            )
        if activation and place == len(parts) - 1:
            whole = address.rpartition("@")[0]
            raise Refusal(f'"@" picks an activation only before a "/". Write {quoted(whole)}, with a list of replies.')
    assert found
    return found


def target_of(graph: Graph, address: str) -> Target | None:
    try:
        return find_target(graph, address)
    except Refusal:
        return None


def _inside(around: Target, before: str, name: str, has_index: bool) -> Graph:
    if not is_container(around.node):
        raise Refusal(f'{quoted(before)} is no call and has no "forEach", so nothing is inside it.')
    if (callee := around.graph.callee(around.id)) is None:
        example = before if has_index else f"{before}/0"
        raise Refusal(f"An item of {quoted(around.id)} holds no nodes. Name it by its index, as in {quoted(example)}.")
    if _INDEX.fullmatch(name):
        raise Refusal(f"{quoted(before)} has no items. Name a node inside it.")
    return callee


def _node_in(graph: Graph, before: str, name: str) -> Target:
    if name in graph.nodes:
        return Target(graph, name)
    inner = [f"{call}/{name}" for call in graph.nodes if (callee := graph.callee(call)) and name in callee.nodes]
    prefix = f"{before}/" * bool(before)
    advice = f"Did you mean {quoted(prefix + inner[0])}?" if inner else suggestion(name, graph.nodes)
    who = f"The workflow that {quoted(before)} calls" if before else "The workflow"
    raise Refusal(f"{who} has no node {quoted(name)}. {advice}")
