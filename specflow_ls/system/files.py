"""Replaces and removes files. Windows refuses both while a file is open, and removes none that is read-only."""

import os
import shutil
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_TRIES, _PAUSE_SECONDS = 100, 0.02  # a reader or a virus scanner has a file open for an instant


def move_over(file: Path, target: Path) -> None:
    _patiently(lambda: file.replace(target))


def write_atomically(
    path: Path, data: bytes, mode: int = 0o666, *, exact_mode: bool = False, sync: bool = True, via: Path | None = None
) -> None:
    """Readers see the old file or the new one, also on a full disk, and with `sync` after a power cut.

    `exact_mode` passes the umask. `via` is a folder for the copy, if a kill must leave none beside the file.
    """
    copy = (via or path.parent) / f".{path.name[:40]}.{os.urandom(6).hex()}.new"
    try:
        with open(copy, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        if exact_mode:
            copy.chmod(mode)
        move_over(copy, path)
    finally:
        remove_file(copy)
    if sync:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_file(file: Path) -> None:
    """It need not exist."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32" and file.lstat().st_file_attributes & stat.FILE_ATTRIBUTE_READONLY:
            file.chmod(stat.S_IWRITE)
        _patiently(file.unlink)


def remove_folder(folder: Path) -> None:
    """As much of it as can be removed. Git's objects are read-only."""

    def try_again(function: object, path: str, _: object) -> None:
        if function is os.unlink:
            with suppress(OSError):
                remove_file(Path(path))

    shutil.rmtree(folder, onerror=try_again)


def is_junction(path: Path) -> bool:
    """Windows' other kind of link to a folder, which npm and pnpm make. Python takes it for a folder."""
    if sys.platform == "win32":
        return path.lstat().st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _patiently(action: Callable[[], object]) -> None:
    for _ in range(_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            action()
            return
        time.sleep(_PAUSE_SECONDS)
    action()
