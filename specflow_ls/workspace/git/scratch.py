"""A session's scratch tree: a copy of the main tree that is set to its content again and again, and holds no work."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from specflow_ls.system.files import remove_folder
from specflow_ls.workspace.git import git_folders
from specflow_ls.workspace.git.clearing import Clearing, FolderStamps, folders_of, remove_all
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.contents import Disk, entry_of
from specflow_ls.workspace.git.ignored import forget_beginning
from specflow_ls.workspace.git.repository import GITLINK
from specflow_ls.workspace.git.stamps import Stamps
from specflow_ls.workspace.git.store import Files
from specflow_ls.workspace.git.worktrees import Worktree, copy_entry


class _Setting(NamedTuple):
    """What the tree was last set to. With the stamps of both trees, it spares a look at what has not changed."""

    view: str
    unstamped: list[str]  # submodules, and paths at which the main tree had nothing to read
    folders: FolderStamps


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
        last = self._take_last_setting()
        if not self.path.exists():
            self.store.note("setup", self.name).unlink(missing_ok=True)
            self._begin().rename(self.path)
        files = self.store.files(view)
        differences = self.store.attach(self.main).differences(last.view, view, renames=False) if last else []
        changed = {one.path for one in differences}
        outdated = folders_of(changed)
        known = {one: [] if one in outdated else stamp for one, stamp in last.folders.items()} if last else {}
        (clearing := Clearing(self.path, files, self.main.prefix, self._note("setup"), known)).clear()

        source, own = self._stamps("main", self.main.top), self._stamps("own", self.path)
        doubtful = {*changed, *last.unstamped, *source.changed(), *own.changed()} if last else {*files}
        stamped = _readable(self.main.top, doubtful & files.keys())
        stale = doubtful.difference(stamped, last.unstamped) if last else set()
        is_stamped = _renew(source, stale, stamped)  # before the copy, so that a save meanwhile is seen next time
        absent = self._copy({path: files[path] for path in sorted(doubtful & files.keys())})
        is_stamped = is_stamped and _renew(own, stale, stamped)
        (self.path / self.main.prefix).mkdir(parents=True, exist_ok=True)

        self._renew_git_folder(commit := head or self.store.commit(self.store.tree({})))
        if is_stamped and own.index.exists():
            shutil.copy2(own.index, self._git_folder / "index")  # or the agent's git would read every file
        if absent:
            self.store.keep(self.main, commit)
            absent &= self.store.files(commit).keys()
        self._index(self.path, commit, sorted(absent))
        forget_beginning(self.store, self.name)
        if is_stamped:
            setting = _Setting(view, sorted(doubtful & files.keys() - stamped), clearing.stamps())
            self.store.write(self._memory / "setting", json.dumps(setting).encode())

    def discard(self) -> None:
        """With all that it holds, unless a runner is using it."""
        with self._turnstile:
            if any(map(_is_held, self._users.iterdir())):
                return
            self.store.note("setup", self.name).unlink(missing_ok=True)
            (self._memory / "setting").unlink(missing_ok=True)
            for path in (self._staging, self.path):
                if path.exists():
                    remove_all(path)
            remove_folder(self._memory)
            shutil.rmtree(self._git_folder, ignore_errors=True)

    @property
    def _users(self) -> Path:
        (folder := self.store.note("scratch-users", self.name)).mkdir(exist_ok=True)
        return folder

    @property
    def _turnstile(self) -> FileLock:
        return FileLock(self.store.note("scratch-users", f"{self.name}.lock"))

    @property
    def _memory(self) -> Path:
        return self.store.note("scratch-settings", self.name)

    def _stamps(self, name: str, top: Path) -> Stamps:
        return Stamps(self.store, top, self._memory / name)

    def _take_last_setting(self) -> _Setting | None:
        """It is gone until the next is whole, so after a kill every file is compared."""
        file, last = self._memory / "setting", None
        with suppress(FileNotFoundError, ValueError):  # it is not synced
            last = _Setting(*json.loads(file.read_bytes())) if self.path.exists() else None
        file.unlink(missing_ok=True)
        if last is None:
            remove_folder(self._memory)
            self._memory.mkdir()
        return last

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


def _readable(top: Path, paths: Iterable[str]) -> set[str]:
    disk, found = Disk(top), set[str]()
    for path in paths:
        with suppress(PermissionError):
            if disk.file_status(path) and (os.access(f"{top}/{path}", os.R_OK) or os.path.islink(f"{top}/{path}")):
                found.add(path)
    return found


def _renew(stamps: Stamps, stale: set[str], paths: set[str]) -> bool:
    """False if a file has gone meanwhile."""
    try:
        stamps.forget(stale)
        stamps.note(paths)
    except GitError:
        return False
    return True


def _is_held(file: Path) -> bool:
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True
