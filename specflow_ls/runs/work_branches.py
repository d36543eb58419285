"""Which branches hold the work of a run with a worktree of its own. A node may have switched branches."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from specflow_ls.engine.addresses import MAIN_TREE
from specflow_ls.engine.record import Record
from specflow_ls.workspace.git.command import GitError, git, said
from specflow_ls.workspace.reading import read_text

_ENTRY = re.compile(r"(?m)^[0-9a-f]+ ([0-9a-f]+) .*> ([0-9]+) [+-][0-9]+\t(.*)$")
_SWITCH = re.compile(r"checkout: moving from (\S+) to ")


def work_branches(record: Record, top: Path | None) -> list[str]:
    """Empty without such a worktree, or if the work is on no branch."""
    if (checkout := record.header.checkout) is None or top is None:
        return []
    seen = record.evidence.trees.get(MAIN_TREE)
    commit, _, ref = (seen.head if seen and seen.head else f"{checkout.base} {checkout.branch}").partition(" ")
    last = [ref.removeprefix("refs/heads/")] * (ref != "HEAD")
    with suppress(GitError, OSError):
        if stints := list(_stints(record, top)):
            left = [(name, tip) for name, tip in stints if name and not _holds(top, commit, tip)]
            others = [branch for name, tip in left for branch in _holders(top, tip, name)]
            has_work = len(left) < len(stints) or not others or _is_dirty(top)
            return list(dict.fromkeys([*last * has_work, *others]))
    return last


def where_work_is(record: Record, top: Path | None) -> str:
    """Such as "login", for a sentence that names the branch."""
    assert record.header.checkout
    first, names = record.header.checkout.branch, work_branches(record, top)
    if not names:
        return f"none (HEAD is detached, and the run began on {first})"
    return ", ".join(names) + f" (the run began on {first})" * (first not in names)


def _stints(record: Record, top: Path) -> Iterator[tuple[str, str]]:
    """Each branch that the run committed on, with its last commit there. The one that it ended on has no name.

    Nothing if it never switched, which takes no process to tell.
    """
    folder = top / read_text(top / ".git", errors="replace").removeprefix("gitdir:").strip()
    ended, tip, has_switched = record.ending.at if record.ending else None, "", False
    is_own = record.header.checkout and record.header.checkout.is_new  # also what a run did that this one continues
    began = 0 if is_own else int(record.header.created_at)
    for commit, at, action in _ENTRY.findall(os.fsdecode((folder / "logs/HEAD").read_bytes())):
        if began <= int(at) and (ended is None or int(at) <= ended):
            if switch := _SWITCH.match(action):
                yield from [(switch[1], tip)] * bool(tip)
                tip, has_switched = "", True
            elif action.startswith(("commit", "merge", "cherry-pick", "revert", "am", "pull")) or tip:
                tip = commit
    yield from [("", tip)] * (has_switched and bool(tip))


def _holds(top: Path, commit: str, tip: str) -> bool:
    return git(top, "merge-base", "--is-ancestor", tip, commit, codes=(0, 1)).returncode == 0


def _holders(top: Path, tip: str, likely: str) -> list[str]:
    names = said(git(top, "for-each-ref", "--contains", tip, "--format=%(refname:lstrip=2)", "refs/heads")).split()
    return [likely] if likely in names else names


def _is_dirty(top: Path) -> bool:
    return bool(git(top, "--no-optional-locks", "status", "--porcelain", "-unormal").stdout)
