"""Tells when files change. One thread, with one handle on the system's notifications, serves the whole process.

Notifications are only the quick way. A network folder sends none, and a system has limits for them, so the thread also
compares each path's stamp now and then.
"""

import atexit
import logging
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify


class _Pace(NamedTuple):
    least_seconds: float  # between two comparisons of a path
    paths_per_second: int


_NOTIFIED, _UNNOTIFIED, _UNNOTIFIED_ALERT = _Pace(2, 100), _Pace(0.25, 200), _Pace(0.02, 1000)
# watchfiles wakes once in each step, and hands over a change after one or two. One change often brings another.
_IDLE_STEP_MS, _ALERT_STEP_MS, _ALERT_SECONDS = 50, 10, 3
_RETRY_SECONDS = 30  # for notifications that the system has refused
_DISTRUST_SECONDS = 600  # of notifications that have missed a change
_COARSEST_CLOCK_SECONDS = 2  # FAT's
# There a whole tree costs no more than a folder, and on Windows a watched folder keeps those above from being renamed.
_WATCHES_TREES = sys.platform in ("win32", "darwin")
_MODIFIED, _DELETED = 2, 3  # of `watchfiles.Change`


class _Stamp(NamedTuple):
    status: tuple[int, ...] = ()
    is_fresh: bool = False  # another change could leave the same status, so one more look is due later


class _Target:
    """A watched path, and where notifications of it come from."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.stamp = _stamp(path)
        self.names: set[str] = set()  # under which it, or the first missing folder above it, is reported
        self.folders: set[str] = set()
        self.own_folder: str | None = None
        self._gaps: list[str] = []  # the missing folders above it
        with suppress(OSError, ValueError):
            self._locate()

    @property
    def is_misplaced(self) -> bool:
        """A folder above it has come or gone, which a missing file's stamp does not show."""
        is_whole = _WATCHES_TREES or all(map(os.path.isdir, self.folders))
        return not is_whole or any(map(os.path.isdir, self._gaps))

    def _locate(self) -> None:
        parent, name = os.path.split(self.path)
        self.names = {entry := os.path.join(os.path.realpath(parent), name)}
        if os.path.islink(entry):
            self.names.add(entry := os.path.realpath(entry))
        if os.path.isdir(entry):
            self.own_folder = entry
            self.folders.add(entry)
        # Windows tells only the folder above of a folder's removal.
        for name in [*(self.names if _WATCHES_TREES else self.names - self.folders)]:
            while not _WATCHES_TREES and not os.path.isdir(above := os.path.dirname(name)) and above != name:
                self.names.add(name := above)
                self._gaps.append(above)
            self.folders.add(os.path.dirname(name))


