"""Makes a file's past changes again, or takes them back, on whatever the file holds by now. It touches no tree."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.contents import EXECUTABLE, LINK, PLAIN
from specflow_ls.workspace.git.repository import Difference
from specflow_ls.workspace.git.store import Store
from specflow_ls.workspace.git.versions import Version

_MOST_CONFLICTS = 127  # a higher exit code of `git merge-file` is an error


class FileDelta(NamedTuple):
    """Paths are from the top. They differ for a rename."""

    old_path: str
    new_path: str
    old: Version | None
    new: Version | None

    @classmethod
    def of(cls, one: Difference) -> "FileDelta":
        old = Version(one.old_mode, one.before) if one.before else None
        return cls(one.old_path or one.path, one.path, old, Version(one.new_mode, one.after) if one.after else None)

    @property
    def paths(self) -> set[str]:
        return {self.old_path, self.new_path}


class Replayed(NamedTuple):
    files: dict[str, Version | None]
    conflicts: dict[str, str]  # with the cause. In `files`, the changes have won there


def backwards(deltas: list[FileDelta]) -> list[FileDelta]:
    return [FileDelta(one.new_path, one.old_path, one.new, one.old) for one in reversed(deltas)]


def replay(store: Store, present: Mapping[str, Version | None], deltas: Iterable[FileDelta]) -> Replayed:
    deltas = _fused(deltas)
    result = Replayed({path: present.get(path) for delta in deltas for path in delta.paths}, {})

    def merge(path: str, base: Version | None, ours: Version | None, theirs: Version | None) -> None:
        result.files[path], cause = _merged(store, base, ours, theirs)
        if cause:
            result.conflicts.setdefault(path, cause)

    for old_path, new_path, old, new in deltas:
        moved = result.files[old_path]
        if old_path == new_path or (moved and result.files[new_path] is None):
            result.files[old_path] = None
            merge(new_path, old, moved, new)
        else:
            merge(old_path, old, moved, None)
            merge(new_path, None, result.files[new_path], new)
    return result


def _fused(deltas: Iterable[FileDelta]) -> list[FileDelta]:
    """Changes that follow one another become one, so that a line which came and went is no conflict."""
    fused, last = list[FileDelta](), dict[str, int]()
    for delta in deltas:
        earlier = fused[last[delta.old_path]] if delta.old_path in last else None
        if earlier and len(earlier.paths | delta.paths) == 1 and _same(earlier.new, delta.old):
            fused[last[delta.old_path]] = earlier._replace(new=delta.new)
        else:
            last |= dict.fromkeys(delta.paths, len(fused))
            fused.append(delta)
    return fused


def _same(one: Version | None, other: Version | None) -> bool:
    """In content."""
    if one is None or other is None:
        return one is other
    return one.oid == other.oid and (one.mode == LINK) == (other.mode == LINK)


def _merged(
    store: Store, base: Version | None, ours: Version | None, theirs: Version | None
) -> tuple[Version | None, str]:
    if base and ours and theirs and all(one.mode in (PLAIN, EXECUTABLE) for one in (base, ours, theirs)):
        oid, cause = _merged_text(store, base.oid, ours.oid, theirs.oid)
        has_new_bits = None not in (base.permissions, theirs.permissions) and base.permissions == ours.permissions
        return (theirs if base.mode != theirs.mode or has_new_bits else ours)._replace(oid=oid), cause
    if _same(base, theirs) or _same(ours, theirs):
        return ours, ""
    if _same(base, ours):
        return theirs, ""
    return theirs, "it has changed since" if base and ours else "it was removed since" if base else "it exists again"


def _merged_text(store: Store, base: str, ours: str, theirs: str) -> tuple[str, str]:
    if base == ours or theirs in (base, ours):
        return theirs if base == ours else ours, ""
    with store.scratch() as scratch:
        try:
            files = [*_written(store, scratch, (ours, base, theirs))]
        except GitError:
            return theirs, "it has changed since, and is too large to merge"
        merged = store.git("merge-file", "-p", *files, codes=range(256))
        if merged.returncode > _MOST_CONFLICTS:
            return theirs, "it has changed since, and is no text"
        if not merged.returncode:
            return store.put(merged.stdout), ""
        return store.put(store.git("merge-file", "-p", "--theirs", *files).stdout), "the same lines have changed since"


def _written(store: Store, folder: Path, blobs: Iterable[str]) -> Iterator[Path]:
    for oid in blobs:
        (folder / oid).write_bytes(store.blob(oid))
        yield folder / oid
