"""Writes files in a workspace that may be a clone, where any name can be a link to a file of the user's."""

import codecs
import os
import stat
from contextlib import suppress
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.system.files import write_atomically
from specflow_ls.workspace.reading import read_bytes


def check_writable(root: Path, path: Path, *, anywhere: bool = False) -> Path:
    """Gives `path`, unless a link under `root` takes it out of there or into git's own files.

    `anywhere` is for a place that the user has chosen, which need not be under `root`.
    """
    top, whole = _real(root), path.absolute()
    for link in (part for part in (*reversed(whole.parents), whole) if os.path.islink(part)):
        target = _real(link)
        is_inside = target.is_relative_to(top) and ".git" not in map(str.lower, target.relative_to(top).parts)
        if not is_inside and (holder := _real(link.parent)).is_relative_to(top):
            name = (holder.relative_to(top) / link.name).as_posix()
            raise Refusal(
                f"{name} is a link to {target}, which is no part of the workspace, so nothing is written through it. "
                "Remove the link, or put a copy in its place."
            )
    if not _real(whole).is_relative_to(top):
        if not anywhere:
            raise Refusal(f"{path} is outside the workspace, so it is not written.")
    elif _is_special(whole):
        raise Refusal(f"{path} is not a regular file, so it is not written. Remove it.")
    return path


def check_entries_writable(root: Path, folder: Path) -> None:
    """For a folder whose files are written by many hands: locks, logs, temporary copies."""
    check_writable(root, folder)
    with suppress(FileNotFoundError):
        for path in folder.iterdir() if folder.is_dir() else ():
            check_writable(root, path)


def create_file(root: Path, path: Path, data: bytes) -> None:
    """With its folders. Raises FileExistsError rather than overwrite."""
    check_writable(root, path).parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(data)


def replace_file(root: Path, path: Path, data: bytes, *, mode: int = 0o666, anywhere: bool = False) -> None:
    """Through a copy, so that a full disk cannot cost the user's file. `mode` is for a file that is new."""
    path = _real(check_writable(root, path, anywhere=anywhere))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data, path.stat().st_mode if path.exists() else mode, exact_mode=path.exists())


def replace_text(root: Path, path: Path, text: str) -> None:
    """For a text that was read without its BOM. A file that has one keeps it."""
    has_bom = path.exists() and read_bytes(path).startswith(codecs.BOM_UTF8)
    replace_file(root, path, text.encode("utf-8-sig" if has_bom else "utf-8"))


def _is_special(path: Path) -> bool:
    """Opening a pipe to write would wait for a reader."""
    with suppress(OSError):
        return stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links
