"""The one module that replaces or removes files in people's trees.

It believes no snapshot. A file is first moved aside, which is atomic, and then compared with what the plan was made
from, so a save at any moment either stops the change or lands in the file that is kept. A new file is linked into
place, which never overwrites. A change is noted in full before its first move, and is taken back unless it was
marked as done, so after any failure or kill all of it has happened or none.
"""

import json
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.system.files import is_junction, remove_file, remove_folder
from specflow_ls.workspace.git.contents import EXECUTABLE, LINK, Disk, folders_above, holds
from specflow_ls.workspace.git.ignored import is_disposable_folder
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.git.store import Entry, Store

_ASIDE, _STAGED = ".specflow-old", ".specflow-new"


@dataclass(frozen=True)
class Edit:
    path: str  # from the top
    old: Entry | None  # what the plan takes to be on disk
    new: Entry | None
    model: Path | None = None  # a file whose permissions a new one gets, and whose bytes if they are `new`
    permissions: int | None = None  # in place of those


@dataclass(frozen=True)
class _Plan:
    """What is needed to finish a change or take it back. It is on disk for as long as the tree is being written."""

    written: dict[str, Sequence[str]]  # each path's new entry
    removed: list[str]
    files: list[str]  # those of these paths that were files before
    folders: dict[str, int]  # the folders at or above them that were there, with their permissions


class Busy(Refusal):
    """A git operation is under way, whose abort would take the change with it."""

    code = "busy"


class Outdated(Refusal):
    """These paths are not as the plan has them."""

    code = "outdated"

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"These changed meanwhile: {', '.join(paths)}.")
        self.paths = paths


def check_idle(repository: Repository) -> None:
    if operation := repository.unfinished_operation():
        raise Busy(f"A git {operation} is under way in {repository.top}.")


