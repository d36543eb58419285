"""What a copy of a folder leaves out, and why, in the words that a person is shown."""

from collections.abc import Mapping
from typing import TypedDict

from specflow_ls.text import one_line

HIDDEN = "Hidden, and may hold keys"
PACKAGES = "Installed packages and caches"
SPECIAL = "Not a regular file"
_MOST_NAMED = 50


class Skipped(TypedDict):
    """The first `paths` of `count`. A folder's ends with a slash."""

    why: str
    paths: list[str]
    count: int


def by_reason(reasons: Mapping[str, str]) -> list[Skipped]:
    """`reasons` has one for each path. Those nearest the top come first, since they tend to hold the most."""
    groups: dict[str, list[str]] = {}
    for path in sorted(reasons, key=lambda path: (path.rstrip("/").count("/"), path)):
        groups.setdefault(reasons[path], []).append(path)
    return [
        {"why": why, "paths": [one_line(path) for path in paths[:_MOST_NAMED]], "count": len(paths)}
        for why, paths in groups.items()
    ]
