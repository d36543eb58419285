"""Removes from a scratch tree what the main tree lacks."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from specflow_ls.workspace.git.contents import folders_above, is_settled, stamp_of
from specflow_ls.workspace.git.ignored import is_disposable_folder
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.store import Files
from specflow_ls.workspace.git.writer import remove_tree

FolderStamps = Mapping[str, list[int]]  # by path with a slash at its end. An empty stamp fits no folder


class Clearing:
    """Lists only the folders that have changed since `known`. It follows no link, so nothing is copied through one."""

    def __init__(self, top: Path, files: Files, workspace: str, by_setup: Collection[str], known: FolderStamps) -> None:
        self._top, self._files, self._by_setup, self._known = top, files, by_setup, known
        self._folders, self._setup_folders = folders_of([*files, workspace]), folders_of(by_setup)
        self._inside = defaultdict[str, list[str]](list)
        for folder in filter(None, known):
            self._inside[_folder_of(folder[:-1])].append(folder)
        self._seen = dict[str, list[int]]()

    def clear(self, folder: str = "") -> None:
        self._seen[folder] = stamp = self._stamp(folder)
        is_unchanged = stamp and stamp == self._known.get(folder)
        for one in self._inside[folder] if is_unchanged else self._clear_entries(folder):
            self.clear(one)

    def stamps(self) -> FolderStamps:
        """For the next time, once all is copied. Only a new folder is looked at now, or a late write would hide."""
        new = (folder for folder in self._folders - self._seen.keys() if os.path.isdir(self._top / folder))
        return self._seen | {folder: self._stamp(folder) for folder in new}

    def _stamp(self, folder: str) -> list[int]:
        with suppress(OSError):
            status = os.lstat(f"{self._top}/{folder[:-1]}")
            # Windows has no time that tells of every change.
            return [*stamp_of(status)] if is_settled(status) and os.name == "posix" else []
        return []

    def _clear_entries(self, folder: str) -> list[str]:
        """Gives the folders in it that are to be cleared too."""
        if not os.access(self._top / folder, os.R_OK | os.W_OK | os.X_OK):
            (self._top / folder).chmod(0o700)
        files, inner = self._files, []
        is_installed = any(f"{one}/" in self._by_setup for one in folders_above(f"{folder}x"))
        for entry in list(os.scandir(self._top / folder)):
            path = folder + entry.name
            is_submodule, is_needed = path in files and files[path].mode == GITLINK, f"{path}/" in self._folders
            if not entry.is_dir(follow_symlinks=False):
                if is_needed or is_submodule or not (path in files or path in self._by_setup or is_installed):
                    os.unlink(entry)
            elif is_submodule:
                continue
            elif path in files:
                remove_all(Path(entry))
            elif is_needed:
                inner.append(f"{path}/")
            elif is_installed or f"{path}/" in self._by_setup:
                continue
            elif is_disposable_folder(Path(entry)):
                self._seen[folder] = []  # a cache can lose its mark, which this folder does not show
            elif f"{path}/" in self._setup_folders:
                inner.append(f"{path}/")
            else:
                remove_all(Path(entry))
        return inner


def folders_of(paths: Iterable[str]) -> set[str]:
    """All above them, with the top."""
    nearest = {*map(_folder_of, paths)}
    return {"", *(f"{above}/" for folder in nearest for above in folders_above(folder))}


def remove_all(folder: Path) -> None:
    remove_tree(folder, lambda _: True, folder)


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
