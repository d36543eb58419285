"""Plans a three-way merge of real bytes, without touching a file.

Each side is a pair of trees. Git's view says which paths belong to it, and the exact tree holds their bytes. Only a
file outside a sparse checkout has no bytes on disk, and counts as what git would check out.

Planning writes only to the store. A plan with a conflict must not be applied, and each of its edits names the entry
that was read from disk, which `writer` checks again. A placeholder is never merged as if it were the file.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from specflow_ls.workspace.git.command import fields, version
from specflow_ls.workspace.git.contents import LINK, Disk, is_unreadable, placeholders, real_files
from specflow_ls.workspace.git.repository import GITLINK, Repository
from specflow_ls.workspace.git.store import Entry, Files, Store
from specflow_ls.workspace.git.versions import checked_out
from specflow_ls.workspace.git.writer import Edit

NESTED = "git cannot take what is in it"
_LARGE = "it is too large to merge line by line"
IN_THE_WAY = "an ignored file or a folder is in its place"
_SPARSE = "it is outside your sparse checkout"
UNREADABLE = "it cannot be read"
_MARKER = re.compile(rb"^(?:<{7,}|>{7,}|\|{7,})(?=[ \r]|$)|^={7,}(?=\r?$)", re.MULTILINE)


class Side(NamedTuple):
    view: str
    exact: str


class Marked(NamedTuple):
    """A merge all of whose conflicts are between lines. Both are exact trees."""

    result: str  # with conflict markers
    ours: str


@dataclass(frozen=True)
class MergePlan:
    edits: list[Edit]
    conflicts: dict[str, str]  # with the cause, unless both sides changed the same lines
    marked: Marked | None = None


def count_markers(data: bytes) -> Counter[bytes]:
    """By kind. A file may have such lines of its own, as under a heading."""
    return Counter(line[0][:7] for line in _MARKER.finditer(data))


def can_merge(repository: Repository) -> bool:
    return version(repository.top) >= (2, 38)


def plan_merge(
    main: Repository, store: Store, base: Side, ours: str, theirs: Side, worktree: Path, left: tuple[str, str] | None
) -> MergePlan:
    """`ours` is the view of `main`, whose files are read now.

    `left` is the user's commit and ours on top of it, if the worktree's HEAD has left ours, as by `git switch main`.
    The uncommitted work between the two has then dropped out of the worktree, which is no deletion of the agent's.
    """
    seen_before, seen_here = store.files(base.view), store.files(ours)
    before, there = store.files(base.exact), store.files(theirs.exact)
    _fill_in_sparse(main, store, (before, seen_before), (there, store.files(theirs.view)))
    committed, copied = (store.files(commit) for commit in left) if left else ({}, {})
    for path in _differing(committed, copied) & _differing(before, there):
        if seen_before.get(path) == copied.get(path):
            before.pop(path, None)
            seen_before.pop(path, None)
            before |= {path: checked_out(main, store, path, committed[path])} if path in committed else {}
    changed = _differing(before, there)

    # A file that an earlier merge brought counts even if it is ignored here. Any other ignored file is an obstacle.
    to_read = {path for path in changed | _differing(seen_before, seen_here) if path in seen_here or path in before}
    on_disk = real_files(store, main.top, to_read, seen_here)
    if not main.keeps_modes():
        on_disk = {path: _with_mode_of(seen_here.get(path), entry) for path, entry in on_disk.items()}
    absent = {path: seen_here[path] for path in to_read - on_disk.keys() if path in seen_here}
    absent |= {path: checked_out(main, store, path, absent[path]) for path in absent.keys() & changed}
    here = {path: entry for path, entry in before.items() if path not in to_read} | on_disk | absent

    result, conflicts = (there, []) if here == before else _three_way(main, store, before, here, there)
    if conflicts:
        stand_ins = placeholders(store)
        large = {path for side in (here, there) for path in conflicts if path in side and side[path].oid in stand_ins}
        causes = ((path, _cause(store, here.get(path), there.get(path))) for path in conflicts)
        found = {path: cause or _LARGE * (path in large) for path, cause in causes}
        is_marked = not any(found.values()) and all(_has_markers(store, path, result, here, there) for path in found)
        return MergePlan([], found, Marked(store.tree(result), store.tree(here)) if is_marked else None)
    models = {entry: main.top / path for path, entry in on_disk.items()}  # for a file that one side has renamed
    models |= {there[path]: worktree / path for path in changed & there.keys()}
    plan = MergePlan([], {})
    for path in sorted(_differing(here, result)):
        new = result.get(path)
        model = None if new is None else worktree / path if new == there.get(path) else models.get(new, worktree / path)
        plan.edits.append(Edit(path, None if path in absent else here.get(path), new, model))
        if cause := _cause(store, here.get(path), new) or (_SPARSE if path in absent and new is None else ""):
            plan.conflicts[path] = cause
    unedited = (there.keys() & seen_here.keys()) - {edit.path for edit in plan.edits}
    private = real_files(store, main.top, _made_private(main.top, worktree, unedited), seen_here)
    plan.edits.extend(
        Edit(path, entry, entry, worktree / path) for path, entry in private.items() if entry == there[path]
    )
    return plan


def _has_markers(store: Store, path: str, result: Files, *sides: Files) -> bool:
    """Git writes none into a binary file, or one that a side has deleted. It then picks a side."""
    is_new = path in result and all(side.get(path) != result[path] for side in sides)
    return is_new and result[path].mode != LINK and bool(count_markers(store.blob(result[path].oid)))


def _made_private(top: Path, worktree: Path, paths: set[str]) -> Iterator[str]:
    """A `chmod 600` alone is in no tree."""
    here, there = Disk(top), Disk(worktree)
    for path in sorted(paths):
        with suppress(PermissionError):
            if (theirs := there.file_status(path)) and not theirs.st_mode & 0o077:
                ours = here.file_status(path)
                if ours and ours.st_mode & 0o077 and ours.st_ctime < theirs.st_ctime:
                    yield path


def _fill_in_sparse(main: Repository, store: Store, base: tuple[Files, Files], theirs: tuple[Files, Files]) -> None:
    """Completes the exact files of both, each given with its view, so that a moved cone is no change."""
    (before, seen_before), (there, seen_there) = base, theirs
    for path in _differing(before, there) | _differing(seen_before, seen_there):
        lacking = [(files, seen) for files, seen in (base, theirs) if path in seen and path not in files]
        if lacking and seen_before.get(path) == seen_there.get(path):
            before[path] = there[path] = before.get(path, seen_before[path])
        else:
            for files, seen in lacking:
                files[path] = checked_out(main, store, path, seen[path])


def _three_way(main: Repository, store: Store, base: Files, ours: Files, theirs: Files) -> tuple[Files, list[str]]:
    """The project's attributes apply, such as `merge=union`. A driver of the user's does not: it could drop a side."""
    ancestor = store.commit(store.tree(base))
    sides = (store.commit(store.tree(side), ancestor) for side in (ours, theirs))
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    merged = store.git("merge-tree", *options, *sides, env={"GIT_WORK_TREE": str(main.top)}, codes=(0, 1))
    tree, *conflicts = fields(merged)
    if merged.returncode:
        named = (re.sub("~[0-9a-f]{40,}$", "", path) for path in conflicts)  # git's name for a side that it moved away
        return store.files(tree), [path for path in dict.fromkeys(named) if path] or ["(a renamed folder)"]
    result, stand_ins = store.files(tree), placeholders(store)
    # A union of two placeholders would pass for a file.
    return result, [
        path
        for path in _differing(base, ours) & _differing(base, theirs) & _differing(ours, theirs)
        if any(path in side and side[path].oid in stand_ins for side in (ours, theirs))
        and result.get(path) not in (ours.get(path), theirs.get(path))
    ]


def _cause(store: Store, *entries: Entry | None) -> str:
    if any(entry and entry.mode == GITLINK for entry in entries):
        return NESTED
    return UNREADABLE if any(is_unreadable(store, entry.oid) for entry in entries if entry) else ""


def _with_mode_of(seen: Entry | None, entry: Entry) -> Entry:
    is_plain = seen is not None and {seen.mode, entry.mode}.isdisjoint((LINK, GITLINK))
    return Entry(seen.mode, entry.oid) if seen and is_plain else entry


def _differing(one: Files, other: Files) -> set[str]:
    return {path for path, _ in one.items() ^ other.items()}