class Change:
    """Edits of one tree. `name` is unique in the store, and names the folder that keeps the old files."""

    def __init__(self, repository: Repository, store: Store, name: str) -> None:
        self._repository, self._store, self._top = repository, store, repository.top
        self.kept = store.kept / name
        self._done = store.note("changes", name)
        # Only a move within one file system is atomic.
        is_near = repository.common.parent in (self._top, self._top.parent.parent)
        is_near &= self._top.stat().st_dev == store.path.stat().st_dev
        self._work = (store.kept if is_near else self._top) / f".specflow-{store.path.name}-{name}"
        self._plan = self._work / "plan.json"

    @property
    def has_happened(self) -> bool:
        return self._done.exists()

    @property
    def is_unsettled(self) -> bool:
        return self._plan.exists()

    @property
    def has_leftovers(self) -> bool:
        """Also of a kill just before the first move, or just after the last."""
        return self._work.exists()

    def obstacles(self, edits: list[Edit]) -> list[str]:
        """The paths at which the disk holds something that the plan does not know of."""
        disk, leaving = Disk(self._top), {edit.path for edit in edits if edit.new is None}
        return [edit.path for edit in edits if self._is_obstructed(disk, edit, leaving)]

    def apply(self, edits: list[Edit]) -> None:
        """Raises Busy, Outdated or OSError, and the tree is then as it was."""
        try:
            self._prepare(edits)
            check_idle(self._repository)
            for edit in sorted(edits, key=lambda edit: edit.new is not None):
                self._carry_out(edit)
            self._done.touch()
        finally:
            self.settle()

    def settle(self) -> None:
        """Finishes a change that is done, and takes back one that is not."""
        if self._plan.exists():
            plan = _Plan(**json.loads(self._plan.read_bytes()))
            if self.has_happened:
                self._remove_empty(chain.from_iterable(folders_above(path) for path in plan.removed))
            else:
                self._take_back(plan)
            self._plan.unlink()
        for aside in ("old", "displaced"):
            for path in _all_files(self._work / aside):
                _move(self._work / aside / path, _free(self.kept / path))
        remove_folder(self._work)

    def _is_obstructed(self, disk: Disk, edit: Edit, leaving: set[str]) -> bool:
        try:
            if any(disk.file_status(folder) and folder not in leaving for folder in folders_above(edit.path)):
                return True
            if (status := disk.status(edit.path)) is None:
                return edit.old is not None
            if stat.S_ISDIR(status.st_mode):
                inside = (f"{edit.path}/{path}" for path in _all_files(self._top / edit.path))
                return edit.old is not None or not leaving.issuperset(inside)
            is_other_spelling = edit.old is None and edit.path.casefold() in map(str.casefold, leaving)
            return not is_other_spelling and not self._is_one_of(self._top / edit.path, edit.old, edit.new)
        except PermissionError:
            return True

    def _is_one_of(self, file: Path, *entries: Entry | None) -> bool:
        return any(holds(self._store, file, entry) for entry in entries if entry)

    def _prepare(self, edits: list[Edit]) -> None:
        """All that needs room, before the tree is touched."""
        self._work.mkdir(mode=0o700, parents=True)
        (self._work / ".gitignore").write_text("*\n")
        for edit in edits:
            if edit.old:
                (self._work / "old" / edit.path).parent.mkdir(parents=True, exist_ok=True)
            if edit.new:
                self._stage(edit, edit.new, self._work / "new" / edit.path)
        disk = Disk(self._top)
        paths = {path for edit in edits for path in (edit.path, *folders_above(edit.path))}
        modes = {path: status.st_mode for path in paths if (status := disk.status(path))}
        plan = _Plan(
            written={edit.path: edit.new for edit in edits if edit.new},
            removed=[edit.path for edit in edits if edit.new is None],
            files=[path for path, mode in modes.items() if not stat.S_ISDIR(mode)],
            folders={path: stat.S_IMODE(mode) for path, mode in modes.items() if stat.S_ISDIR(mode)},
        )
        _write_synced(draft := self._work / "draft.json", json.dumps(asdict(plan)).encode())
        draft.replace(self._plan)

    def _stage(self, edit: Edit, new: Entry, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        if new.mode == LINK:
            os.symlink(self._store.blob(new.oid), file)
            return
        if edit.model and self._is_one_of(edit.model, new):
            shutil.copyfile(edit.model, file)
        elif not self._store.note("placeholders", new.oid).exists():
            file.write_bytes(self._store.blob(new.oid))
        if not self._is_one_of(file, new):
            raise Outdated([edit.path])
        with file.open("r+b") as opened:
            os.fsync(opened.fileno())
        _set_permissions(file, edit, _regular(Disk(self._top).file_status(edit.path)))

    def _carry_out(self, edit: Edit) -> None:
        target, old = self._top / edit.path, self._work / "old" / edit.path
        disk = Disk(self._top)
        if any(disk.file_status(folder) for folder in folders_above(edit.path)):
            raise Outdated([edit.path])
        if (status := disk.status(edit.path)) and stat.S_ISDIR(status.st_mode):
            self._remove_empty(Path(folder).relative_to(self._top).as_posix() for folder, _, _ in os.walk(target))
        elif (status or edit.old) and not self._move_aside(target, old, edit.old, edit.new):
            raise Outdated([edit.path])
        if edit.new:
            _make_folders(self._top, edit)
            if not _place(self._work / "new" / edit.path, target):
                raise Outdated([edit.path])

    def _move_aside(self, target: Path, aside: Path, *expected: Entry | None) -> bool:
        """False if it is none of the `expected`, and then it stays."""
        if not self._is_one_of(target, *expected):
            return False
        aside.parent.mkdir(parents=True, exist_ok=True)
        try:
            target.rename(aside)
        except FileNotFoundError:
            return False
        if self._is_one_of(aside, *expected):
            return True
        _place(aside, target)
        return False

    def _take_back(self, plan: _Plan) -> None:
        """What a person has saved since stays, and the old file whose place it has taken is kept."""
        moved = _all_files(self._work / "old")
        untouched = {*plan.files}.difference(moved)
        for path in plan.written.keys() - untouched:
            aside = _free(self._work / "displaced" / path)
            if Disk(self._top).file_status(path) and self._move_aside(
                self._top / path, aside, Entry(*plan.written[path])
            ):
                remove_file(aside)  # our own copy
        self._remove_empty({folder for path in plan.written for folder in folders_above(path)} - plan.folders.keys())
        for path in moved:
            if not any(Disk(self._top).file_status(folder) for folder in folders_above(path)):
                for folder in (folder for folder in reversed(folders_above(path)) if not (self._top / folder).exists()):
                    (self._top / folder).mkdir()
                    (self._top / folder).chmod(plan.folders.get(folder, 0o755))
                _place(self._work / "old" / path, self._top / path)

    def _remove_empty(self, folders: Iterable[str]) -> None:
        disk = Disk(self._top)
        for folder in sorted(set(folders), reverse=True):
            with suppress(OSError):
                if disk.status(folder):
                    (self._top / folder).rmdir()


def rewrite(file: Path, old: bytes, new: bytes, kept: Path) -> bool:
    """For one file, which need not be in a repository. False if it does not hold `old`, and then it stays.

    The old file goes into the folder `kept`. After a kill, `settle_rewrites` brings back one that was moved aside.
    """
    aside, staged = (file.with_name(f".{file.name}{ending}") for ending in (_ASIDE, _STAGED))
    try:
        status = file.stat()
        staged.unlink(missing_ok=True)  # it may be a link
        staged.touch(0o600)
        _write_synced(staged, new)
        if sys.platform != "win32":
            with suppress(OSError):
                os.chown(staged, status.st_uid, status.st_gid)
        with suppress(PermissionError):
            staged.chmod(stat.S_IMODE(status.st_mode))
        _settle_rewrite(aside, kept)
        file.rename(aside)
        return aside.read_bytes() == old and _place(staged, file)
    except FileNotFoundError:
        return False
    finally:
        _settle_rewrite(aside, kept)
        if os.path.lexists(staged):
            remove_file(staged)


def settle_rewrites(folder: Path) -> bool:
    """Brings back the files under `folder` that a killed `rewrite` had moved aside. Gives whether there were any."""
    return any([_bring_back(aside) for aside in folder.rglob(f".*{_ASIDE}")])  # noqa: C419


def _settle_rewrite(aside: Path, kept: Path) -> None:
    if os.path.lexists(aside) and not _bring_back(aside):
        _move(aside, _free(kept / aside.name[1 : -len(_ASIDE)]))


def _bring_back(aside: Path) -> bool:
    return _place(aside, aside.with_name(aside.name[1 : -len(_ASIDE)]))


def remove_tree(top: Path, may_go: Callable[[str], bool], kept: Path) -> None:
    """Each file is removed if it `may_go` or lies in a disposable folder, and is otherwise moved to `kept`.

    After a kill it can be called again. It raises OSError if something cannot be removed.
    """

    def clear(path: str, is_disposable: bool) -> None:
        if not os.access(top / path, os.R_OK | os.W_OK | os.X_OK):
            (top / path).chmod(0o700)  # as Go leaves its modules
        with os.scandir(top / path) as found:
            entries = list(found)
        for entry in entries:
            inner = path + entry.name
            if is_junction(top / inner):
                os.rmdir(entry)  # the link alone
            elif entry.is_dir(follow_symlinks=False):
                clear(f"{inner}/", is_disposable or is_disposable_folder(top / inner))
            elif is_disposable or not (entry.is_symlink() or entry.is_file()) or may_go(inner):
                remove_file(top / inner)
            else:
                _move(top / inner, _free(kept / inner))
        (top / path).rmdir()

    clear("", False)


def _place(file: Path, target: Path) -> bool:
    """Moves it, unless something is there."""
    try:
        if sys.platform == "win32":
            file.rename(target)  # which never overwrites there
            return True
        if file.is_symlink():
            os.symlink(os.readlink(file), target)
        else:
            os.link(file, target)
    except FileExistsError:
        return False
    except OSError:  # a file system with no hard links, or another user's file
        if os.path.lexists(target):
            return False
        file.rename(target)
        return True
    file.unlink()
    return True


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)


