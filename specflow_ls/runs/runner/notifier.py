"""Runs the user's `notify.command`, beside the run. Whatever goes wrong with it is only a notice."""

import json
from collections.abc import Callable
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from specflow_ls.engine import events as ev
from specflow_ls.runs.notifying import keep_command, kept_command, occasions
from specflow_ls.runs.observe import open_run
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.text import last_line
from specflow_ls.workspace.layout import home_workspace, stamp
from specflow_ls.workspace.notify_command import NotifyCommand, find_notify_command


class Notifier:
    def __init__(self, writer: RunWriter, tasks: TaskGroup, wake: Callable[[], None], *, is_new: bool) -> None:
        """Make it before any agent or command starts. `wake` is called when a notification is done."""
        self.pending = 0
        self._writer = writer
        self._tasks = tasks
        self._wake = wake
        self._in_order = anyio.Lock()
        self._command = self._find_command(is_new)
        self._told: set[int | str] = set() if is_new else self._occasions()
        self._settings = self._stamps()
        self.keep_command()
        if not writer.record.header.rehearsal:
            writer.after_commit = self._look

    def keep_command(self) -> None:
        keep_command(self._writer.folder, self._command)

    def _find_command(self, is_new: bool) -> NotifyCommand | None:
        folder, header = self._writer.folder, self._writer.record.header
        if header.rehearsal or header.attempt:
            return None
        if not is_new:
            return kept_command(folder)
        if header.continued_from:
            return kept_command(RunFolder(folder.workspace, header.continued_from))
        command, faults = find_notify_command(folder.workspace)
        for fault in faults:
            self._notice(fault)
        return command

    def _stamps(self) -> list[object]:
        return [stamp(self._writer.folder.workspace.local_settings), stamp(home_workspace().settings)]

    def _occasions(self) -> set[int | str]:
        """What the journal could not take has not happened yet."""
        return {self._writer.trouble} if self._writer.trouble else {*occasions(self._writer.record)}

    def _look(self) -> None:
        before, self._told = self._told, self._occasions()
        halt = self._writer.record.halt
        is_same_trouble = isinstance(halt, ev.Interrupted) and halt.reason in before  # now in the journal too
        if self._told <= before or is_same_trouble:
            return
        if self._command:
            try:
                status = json.dumps(self._writer.secrets.mask_all(open_run(self._writer.folder).summary()))
            except Exception as error:
                self._notice(f"The notify command was not run, since the run's status cannot be read. {error}")
            else:
                self.pending += 1
                self._tasks.start_soon(self._send, self._command, status + "\n")
        self._notice_new_command()
        self._writer.commit()

    def _notice_new_command(self) -> None:
        """An agent may have written it, and the next run would take it for the user's."""
        workspace = self._writer.folder.workspace
        if self._stamps() != self._settings and (now := find_notify_command(workspace)[0]) and now != self._command:
            path = home_workspace().settings if now.in_home else workspace.local_settings
            self._notice(
                f"The notify command in {workspace.relative(path)} was changed during the run, and was not run. "
                "If you did not change it, read it before you start another run."
            )

    async def _send(self, command: NotifyCommand, status: str) -> None:
        writer = self._writer
        try:
            async with self._in_order:
                cwd = Path.home() if command.in_home else writer.folder.workspace.root
                outcome = await run_program(
                    command.line, cwd, {}, writer.secrets, lambda *_, **__: None, stdin=status, timeout=command.timeout
                )
            fault = outcome.fault and f"{outcome.fault} {last_line(outcome.output.removesuffix(outcome.fault))}"
        except Exception as error:
            fault = str(error)
        if fault:
            self._notice(f"The notify command failed. {fault}".strip())
            writer.commit()
        self.pending -= 1
        self._wake()

    def _notice(self, text: str) -> None:
        if text not in self._writer.record.evidence.notices:
            self._writer.add(ev.Noticed(text=text))
