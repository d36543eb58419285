"""Items and their trees in words, short enough for a list of any length."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from specflow_ls.engine.addresses import Address, TreeId, holders, index_of, tree_owner
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.runs.status import ItemCounts
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.value_types import item_name

SHORT_LIST = 12  # items, of which each is worth its own lines
_WORDS = {"failed": "failed", "running": "at work", "waiting": "waiting"}


class FailedItem(NamedTuple):
    address: str  # as it is shown
    value: str
    error: str


def items_around(record: Record, name: Address) -> Iterator[Address]:
    """The item that it is, and those that it is inside. The innermost comes first."""
    return filter(record.is_item, (name, *holders(name)) if "/" in name else ())


def is_in_long_list(record: Record, name: Address) -> bool:
    lists = (record.around(item) for item in items_around(record, name))
    return prod(len(one.items or ()) for one in lists if one) > SHORT_LIST


def item_value(record: Record, item: Address, width: int = 60) -> str:
    around = record.around(item)
    return one_line(item_name(around.items[index_of(item) or 0]), width) if around and around.items else ""


def with_item(record: Record, name: Address) -> str:
    """Such as "fix/2/review (test_login)"."""
    value = item_value(record, item, 40) if (item := next(items_around(record, name), None)) else ""
    return shown_address(record, name) + f" ({value})" * bool(value)


def tally(counts: ItemCounts) -> str:
    others = (f"{number:,} {_WORDS[key]}" for key, number in counts.items() if key in _WORDS and number)
    return ", ".join([f"{counts['done']:,} of {counts['total']:,} done", *others])


def failed_items(record: Record) -> list[FailedItem]:
    """Those that their node went on without, and those of each node's latest list."""
    errors = {one.node: one.error for one in record.handled if record.is_item(one.node)}
    for inside in record.containers.values():
        is_latest = inside.items and inside.failures and "@" not in shown_address(record, inside.child(0))
        for name in sorted(inside.failures, key=lambda one: index_of(one) or 0) if is_latest else ():
            errors[name] = inside.failures[name].error
    return [FailedItem(shown_address(record, name), item_value(record, name), why) for name, why in errors.items()]


def without_item_notices(record: Record, notices: list[str]) -> list[str]:
    """For a summary that lists the failed items itself."""
    told = tuple({f"{quoted(one.node)} went on, although" for one in record.containers.values() if one.failures})
    return [notice for notice in notices if not notice.startswith(told)]


def unmerged_trees(record: Record) -> list[TreeId]:
    return [name for name, tree in record.evidence.trees.items() if tree.made and not tree.is_settled]


def owner(record: Record, tree: TreeId) -> str:
    """Such as "item fix/2", with an address that can be typed."""
    kind, _, name = tree_owner(tree).partition(" ")
    known = record.nodes.get(Address(name)) if kind != "session" else None
    earlier = "an earlier try of " if known and known.stem != tree.rstrip("/") else ""
    return f"{earlier}{kind} {shown_address(record, name)}"
