"""Follows what happens to a run outside its journal: its attempts, and which of its work is undone."""

import time
from contextlib import suppress
from pathlib import Path

from specflow_ls.refusal import Refusal
from specflow_ls.runs.family import lineage
from specflow_ls.runs.observe import Run
from specflow_ls.runs.sleeping import signs_of_new_runs
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.trees import trees_of
from specflow_ls.runs.undone import undo_folders, undone_work
from specflow_ls.web.descriptions import describe_questions
from specflow_ls.web.messages import AttemptRow, EarlierAttempt, OneActivation
from specflow_ls.workspace.layout import stamp

_UNDO_SECONDS = 0.3


class Aftermath:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._trees = trees_of(run)  # kept, since it runs git to find itself
        self._earlier = lineage(run.folder)[:-1]
        self._attempts: dict[RunFolder, Run] = {}
        self._undone: list[OneActivation] = []
        self._look_at = 0.0
        self._undo_folders: list[Path] | None = None
        self._present: dict[RunFolder, list[Run]] = {}  # the attempts of the last look, by their owner

    def attempts(self) -> list[AttemptRow]:
        return [*map(_row, self._attempts_of(self._run.folder))]

    def earlier_attempts(self) -> list[EarlierAttempt]:
        """The unfinished ones of the runs that this one continues, which would otherwise wait unseen."""
        return [
            {"runId": owner.id, "number": of.number, "node": of.node, "status": one.status}
            for owner in self._earlier
            for one in self._attempts_of(owner)
            if not one.finished and (of := one.header.attempt)
        ]

    @property
    def open_attempts(self) -> list[Run]:
        return [one for found in self._present.values() for one in found if one.pid or not one.finished]

    @property
    def watched(self) -> list[Path]:
        """What shows a new attempt or an undo."""
        known = {
            owner.path / "attempts": {one.folder.path.name for one in found} for owner, found in self._present.items()
        }
        return [*(path for one in known.items() for path in signs_of_new_runs(*one)), *(self._undo_folders or ())]

    def _attempts_of(self, owner: RunFolder) -> list[Run]:
        found = self._present[owner] = []
        for folder in owner.attempts():
            with suppress(Refusal):  # its journal is not whole yet, or is damaged
                attempt = self._attempts[folder] = self._attempts.get(folder) or Run(folder)
                if attempt.pid or not attempt.finished:
                    attempt.refresh(quietly=True)
                found.append(attempt)
        return found

    def undone(self) -> list[OneActivation]:
        if time.monotonic() > self._look_at:
            with suppress(Refusal, OSError):  # Undo itself says what is wrong
                if self._undo_folders is None and self._run.header.git:
                    self._undo_folders = undo_folders(self._trees)
                found = dict.fromkeys((work.node, work.activation) for work in undone_work(self._trees))
                self._undone = [{"node": node, "activation": number} for node, number in found if number]
            self._look_at = time.monotonic() + _UNDO_SECONDS
        return self._undone


def _row(attempt: Run) -> AttemptRow:
    of = attempt.header.attempt
    assert of
    return {
        "id": attempt.id,
        "number": of.number,
        "node": of.node,
        "activation": of.activation,
        "createdAt": attempt.header.created_at,
        "status": attempt.status,
        "finished": attempt.finished,
        "blocked": open_.blocked if (open_ := attempt.record.open.get(of.node)) else None,
        "waiting": describe_questions(attempt),
        "events": attempt.events_read,
        "logged": stamp(attempt.folder.log),
    }
