"""One writer or many readers at a time in a working tree, across runs and workspaces, in the order of asking."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from specflow_ls.runs.trees import RunTrees
from specflow_ls.workspace.git.store import own_folder

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.03, 0.5
_ANCESTORS = "SPECFLOW_RUNNERS"


@cache
def runners_above() -> frozenset[str]:
    """The processes that this runner was started from. It adds itself for those that it starts.

    A detached process may have lost its parents, and an agent may clear the environment, so both are asked.
    """
    import psutil  # an undo seldom needs it

    inherited = os.environ.get(_ANCESTORS, "").split()
    os.environ[_ANCESTORS] = " ".join([*inherited, str(os.getpid())])
    return frozenset([*inherited, *(str(parent.pid) for parent in psutil.Process().parents())])


def pauses() -> Iterator[float]:
    """Between tries for a lock, whose release changes no file. They make a long wait cheap, and 5 % longer at most."""
    waited = 0.0
    while True:
        yield (pause := min(max(_SHORTEST_PAUSE, waited / 20), _LONGEST_PAUSE))
        waited += pause


def queue_of(trees: RunTrees) -> Path:
    """Of the main tree. Each working tree has one, whichever workspace in it a run belongs to."""
    if not trees.record.header.git:
        return trees.folder.workspace.runs / ".queue"
    return own_folder(trees.home, "locks") / hashlib.sha256(os.fsencode(trees.main.top)).hexdigest()[:16]


class TreeLock:
    """Whoever holds it or waits for it has a numbered ticket, itself a lock file, so that the dead block nobody.

    A run that was started from inside a node works in that node's turn: it queues only with that node's other runs.
    """

    def __init__(self, queue: Path, *, alone: bool) -> None:
        self._alone = alone
        self._queue = queue
        self._counter = FileLock(queue.with_name(f"{queue.name}.lock"), poll_interval=0.002)
        self._ticket: FileLock | None = None
        self._name = ""

    def try_acquire(self) -> bool:
        """Takes a place in the queue, which it keeps until `release`."""
        self._queue.mkdir(parents=True, exist_ok=True)
        with self._counter:
            others = [name for name in os.listdir(self._queue) if name != self._name and self._is_alive(name)]
            if self._ticket is None:
                number = 1 + max((int(name.partition("-")[0]) for name in others), default=0)
                parents = (name for name in others if name.split("-")[1] in runners_above())
                parent = max(parents, default="0").partition("-")[0]
                self._name = f"{number:020}-{os.getpid()}-{parent}-{'writes' if self._alone else 'reads'}"
                self._ticket = FileLock(self._queue / self._name, timeout=0)
                self._ticket.acquire()
            return not any(self._must_wait_for(name, others) for name in others)

    def release(self) -> None:
        """The next to ask removes a ticket that stays, as an open one does on Windows."""
        if self._ticket:
            with suppress(OSError):  # first, since the name is free for another ticket once this one is released
                os.unlink(self._ticket.lock_file)
            self._ticket.release(force=True)
        self._ticket, self._name = None, ""

    def _must_wait_for(self, other: str, alive: list[str]) -> bool:
        numbers = {name.partition("-")[0] for name in alive}
        parents = (parent if (parent := name.split("-")[2]) in numbers else "0" for name in (self._name, other))
        return other < self._name and len({*parents}) == 1 and (self._alone or other.endswith("writes"))

    def _is_alive(self, ticket: str) -> bool:
        try:
            with FileLock(self._queue / ticket, timeout=0):
                pass
        except Timeout:
            return True
        with suppress(FileNotFoundError, PermissionError):  # on Windows its holder may be closing it just now
            (self._queue / ticket).unlink()
        return False