def _free(path: Path) -> Path:
    names = chain([path], (path.with_name(f"{path.name[:200]}~{number}") for number in count(2)))
    return next(name for name in names if not os.path.lexists(name))


def _set_permissions(file: Path, edit: Edit, old: os.stat_result | None) -> None:
    """A file keeps its owner and its bits, except as the edit changes them. One that was made private stays so."""
    assert edit.new
    model = _regular(os.lstat(edit.model)) if edit.model and os.path.lexists(edit.model) else None
    mode = stat.S_IMODE((old or model or file.stat()).st_mode)
    if old is None or edit.old is None or edit.old.mode != edit.new.mode:
        if edit.new.mode != EXECUTABLE:
            mode &= ~0o111
        elif not mode & stat.S_IXUSR:
            mode |= (mode & 0o444) >> 2
    if model and not model.st_mode & 0o077:
        mode &= ~0o077
    if old and sys.platform != "win32":
        with suppress(OSError):
            os.chown(file, old.st_uid, old.st_gid)
    with suppress(PermissionError):  # where the file system keeps none
        file.chmod(mode if edit.permissions is None else edit.permissions)


def _make_folders(top: Path, edit: Edit) -> None:
    """A new folder is as private as its model's."""
    for depth, folder in reversed(list(enumerate(folders_above(edit.path)))):
        if not os.path.lexists(top / folder):
            model = edit.model.parents[depth] if edit.model and edit.model.as_posix().endswith(edit.path) else None
            (top / folder).mkdir(0o700 if model and model.is_dir() and not model.stat().st_mode & 0o077 else 0o777)


def _write_synced(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _all_files(top: Path, start: str = "") -> list[str]:
    with suppress(FileNotFoundError), os.scandir(top / start) as found:
        entries = [(start + entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
        return [file for path, is_folder in entries for file in (_all_files(top, f"{path}/") if is_folder else [path])]
    return []


def _regular(status: os.stat_result | None) -> os.stat_result | None:
    return status if status and stat.S_ISREG(status.st_mode) else None
