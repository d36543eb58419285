"""`--ci`: nobody is there to answer, and the run must not outlast the command."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from specflow_ls.cli.notes import complain
from specflow_ls.cli.streams import annotate
from specflow_ls.refusal import Refusal
from specflow_ls.runs.items import failed_items
from specflow_ls.runs.observe import Run, open_run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.service import control
from specflow_ls.text import counted, one_line

_CANCELLING = ("SIGINT", "SIGTERM", "SIGBREAK" if sys.platform == "win32" else "SIGHUP")
_MOST_ANNOTATIONS = 10  # GitHub shows no more warnings of one step
_RUNNER_EXIT_SECONDS = 30
_LARGEST_SUMMARY = 1024 * 1024  # GitHub drops all of a step's summary that is larger


class Job:
    def __init__(self) -> None:
        self._restore = ExitStack()
        self._signal: str | None = None
        self._has_begun = False
        self._folder: RunFolder | None = None  # of the run that a signal is to interrupt
        self._runner: int | None = None

    def __enter__(self) -> Self:
        self._restore.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = self._restore.enter_context(open(os.devnull))  # so that nothing finds a terminal to ask
        self._restore.enter_context(control.tying_new_runners())
        for name in _CANCELLING:
            number = signal.Signals[name]
            if name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:  # as `nohup` has it
                self._restore.callback(signal.signal, number, signal.signal(number, self._take_signal))
        return self

    def __exit__(self, *_: object) -> None:
        self._restore.close()

    def begin(self, begin: Callable[[], Run]) -> Run:
        if self._signal:
            raise KeyboardInterrupt
        self._has_begun = True
        run = begin()
        self._folder = run.folder
        self._runner = open_run(run.folder).pid
        control.tie(run.folder)
        if self._signal:
            self._cancel()
        return run

    def end(self, run: Run) -> None:
        """Returns when the runner has gone, and so its agents and commands."""
        import psutil

        self._folder, runner = None, run.pid or self._runner
        try:
            control.dismiss(run.folder, _who_is_missed(run))
        except Refusal as refusal:
            complain(refusal)
        deadline = time.monotonic() + _RUNNER_EXIT_SECONDS
        try:
            while runner and psutil.Process(runner).status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    print(f"specflow: The runner, process {runner}, has not left.", file=sys.stderr)
                    return
                time.sleep(0.01)
        except psutil.NoSuchProcess:
            return

    def _take_signal(self, number: int, _: object) -> None:
        """It acts here and now, since the command may be stuck in a write to a log that nobody reads."""
        if self._signal:
            return
        self._signal = signal.Signals(number).name
        if not self._has_begun:
            raise KeyboardInterrupt
        self._cancel()

    def _cancel(self) -> None:
        if self._folder:
            control.dismiss(self._folder, f"The job was cancelled by {self._signal}.")


def _who_is_missed(run: Run) -> str:
    """An agent's question ends with its turn, so the interruption has to tell of it."""
    if (question := next((asked for asked in run.waiting if asked.in_turn), None)) is None:
        return "The job that followed the run has ended."
    advice = " or start the run with --permissions allow or deny." if question.kind == "permission" else ""
    return f"{one_line(question.text, 600)}\nNobody can answer in a job. Play the run in a terminal{advice or '.'}"


def annotate_failed_items(run: Run) -> None:
    """On GitHub Actions, where a green job's log is seldom read."""
    failed = failed_items(run.record)
    for one in failed[:_MOST_ANNOTATIONS]:
        again = f" To run it again: specflow continue {run.id} --from {one.address}" * run.finished
        message = f"{one.address} ({one.value}): {one_line(one.error, 300)}{again}"
        annotate(f"{counted(len(failed), 'item')} failed", message)


def add_to_step_summary(run: Run) -> None:
    """On GitHub Actions. A summary that cannot be written changes no exit code."""
    if not (name := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    from specflow_ls.runs.report import report_of

    try:
        report = f"\n{report_of(run)}".encode()
        with Path(name).open("ab") as summary:
            if os.fstat(summary.fileno()).st_size + len(report) > _LARGEST_SUMMARY:
                raise Refusal(f'It would pass its limit of 1 MiB. "specflow report {run.id}" prints the report.')
            summary.write(report)
    except (Refusal, OSError) as fault:
        complain(f"The report is not in the step summary. {fault}")
