"""A React project's dev server. It starts only when the person asks, and ends with this process."""

import asyncio
import os
import shlex
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio

from specflow_ls.agents.masking import Secrets
from specflow_ls.designer.projects import DesignProject
from specflow_ls.refusal import Refusal
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.system.programs import which
from specflow_ls.text import inert, quoted, tail

_INSTALL = ["npm", "install", "--no-audit", "--no-fund"]
_START_SECONDS = 90


def preview_commands(project: DesignProject) -> list[list[str]]:
    dev = project.config().dev_command
    needs_packages = (project.folder / "package.json").exists() and not _is_installed(project)
    return [*[_INSTALL] * needs_packages, [dev.command, *dev.args]]


def _is_installed(project: DesignProject) -> bool:
    """npm writes its own record last, so an install that was cut off has none. Other installers have theirs."""
    packages = project.folder / "node_modules"
    if (record := packages / ".package-lock.json").exists():
        return record.stat().st_mtime >= (project.folder / "package.json").stat().st_mtime
    return any((packages / name).exists() for name in (".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin"))


class Preview:
    def __init__(self, project: DesignProject) -> None:
        self.status = "stopped"  # or installing, starting, running, failed
        self.fault = ""
        self.port = 0
        self.on_failure: Callable[[], None] = lambda: None
        self._project = project
        self._scope = anyio.CancelScope()
        self._task: asyncio.Task[None] | None = None
        self._printed = ""

    def start(self, shown: list[str]) -> None:
        """`shown` are the commands that the person has seen, since an agent may have changed them since."""
        if self._task and not self._task.done():
            return
        commands = preview_commands(self._project)
        if list(map(shlex.join, commands)) != shown:
            raise Refusal("The project's commands have changed. Look at them, and start it again.")
        for program in ("node", *(command[0] for command in commands)):
            if not (which(program) or which(self._project.folder / program)):
                advice = "A React project needs Node.js 20.19 or newer, with npm. An HTML project needs neither."
                raise Refusal(f"{quoted(program)} was not found on PATH. {advice}")
        self.status, self.fault, self._scope = "starting", "", anyio.CancelScope()
        self._task = asyncio.ensure_future(self._run(commands))

    async def stop(self) -> None:
        self._scope.cancel()
        if self._task:
            await asyncio.shield(self._task)
        self.status, self.fault = "stopped", ""

    async def _run(self, commands: list[list[str]]) -> None:
        with self._scope:
            try:
                what = await self._until_it_fails(commands)
            except Exception as error:  # which nobody else would hear of
                what = f"The preview could not be started: {error}"
            self.status, self.fault = "failed", inert(f"{what}\n{tail(self._printed, 15)}").strip()
            self.on_failure()

    async def _until_it_fails(self, commands: list[list[str]]) -> str:
        for command in commands[:-1]:
            self.status = "installing"
            if fault := await self._program(command):
                return f"Its packages could not be installed. {fault}"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port, self.status = probe.getsockname()[1], "starting"
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._wait_until_it_listens, tasks.cancel_scope)
            fault = await self._program([part.replace("{port}", str(self.port)) for part in commands[-1]])
            tasks.cancel_scope.cancel()
            return f"The dev server has ended. {fault or 'Exit code 0.'}"
        return f"The dev server did not listen on 127.0.0.1:{self.port} within {_START_SECONDS} s."

    async def _wait_until_it_listens(self, starting: anyio.CancelScope) -> None:
        with anyio.move_on_after(_START_SECONDS):
            while self.status == "starting":
                await anyio.sleep(0.1)
                with suppress(OSError):
                    await (await anyio.connect_tcp("127.0.0.1", self.port)).aclose()
                    self.status = "running"
            return
        starting.cancel()

    async def _program(self, command: list[str]) -> str | None:
        def hear(kind: str, /, **fields: Any) -> None:
            self._printed = "" if kind == "prompt" else (self._printed + fields.get("text", ""))[-4000:]

        # With CI set, Vite stays when its stdin closes.
        env = {"CI": "true", "NO_COLOR": "1", "BROWSER": "none"}
        outcome = await run_program(command, self._project.folder, env, Secrets([], os.environ), hear)
        self._printed = outcome.output[-4000:]
        return outcome.fault
