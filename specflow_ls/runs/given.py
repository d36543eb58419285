"""Copies of files that a run is given at its start, such as a design.

A run that continues another names the same paths, and its agents remember them. So a copy lies beside the runs, and
goes with the last run that names it. An agent's shell can change it, whatever its modes are, so it has a spare.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.system.files import remove_folder
from specflow_ls.workspace.file_times import changed_since
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, make_local_folder

_HOME, _SPARE = ".given", ".spare"
_NAME = re.compile("[0-9a-f]{10}")
_START_SECONDS = 24 * 3600  # within which a copy's run has begun, or never will


def new_copy_folder(workspace: Workspace) -> Path:
    home = make_local_folder(workspace, workspace.runs / _HOME).resolve()
    (folder := home / secrets.token_hex(5)).mkdir(PRIVATE_FOLDER)
    return folder


def seal_copy(folder: Path) -> None:
    """Once it is whole."""
    (spare := folder.with_suffix(_SPARE)).mkdir(PRIVATE_FOLDER)
    shutil.copytree(folder, spare / "files")
    (spare / "sealed").touch()


def restore_copies(workspace: Workspace, paths: Iterable[str]) -> list[Path]:
    """Puts back each copy that has changed since it was sealed. Gives where the changed ones are now."""
    moved = []
    for folder in _copies_holding(workspace, paths):
        if (seal := (spare := folder.with_suffix(_SPARE)) / "sealed").exists() and _has_changed(folder, seal):
            from filelock import FileLock

            with FileLock(spare / "lock"):  # steps work side by side, and runs share a copy
                if _has_changed(folder, seal):
                    fresh = shutil.copytree(spare / "files", spare / f"new-{secrets.token_hex(3)}")
                    if os.path.lexists(folder):
                        moved.append(folder.rename(spare / f"changed-{secrets.token_hex(3)}"))
                    fresh.rename(folder)
                    seal.touch()
    return moved


def _has_changed(folder: Path, seal: Path) -> bool:
    return not folder.is_dir() or changed_since(folder, seal.stat().st_mtime_ns)


def remove_copy(folder: Path) -> None:
    remove_folder(folder)
    remove_folder(folder.with_suffix(_SPARE))


def release_copies(workspace: Workspace, paths: Iterable[str]) -> None:
    """Removes the copies that hold these paths, unless a run names them."""
    _remove_unused(workspace, _copies_holding(workspace, paths))


def prune_copies(workspace: Workspace) -> None:
    """Those whose run never began, or was removed without its journal being read."""
    limit = time.time() - _START_SECONDS
    _remove_unused(workspace, [folder for folder in _copies(workspace) if _made_at(folder) < limit])


def _made_at(folder: Path) -> float:
    return (folder if folder.exists() else folder.with_suffix(_SPARE)).stat().st_mtime


def _copies(workspace: Workspace) -> list[Path]:
    found = () if os.path.islink(home := workspace.runs / _HOME) else home.glob("*")
    return [*{path.with_suffix("") for path in found if _NAME.fullmatch(path.stem) and not path.is_symlink()}]


def _copies_holding(workspace: Workspace, paths: Iterable[str]) -> list[Path]:
    names = _copies_named(paths)
    return [folder for folder in _copies(workspace) if folder.name in names]


def _copies_named(paths: Iterable[str]) -> set[str]:
    """By name, since the workspace may have moved."""
    return {folder.name for path in paths for folder in Path(path).parents if folder.parent.name == _HOME}


def _remove_unused(workspace: Workspace, folders: list[Path]) -> None:
    if not folders:
        return
    try:
        headers = [JournalReader(RunFolder(workspace, run_id).journal).header for run_id in run_ids(workspace)]
    except JournalError:  # that run may name any of them
        return
    in_use = _copies_named(path for header in headers for path in header.paths)
    for folder in (folder for folder in folders if folder.name not in in_use):
        remove_copy(folder)
