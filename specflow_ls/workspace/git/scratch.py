"""A session's scratch tree: a copy of the main tree that is set to its content again and again, and holds no work."""

import os
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from specflow_ls.workspace.git import git_folders
from specflow_ls.workspace.git.contents import Disk, entry_of, folders_above
from specflow_ls.workspace.git.ignored import forget_beginning, is_disposable_folder
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.store import Files
from specflow_ls.workspace.git.worktrees import Worktree, copy_entry
from specflow_ls.workspace.git.writer import remove_tree


class ScratchTree(Worktree):
    @property
    def is_set_up(self) -> bool:
        return self.path.exists() and self.store.note("setup", self.name).exists()

    def use(self) -> FileLock:
        """Nothing removes the tree while this lock is held. Runs that continue one another share the tree."""
        with self._turnstile:
            (lock := FileLock(self._users / str(os.getpid()), thread_local=False)).acquire()
        return lock

    def set_to(self, view: str, head: str | None) -> None:
        """Writes only what differs from the main tree, whose view that is. It is safe to begin again after a kill.

        Dependencies, caches and what `setup` made stay. HEAD is the main tree's, so `git diff` shows the same work.
        """
        if not self.path.exists():
            self.store.note("setup", self.name).unlink(missing_ok=True)
            self._begin().rename(self.path)
        files = self.store.files(view)
        by_setup = self._note("setup")
        folders = {folder for path in (*files, f"{self.main.prefix}x") for folder in folders_above(path)}
        self._clear("", files, folders, by_setup, {folder for path in by_setup for folder in folders_above(path)})
        absent = self._copy(files)
        (self.path / self.main.prefix).mkdir(parents=True, exist_ok=True)
        self._renew_git_folder(commit := head or self.store.commit(self.store.tree({})))
        if absent:
            self.store.keep(self.main, commit)
            absent &= self.store.files(commit).keys()
        self._index(self.path, commit, sorted(absent))
        forget_beginning(self.store, self.name)

    def discard(self) -> None:
        """With all that it holds, unless a runner is using it."""
        with self._turnstile:
            if any(map(_is_held, self._users.iterdir())):
                return
            self.store.note("setup", self.name).unlink(missing_ok=True)
            for path in (self._staging, self.path):
                if path.exists():
                    self._remove(path)
            shutil.rmtree(self._git_folder, ignore_errors=True)

    @property
    def _users(self) -> Path:
        (folder := self.store.note("scratch-users", self.name)).mkdir(exist_ok=True)
        return folder

    @property
    def _turnstile(self) -> FileLock:
        return FileLock(self.store.note("scratch-users", f"{self.name}.lock"))

    def _clear(
        self,
        folder: str,
        files: Files,
        folders: Container[str],
        by_setup: Container[str],
        setup_folders: Container[str],
    ) -> None:
        """Removes what the main tree lacks. It follows no link, so nothing is later copied through one."""
        if not os.access(self.path / folder, os.R_OK | os.W_OK | os.X_OK):
            (self.path / folder).chmod(0o700)
        is_installed = any(f"{one}/" in by_setup for one in folders_above(f"{folder}x"))
        for entry in list(os.scandir(self.path / folder)):
            path = folder + entry.name
            is_submodule = path in files and files[path].mode == GITLINK
            if not entry.is_dir(follow_symlinks=False):
                if path in folders or is_submodule or not (path in files or path in by_setup or is_installed):
                    os.unlink(entry)
            elif is_submodule:
                continue
            elif path in files:
                self._remove(Path(entry))
            elif path in folders:
                self._clear(f"{path}/", files, folders, by_setup, setup_folders)
            elif is_installed or f"{path}/" in by_setup or is_disposable_folder(Path(entry)):
                continue
            elif path in setup_folders:
                self._clear(f"{path}/", files, folders, by_setup, setup_folders)
            else:
                self._remove(Path(entry))

    def _copy(self, files: Files) -> set[str]:
        """Gives the paths at which the main tree has nothing to read, as outside a sparse checkout."""
        absent, disk, keeps_modes = set[str](), Disk(self.main.top), self.main.keeps_modes()
        for path, entry in files.items():
            target = self.path / path
            if is_stale := os.path.lexists(target):
                if entry.mode == GITLINK or self._is_same(path):
                    continue
                target.unlink()
            if not copy_entry(disk, path, entry, self.path, keeps_modes):
                absent.add(path)
            elif is_stale and not target.is_symlink():
                target.touch()  # or a build tool would keep what it made of the file's later version
        return absent

    def _is_same(self, path: str) -> bool:
        with suppress(PermissionError):
            own = entry_of(self.store, self.path / path)
            return own is not None and own == entry_of(self.store, self.main.top / path)
        return False

    def _renew_git_folder(self, commit: str) -> None:
        """The agent's commits, stash and settings go. The submodules that `setup` fetched stay."""
        modules, aside = self._git_folder / "modules", self._git_folder.with_name(f"{self.name}..modules")
        if modules.exists():
            modules.rename(aside)
        git_folders.create(self.main, self.store, self.name, commit, hidden=())
        git_folders.forbid_pushes(self.store, self.name)
        if aside.exists():
            aside.rename(modules)

    def _remove(self, folder: Path) -> None:
        remove_tree(folder, lambda _: True, self.kept)


def _is_held(file: Path) -> bool:
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True
