"""Which of a workflow's runs is in front: the one whose statuses stand on its nodes, in the editor and the graph."""

from collections.abc import Sequence
from typing import NamedTuple

from specflow_ls.engine.record import RunStatus
from specflow_ls.runs.observe import Run


class Standing(NamedTuple):
    status: RunStatus
    rehearsal: bool
    waits: bool  # for a person's answer
    created_at: float
    ended_at: float | None


def place_in_front(runs: Sequence[Standing]) -> int:
    """`runs` are newest first. A rehearsal never covers a real run that is under way, or that has outlasted it."""
    real = {place: run for place, run in enumerate(runs) if not run.rehearsal}
    waiting = [place for place, run in real.items() if run.waits]
    running = [place for place, run in real.items() if run.status == "running"]
    last = [
        place
        for place, run in [*real.items()][:1]
        if run.status == "paused" or (run.ended_at or 0) > runs[0].created_at
    ]
    return [*waiting, *running, *last, 0][0]


def run_in_front(runs: Sequence[Run]) -> Run:
    return runs[place_in_front([*map(_standing, runs)])]


def _standing(run: Run) -> Standing:
    ending = run.record.ending
    return Standing(
        run.status, run.header.rehearsal, bool(run.waiting), run.header.created_at, ending.at if ending else None
    )
