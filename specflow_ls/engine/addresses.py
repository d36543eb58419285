"""What a run calls its nodes, sessions and trees.

A file's ids are unique only in that file, and a run may hold many copies of one file. So a run puts the scope of each
copy before them, as in `fix/2/review`. The file that was started has the empty scope, so there an address is an id.
Each is a type of its own, and the type checker refuses one in the place of another.
"""

from typing import NewType

ScopeId = NewType("ScopeId", str)
Address = NewType("Address", str)
SessionId = NewType("SessionId", str)
TreeId = NewType("TreeId", str)

TOP = ScopeId("")
MAIN_TREE = TreeId("")
ATTEMPT_TREE = TreeId("Attempt")  # the only tree of an attempt. No id in a workflow has a capital


def within(scope: ScopeId, name: str) -> str:
    return f"{scope}/{name}" if scope else name


def split(name: Address | SessionId | TreeId) -> tuple[ScopeId, str]:
    """Into its scope, and its id in that scope's file."""
    scope, _, own = name.rpartition("/")
    return ScopeId(scope), own
