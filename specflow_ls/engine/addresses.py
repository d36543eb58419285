"""What a run calls its nodes, sessions and trees.

A file's ids are unique only in that file, and a run may hold many copies of one file. So a run puts the scope of each
copy before them, as in `fix/2/review`. The file that was started has the empty scope, so there an address is an id.
An item has its number in the place of an id. Each is a type of its own, and the type checker refuses one in the place
of another.

A stored address never changes its meaning: `fix/2` is in the first activation of `fix`, and `fix@2/2` in the second.
People mean the latest by the short form, and `engine.naming` converts.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NewType

ScopeId = NewType("ScopeId", str)
Address = NewType("Address", str)
SessionId = NewType("SessionId", str)
TreeId = NewType("TreeId", str)

TOP = ScopeId("")
MAIN_TREE = TreeId("")
ATTEMPT_TREE = TreeId("Attempt")  # the only tree of an attempt. No id in a workflow has a capital


def within(scope: str, name: str | int) -> str:
    return f"{scope}/{name}" if scope else str(name)


@lru_cache(maxsize=4096)  # a decision asks dozens of times
def split(name: str) -> tuple[ScopeId, str]:
    """Into its scope, and its id in that scope's file."""
    scope, _, own = name.rpartition("/")
    return ScopeId(scope), own


def scope_of(node: Address, activation: int) -> ScopeId:
    """Of what is inside that activation."""
    return ScopeId(node if activation == 1 else f"{node}@{activation}")


def holder(name: str) -> Address | None:
    """The call, for-each node, item or merge that a node or session is directly inside."""
    around, own = split(split(name)[0])
    return Address(within(around, own.partition("@")[0])) if own else None


def holders(name: str) -> Iterator[Address]:
    """The innermost first."""
    while found := holder(name):
        yield (name := found)


def is_inside(name: str, container: str) -> bool:
    """At any depth, and in any of its activations."""
    return name.startswith(container) and name[len(container) : len(container) + 1] in ("/", "@")


def is_at_or_inside(name: str, container: str) -> bool:
    return name == container or is_inside(name, container)


def outermost(name: str) -> Address:
    """The node of the started file that it is, or is inside."""
    return Address(name.partition("/")[0].partition("@")[0])


def index_of(name: str) -> int | None:
    """Of an item, or of the step that resolves an item's conflict."""
    own = split(name)[1]
    return int(own) if "/" in name and own.isascii() and own.isdigit() else None


def without_numbers(name: str) -> str:
    """As the files have it: `fix@2/3/review` is `fix/review`."""
    parts = (part.partition("@")[0] for part in name.split("/"))
    return "/".join(part for part in parts if not part.isdigit())


def tree_owner(tree: TreeId) -> str:
    """In words. A call's tree ends in a slash, and an item's in its number."""
    own, name = split(tree)[1], re.sub("~[0-9]+|@[0-9]+(?=(~[0-9]+)?/?$)", "", tree).rstrip("/")
    return f"{'call' if not own else 'item' if own[0].isdigit() else 'session'} {name}"
