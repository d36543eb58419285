"""Runs a workflow's own command: that of a `command` node, or a worktree's `setup`."""

from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.processes.process import PIPE_ERRORS, AgentProcess, NotStarted
from specflow_ls.agents.processes.time_limit import TimeLimit
from specflow_ls.agents.program import Program
from specflow_ls.agents.turn import Report, TurnFailed
from specflow_ls.system.programs import own_module, shell
from specflow_ls.text import duration
from specflow_ls.workflow.nodes import shown_line

# Characters. A program says what it is at the beginning, and how it went at the end.
_HEAD, _TAIL = 100_000, 900_000


@dataclass(frozen=True)
class Outcome:
    fault: str | None
    output: str
    seconds: float
    exit_code: int | None  # None after a timeout
    stderr: str = ""  # its end, if it was kept apart


def _argv(line: str | list[str]) -> list[str]:
    if isinstance(line, str):
        return shell(line)
    if line[0] == "specflow":
        return [*own_module("specflow_ls"), *line[1:]]  # this one, which may not be on PATH
    return line


async def run_program(
    line: str | list[str],
    cwd: Path,
    env: Mapping[str, str],
    secrets: Secrets,
    report: Report,
    *,
    stdin: str = "",
    timeout: float | None = None,
    keeps_stderr_apart: bool = False,
) -> Outcome:
    """All that it starts ends with it."""
    report("prompt", text=shown_line(secrets.mask_all(line)))
    began, head, tail, size = anyio.current_time(), "", "", 0
    stderr = deque[str](maxlen=50)

    def take_stderr(_: str, /, **fields: Any) -> None:
        stderr.append(fields["text"])
        report("text", text=fields["text"])

    try:
        program = Program("", (), cwd, env)
        process = await AgentProcess.start(
            program, _argv(line), secrets, take_stderr, merge_stderr=not keeps_stderr_apart
        )
    except NotStarted as failure:
        advice = ' Pass such a text through "stdin".' if failure.is_about_arguments else ""
        raise TurnFailed(f"It could not be started: {failure.cause}{advice}", lasting=True) from None
    watching = anyio.CancelScope(shield=True)

    async def watch() -> None:
        with watching:
            await process.watch()

    async def feed() -> None:
        with suppress(*PIPE_ERRORS):  # it need not read its input
            if stdin:
                await process.stdin.send(stdin.encode())
            await process.stdin.aclose()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        tasks.start_soon(feed)
        try:
            with TimeLimit(timeout).start() as limit:
                async for piece in process.masked(process.stdout):
                    if piece and size < _HEAD + _TAIL:
                        report("text", text=piece)
                    room, size = _HEAD - len(head), size + len(piece)
                    head, tail = head + piece[:room], (tail + piece[room:])[-_TAIL:]
                await process.wait()
        finally:
            await process.end()
            watching.cancel()
            tasks.cancel_scope.cancel()
    gap = f"\n[{size - _HEAD - _TAIL:,} characters are left out.]\n" if size > _HEAD + _TAIL else ""
    if gap:
        report("text", text=gap + tail[-20_000:])
    fault = f"Exit code {process.exit_code}." if process.exit_code else None
    if limit.expired:
        fault = f'It did not finish within its "timeout" of {duration(timeout or 0)}.'
        tail += f"\n{fault}"
    return Outcome(
        fault,
        head + gap + tail,
        round(anyio.current_time() - began, 3),
        None if limit.expired else process.exit_code,
        "".join(stderr)[-20_000:],
    )
