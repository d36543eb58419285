"""The file and terminal methods that ACP lets an agent call, confined to the agent's folders.

This is no sandbox: a command may start anywhere inside them and go wherever the user may.
"""

import os
import signal
import uuid
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup

from specflow_ls.agents.acp.json_rpc import INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, RequestError
from specflow_ls.agents.acp.messages import CreateTerminal, ReadTextFile, WriteTextFile
from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import AgentProcess
from specflow_ls.agents.program import Program
from specflow_ls.agents.reach import Reach
from specflow_ls.agents.tool_rules import ToolRules
from specflow_ls.agents.turn import MAX_MESSAGE_BYTES, TurnFailed, report_nothing
from specflow_ls.text import quoted

_DEFAULT_OUTPUT_BYTES = 1024 * 1024


class DeniedMethod(RequestError):
    def __init__(self, kind: str) -> None:
        super().__init__(INVALID_PARAMS, f'The session has {quoted(kind)} in "deny".')
        self.kind = kind


class Services:
    def __init__(self, program: Program, tasks: TaskGroup) -> None:
        self.reach = Reach(program)
        self._program = program
        self._tasks = tasks
        self._terminals: dict[tuple[str, str], _Terminal] = {}  # by session and id

    async def serve(self, method: str, params: Any, rules: ToolRules) -> Any:
        try:
            match method:
                case "fs/read_text_file":
                    return {"content": self._read(ReadTextFile.model_validate(params), rules)}
                case "fs/write_text_file":
                    return self._write(WriteTextFile.model_validate(params), rules)
                case "terminal/create":
                    return await self._create(CreateTerminal.model_validate(params), rules)
                case "terminal/output" | "terminal/wait_for_exit" | "terminal/kill" | "terminal/release":
                    return await self._use(method, params)
        except FileNotFoundError as error:
            raise RequestError(RESOURCE_NOT_FOUND, "Resource not found", {"uri": error.filename}) from None
        except (OSError, ValueError, TurnFailed) as error:
            raise RequestError(INVALID_PARAMS, str(error)) from None
        # Agents call methods that were never offered.
        raise RequestError(METHOD_NOT_FOUND, "Method not found", {"method": method})

    async def end_terminals(self, session: str | None = None) -> None:
        for (owner, _), terminal in list(self._terminals.items()):
            if session in (None, owner):
                await terminal.kill()

    def _confined(self, name: str, kind: str, rules: ToolRules) -> Path:
        path = self.reach.path(name, to_write=kind == "edit", also=rules.open_folders)
        if rules.denial({kind}, [str(path)] if path else [], self.reach):
            raise DeniedMethod(kind)
        if path is None:
            raise RequestError(INVALID_PARAMS, f"{name} is outside the session's folders.")
        return path

    def _read(self, request: ReadTextFile, rules: ToolRules) -> str:
        path = self._confined(request.path, "read", rules)
        if path.stat().st_size > MAX_MESSAGE_BYTES or not path.is_file():
            raise RequestError(INVALID_PARAMS, f"{request.path} is not a file of up to 64 MB.")
        first = max((request.line or 1) - 1, 0)
        with path.open("rb") as file:
            return b"".join(islice(file, first, None if request.limit is None else first + request.limit)).decode()

    def _write(self, request: WriteTextFile, rules: ToolRules) -> dict[str, Any]:
        path, data = self._confined(request.path, "edit", rules), request.content.encode()
        if self.reach.is_fixed(path):
            raise RequestError(INVALID_PARAMS, f"{request.path} was given to be read only. Work on a copy of it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return {}

    async def _create(self, request: CreateTerminal, rules: ToolRules) -> dict[str, str]:
        cwd = self._confined(request.cwd or ".", "execute", rules)  # a skill's scripts may be run from its folder
        env = {**self._program.env, **{variable.name: variable.value for variable in request.env or ()}}
        argv = [request.command, *(request.args or ())]
        if not request.args and not (cwd / request.command).is_file():
            # Some agents send a whole shell line as the command.
            argv = ["cmd", "/c", request.command] if os.name == "nt" else ["/bin/sh", "-c", request.command]
        program = replace(self._program, cwd=cwd, env=env)
        # Nothing is masked: this is the agent's own work, and none of it is stored or shown.
        process = await AgentProcess.start(program, argv, Secrets(), report_nothing, merge_stderr=True)
        limit = _DEFAULT_OUTPUT_BYTES if request.output_byte_limit is None else request.output_byte_limit
        terminal_id = uuid.uuid4().hex
        self._terminals[request.session_id, terminal_id] = terminal = _Terminal(process, min(limit, MAX_MESSAGE_BYTES))
        self._tasks.start_soon(terminal.watch)
        return {"terminalId": terminal_id}

    async def _use(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        key = str(params.get("sessionId")), str(params.get("terminalId"))
        if (terminal := self._terminals.get(key)) is None:
            raise RequestError(RESOURCE_NOT_FOUND, "Resource not found", {"uri": key[1]})
        if method == "terminal/output":
            return terminal.output()
        if method == "terminal/wait_for_exit":
            await terminal.ended.wait()
            return terminal.exit_status()
        await terminal.kill()
        if method == "terminal/release":
            self._terminals.pop(key, None)
        return {}


class _Terminal:
    def __init__(self, process: AgentProcess, limit: int) -> None:
        self.ended = anyio.Event()
        self._process = process
        self._limit = limit
        self._output = bytearray()
        self._truncated = self._killed = False

    async def watch(self) -> None:
        await self._process.stdin.aclose()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._process.watch)
            async for text in self._process.masked(self._process.stdout):
                self._output += text.encode()
                if (excess := len(self._output) - self._limit) > 0:
                    del self._output[:excess]
                    self._truncated = True
        self.ended.set()

    async def kill(self) -> None:
        self._killed |= not self.ended.is_set()
        await self._process.end()

    def output(self) -> dict[str, Any]:
        status = {"exitStatus": self.exit_status()} if self.ended.is_set() else {}
        # "ignore" drops the half character that a cut may leave at the front.
        return {"output": self._output.decode(errors="ignore"), "truncated": self._truncated, **status}

    def exit_status(self) -> dict[str, Any]:
        code = self._process.exit_code or 0
        if self._killed:  # or else 130 may as well be the command's own code
            with suppress(ValueError):
                return {"exitCode": None, "signal": signal.Signals(code - 128 if code > 0 else -code).name}
        return {"exitCode": code, "signal": None}
