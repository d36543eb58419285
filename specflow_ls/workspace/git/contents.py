"""A file's real bytes, as a git entry. No filter, attribute or setting has a say in them.

A file that is too large to copy, or cannot be read, has a placeholder: a short blob that changes when the file does.
"""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from specflow_ls.workspace.git.store import Entry, Files, Store

LARGE_BYTES = 10_000_000
LINK, EXECUTABLE, PLAIN = "120000", "100755", "100644"

_UNREADABLE = b"Specflow could not read this file.\n"
_known: dict[tuple[object, ...], Entry] = {}  # by a file's stamp


class Disk:
    """Looks at the paths of one tree as git does, to which nothing lies beyond a link. It is for one moment only."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self._is_folder = cache(self._look_for_folder)

    def status(self, path: str) -> os.stat_result | None:
        """Raises PermissionError if nobody can tell."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.lstat(f"{self.top}/{path}") if self._is_folder(path.rpartition("/")[0]) else None
        return None

    def file_status(self, path: str) -> os.stat_result | None:
        """None for a folder, a socket or a pipe."""
        found = self.status(path)
        return found if found and (stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode)) else None

    def _look_for_folder(self, path: str) -> bool:
        return not path or bool((found := self.status(path)) and stat.S_ISDIR(found.st_mode))


def folders_above(path: str) -> list[str]:
    """The nearest first, without the top."""
    return [path[:place] for place in reversed(range(len(path))) if path[place] == "/"]


def entry_of(store: Store, file: Path | str) -> Entry | None:
    """Stores nothing. None if there is no file or link."""
    try:
        status = os.lstat(file)
        stamp = (store.path, *stamp_of(status))
        if (entry := _known.get(stamp)) is None and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            may_remember = is_settled(status)
            oid = _large(store, file, status) if status.st_size > LARGE_BYTES else store.blob_id(_bytes(file, status))
            entry = Entry(_mode(status), oid)
            if may_remember:
                _known[stamp] = entry
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    return entry


def holds(store: Store, file: Path, entry: Entry) -> bool:
    """Whether the file has the entry's bytes, or those that its placeholder stands for."""
    if (found := entry_of(store, file)) is None or (found.mode == LINK) != (entry.mode == LINK):
        return False
    return entry.oid in (found.oid, store.blob_id(_stand_in(found)))


def placeholder_for(store: Store, entry: Entry) -> Entry:
    return Entry(entry.mode, _placeholder(store, _stand_in(entry)))


def real_files(store: Store, top: Path, paths: Iterable[str], stored: Files) -> Files:
    """Those of `paths` that are on disk, with their bytes put into the store. `stored` is there already."""
    disk, files = Disk(top), Files()
    for path in paths:
        try:
            if (status := disk.status(path)) and (entry := entry_of(store, f"{top}/{path}")):
                is_stored = path in stored and stored[path].oid == entry.oid
                files[path] = placeholder_for(store, entry) if status.st_size > LARGE_BYTES and not is_stored else entry
        except PermissionError:
            files[path] = unreadable(store)
    doubtful = {path: entry for path, entry in files.items() if stored.get(path) != entry}
    lacking = store.lacking({entry.oid for entry in doubtful.values()})
    for path in (path for path, entry in doubtful.items() if entry.oid in lacking):
        try:  # it may have changed since, and then this is its entry
            status = os.lstat(top / path)
            files[path] = Entry(_mode(status), store.put(_bytes(top / path, status)))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            del files[path]
    return files


def unreadable(store: Store) -> Entry:
    return Entry(PLAIN, _placeholder(store, _UNREADABLE))


def is_unreadable(store: Store, oid: str | None) -> bool:
    return oid == store.blob_id(_UNREADABLE)


def placeholders(store: Store) -> set[str]:
    return set(os.listdir(store.note("placeholders", "")))


def _placeholder(store: Store, text: bytes) -> str:
    store.note("placeholders", oid := store.put(text)).touch()
    return oid


def _large(store: Store, file: Path | str, status: os.stat_result) -> str:
    """Its blob's id. That outlasts the run, since reading a data set takes long."""
    memo, stamp = store.digests / f"{status.st_dev}-{status.st_ino}", str(stamp_of(status))
    known, _, digest = memo.read_text().partition("\n") if memo.exists() else ("", "", "")
    if known != stamp:
        may_remember = is_settled(status)
        with open(file, "rb") as opened:
            digest = hashlib.file_digest(
                opened, lambda: hashlib.new(store.hash_name, b"blob %d\0" % status.st_size)
            ).hexdigest()
        if may_remember:
            memo.parent.mkdir(exist_ok=True)
            store.write(memo, f"{stamp}\n{digest}".encode())
    return digest


def _stand_in(entry: Entry) -> bytes:
    return f"{entry.oid} is over {LARGE_BYTES // 1_000_000} MB, so Specflow keeps no copy.\n".encode()


def _bytes(file: Path | str, status: os.stat_result) -> bytes:
    return os.fsencode(os.readlink(file)) if stat.S_ISLNK(status.st_mode) else Path(file).read_bytes()


def _mode(status: os.stat_result) -> str:
    return LINK if stat.S_ISLNK(status.st_mode) else EXECUTABLE if status.st_mode & stat.S_IXUSR else PLAIN


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_settled(status: os.stat_result) -> bool:
    """Whether another write would get a later time. Some file systems count in whole seconds, or in two."""
    tick = 2_000_000_000 if status.st_ctime_ns % 1_000_000_000 == 0 else 50_000_000
    return time.time_ns() - max(status.st_ctime_ns, status.st_mtime_ns) > tick