class Watch:
    """A file changes with its content, and a folder with the names in it. Neither need exist."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        """`on_change` is called in another thread, and may be called for nothing."""
        self.on_change = on_change
        self.paths = frozenset[str]()
        # The rest is the thread's.
        self.targets: dict[str, _Target] = {}
        self.compared_at = 0.0
        self.missed_at = float("-inf")  # the time of its last change, if that came without a notification

    def set(self, paths: Iterable[Path]) -> None:
        """A new path counts as changed once it is watched, so nothing is lost between a look and this call."""
        if (named := frozenset(map(str, paths))) != self.paths:
            self.paths = named
            _observer.update(self)


class _Observer:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watches: set[Watch] = set()
        self._thread: threading.Thread | None = None
        self._updated = threading.Event()
        self._is_exiting = False
        self._notifier: RustNotify | None = None
        self._folders: set[str] | None = None  # that the notifier was made for
        self._tops: set[str] = set()  # of the trees that it watches
        self._retry_at = float("inf")
        self._alert_until = 0.0
        self._by_name: dict[str, list[tuple[Watch, str]]] = {}
        self._by_folder: dict[str, list[tuple[Watch, str]]] = {}
        atexit.register(self._exit)

    def update(self, watch: Watch) -> None:
        with self._lock:
            (self._watches.add if watch.paths else self._watches.discard)(watch)
            self._updated.set()
            if self._watches and not self._thread and not self._is_exiting:
                self._thread = threading.Thread(target=self._run, name="watching", daemon=True)
                self._thread.start()

    def _exit(self) -> None:
        """A thread that returns from native code while Python shuts down may abort the process."""
        with self._lock:
            self._is_exiting, thread = True, self._thread
            self._updated.set()
        if thread:
            thread.join(5)  # a network folder may hang

    def _run(self) -> None:
        while True:
            with self._lock:
                is_updated, watches = self._updated.is_set(), [*self._watches]
                self._updated.clear()
                if self._is_exiting or not watches:
                    self._close_notifier()
                    self._thread = None
                    return
            if is_updated or self._folders is None or time.monotonic() > self._retry_at:
                self._take_up(watches)
            if events := self._wait(min(map(self._due_at, watches)) - time.monotonic()):
                self._hear(watches, events)
            for watch in watches:
                if time.monotonic() >= self._due_at(watch) and (changed := self._compare(watch, is_routine=True)):
                    self._tell(watches, {watch: changed})

    def _due_at(self, watch: Watch) -> float:
        if (since_miss := watch.compared_at - watch.missed_at) < _ALERT_SECONDS:
            pace = _UNNOTIFIED_ALERT
        else:
            pace = _NOTIFIED if self._notifier and since_miss > _DISTRUST_SECONDS else _UNNOTIFIED
        return watch.compared_at + max(pace.least_seconds, len(watch.targets) / pace.paths_per_second)

    def _take_up(self, watches: list[Watch]) -> None:
        grown = set()
        for watch in watches:
            known, paths = watch.targets, watch.paths
            watch.targets = {path: known.get(path) or _Target(path) for path in paths}
            grown |= {watch} if paths - known.keys() else set()
        self._listen(watches)
        changed = {watch: self._compare(watch) for watch in watches}  # an interrupted notifier drops what it holds
        self._tell(watches, {watch: paths for watch, paths in changed.items() if paths or watch in grown})

    def _hear(self, watches: list[Watch], events: set[tuple[int, str]]) -> None:
        changed: dict[Watch, set[str]] = {}
        for kind, name in events:
            concerned = self._by_name.get(name, [])
            if kind != _MODIFIED:
                concerned = concerned + self._by_folder.get(os.path.dirname(name), [])
                if self._folders and name in self._folders:  # another folder may have taken its place
                    self._folders = None
                if kind == _DELETED and concerned and os.path.dirname(name) in self._tops:
                    self._folders = None  # if that has gone too, Windows may keep its name until its watch ends
            elif os.path.isdir(name):  # Windows says so of a folder when a file in it is written
                status = _stamp(name).status
                concerned = [(watch, path) for watch, path in concerned if watch.targets[path].stamp.status != status]
            for watch, path in concerned:
                watch.missed_at = float("-inf")
                changed.setdefault(watch, set()).add(path)
        self._tell(watches, changed)

    def _compare(self, watch: Watch, *, is_routine: bool = False) -> set[str]:
        changed = set()
        for path, target in watch.targets.items():
            if (now := _stamp(path)) != target.stamp:
                changed.add(path)
                if is_routine and now.status != target.stamp.status:
                    watch.missed_at = time.monotonic()
                if target.own_folder and now.status[:1] != target.stamp.status[:1]:
                    self._folders = None
            elif not (is_routine or now.status) and target.is_misplaced:
                changed.add(path)
        watch.compared_at = time.monotonic()
        return changed

    def _tell(self, watches: list[Watch], changed: dict[Watch, set[str]]) -> None:
        has_moved = False
        for watch, paths in changed.items():
            for path in paths:
                before, watch.targets[path] = watch.targets[path], (now := _Target(path))
                has_moved |= (before.names, before.folders) != (now.names, now.folders)
                if before.stamp.status != now.stamp.status:
                    self._alert_until = time.monotonic() + _ALERT_SECONDS
        if has_moved:  # as when a missing folder has come
            self._updated.set()
        for watch in changed:
            watch.on_change()

    def _listen(self, watches: list[Watch]) -> None:
        self._by_name, self._by_folder, folders = {}, {}, set[str]()
        for watch in watches:
            for path, target in watch.targets.items():
                folders |= target.folders
                for name in target.names:
                    self._by_name.setdefault(name, []).append((watch, path))
                if target.own_folder:
                    self._by_folder.setdefault(target.own_folder, []).append((watch, path))
        if folders == self._folders and time.monotonic() < self._retry_at:
            return
        self._close_notifier()
        self._folders = folders
        try:
            self._notifier = _notifier_for(usable := _usable(folders))
            self._tops = usable if _WATCHES_TREES else set()
        except (OSError, RuntimeError) as error:  # the system's limit is reached, or a folder has just gone
            logging.getLogger(__name__).debug("No notifications of file changes: %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _wait(self, seconds: float) -> set[tuple[int, str]]:
        if self._updated.is_set() or self._folders is None:
            return set()
        if self._notifier is None:
            self._updated.wait(seconds)
            return set()
        step = _IDLE_STEP_MS
        if (alert := self._alert_until - time.monotonic()) > 0:
            step, seconds = _ALERT_STEP_MS, min(seconds, alert)
        try:
            events = self._notifier.watch(0, step, max(1, round(seconds * 1000)), self._updated)
        except (OSError, RuntimeError):  # as for a name that is no UTF-8. It would raise the same for ever
            self._close_notifier()
            return set()
        return events if isinstance(events, set) else set()

    def _close_notifier(self) -> None:
        if self._notifier:
            self._notifier.close()
        self._notifier, self._folders, self._tops, self._retry_at = None, None, set(), float("inf")


def _notifier_for(folders: set[str]) -> "RustNotify | None":
    """`watchfiles.watch` cannot change its step, nor say when it has begun to listen."""
    if os.environ.get("WATCHFILES_FORCE_POLLING", "").lower() not in ("", "false", "disable", "disabled"):
        return None
    from watchfiles._rust_notify import RustNotify

    # Where the system has no notifications at all it would poll by itself, which the long delay prevents.
    return RustNotify(sorted(folders), False, False, 3_600_000, _WATCHES_TREES, False) if folders else None


def _usable(folders: set[str]) -> set[str]:
    usable = {folder for folder in folders if _is_utf8(folder) and os.access(folder, os.R_OK)}
    return {one for one in usable if not _WATCHES_TREES or usable.isdisjoint(map(str, Path(one).parents))}


def _is_utf8(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _stamp(path: str) -> _Stamp:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return _Stamp()
    size = 0 if stat.S_ISDIR(found.st_mode) else found.st_size
    status = found.st_ino, size, found.st_mtime_ns, found.st_ctime_ns
    return _Stamp(status, abs(time.time() - found.st_mtime) < _COARSEST_CLOCK_SECONDS)


_observer = _Observer()
