"""What a workflow says of one session's tools: the kinds that it denies, and the folder that it keeps open."""

import os
from collections.abc import Collection, Set
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.agents.reach import Reach, really_inside

# Removing or renaming a file changes it as much as writing it does.
_COVERED_BY = {"delete": "edit", "move": "edit"}


@dataclass(frozen=True)
class ToolRules:
    """A call is judged by all the kinds and paths that its agent has named for it."""

    denied: frozenset[str] = frozenset()
    run_dir: Path | None = None  # if the workflow uses it

    @property
    def open_folders(self) -> list[Path]:
        """A link that has taken the folder's place is not followed, so it opens nothing."""
        return [Path(os.path.realpath(self.run_dir.parent), self.run_dir.name)] if self.run_dir else []

    def needs_no_permission(self, kinds: Set[str], paths: Collection[str]) -> bool:
        return _are_only(kinds, "read", "edit") and really_inside(paths, self.open_folders)

    def denial(self, kinds: Set[str], paths: Collection[str], reach: Reach) -> str | None:
        """The entry of `deny` that forbids the call."""
        entries = (entry for kind in sorted(kinds) for entry in (kind, _COVERED_BY.get(kind)))
        if (entry := next((entry for entry in entries if entry in self.denied), None)) is None:
            return None
        # Not a move, which may name only one of its ends.
        if _are_only(kinds, "read", "edit", "delete") and really_inside(paths, self.open_folders):
            return None
        is_given = _are_only(kinds, "read") and really_inside(paths, [*self.open_folders, *reach.given])
        return None if is_given else entry


def _are_only(kinds: Set[str], *wanted: str) -> bool:
    """OpenCode asks with the kind `other` before any call that leaves its folder."""
    return bool(named := kinds - {"other"}) and named <= set(wanted)
