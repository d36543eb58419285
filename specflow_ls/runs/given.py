"""Copies of files that a run is given at its start, such as a design.

A run that continues another names the same paths, and its agents remember them. So a copy lies beside the runs, and
goes with the last run that names it.
"""

import os
import re
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.runs.store.journal import JournalError, JournalReader
from specflow_ls.system.files import remove_folder
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import PRIVATE_FOLDER, make_local_folder

_HOME = ".given"
_NAME = re.compile("[0-9a-f]{10}")
_START_SECONDS = 24 * 3600  # within which a copy's run has begun, or never will


def new_copy_folder(workspace: Workspace) -> Path:
    home = make_local_folder(workspace, workspace.runs / _HOME).resolve()
    (folder := home / secrets.token_hex(5)).mkdir(PRIVATE_FOLDER)
    return folder


def release_copies(workspace: Workspace, paths: Iterable[str]) -> None:
    """Removes the copies that hold these paths, unless a run names them."""
    names = _copies_named(paths)
    _remove_unused(workspace, [folder for folder in _copies(workspace) if folder.name in names])


def prune_copies(workspace: Workspace) -> None:
    """Those whose run never began, or was removed without its journal being read."""
    limit = time.time() - _START_SECONDS
    _remove_unused(workspace, [folder for folder in _copies(workspace) if folder.stat().st_mtime < limit])


def _copies(workspace: Workspace) -> list[Path]:
    found = () if os.path.islink(home := workspace.runs / _HOME) else home.glob("*")
    return [path for path in found if _NAME.fullmatch(path.name) and not path.is_symlink()]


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
        remove_folder(folder)
