"""The attempts of the runs that are of present interest, and of the runs that those continue."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from specflow_ls.runs.family import lineage
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.sleeping import signs_of_new_runs
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import JournalError


class AttemptTracker:
    def __init__(self) -> None:
        self._lineages: dict[RunFolder, list[RunFolder]] = {}
        self._attempts: dict[RunFolder, dict[int, Run]] = {}  # by the run that they are stored with

    @property
    def attempts(self) -> list[Run]:
        return [attempt for known in self._attempts.values() for attempt in known.values()]

    def of(self, run: Run) -> list[Run]:
        owners = (self._attempts.get(owner, {}) for owner in self._lineages.get(run.folder, ()))
        return [known[number] for known in owners for number in sorted(known)]

    def follow(self, folders: Iterable[RunFolder]) -> list[Run]:
        """Forgets the others, unless an attempt is unfinished. Gives those that were there before, already read."""
        self._lineages = {folder: self._lineages.get(folder) or lineage(folder) for folder in folders}
        owners, found = {owner for line in self._lineages.values() for owner in line}, list[Run]()
        self._attempts = {
            owner: known
            for owner, known in self._attempts.items()
            if owner in owners or (any(not one.finished for one in known.values()) and owner.path.exists())
        }
        for owner in owners - self._attempts.keys():
            known = self._attempts[owner] = {}
            for folder in owner.attempts():
                with suppress(JournalError):
                    known[int(folder.path.name)] = open_run(folder)
            found += known.values()
        return found

    def signs_of_new_attempts(self) -> list[Path]:
        homes = ((owner.path / "attempts", {*map(str, known)}) for owner, known in self._attempts.items())
        return [path for home, known in homes for path in signs_of_new_runs(home, known)]

    def discover(self) -> list[Run]:
        """Those that have begun since the last call, not yet refreshed. Deleted ones are forgotten."""
        found = []
        for owner, known in self._attempts.items():
            numbers = set[int]()
            with suppress(OSError):
                numbers = {int(name) for name in os.listdir(owner.path / "attempts") if name.isdecimal()}
            for number in known.keys() - numbers:
                del known[number]
            for number in sorted(numbers - known.keys()):
                with suppress(JournalError):  # its header is yet to be written
                    known[number] = Run(owner.attempt(number))
                    found.append(known[number])
        return found
