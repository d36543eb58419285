"""A program under a watchdog on Windows, where each has a new one: only its exit ends the job object."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import anyio
from anyio.abc import Process

from specflow_ls.agents.processes import ENV_VARIABLE
from specflow_ls.system.programs import HIDDEN_CONSOLE, own_module, startable

Watched = Process


async def open_watched(argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, merge_stderr: bool) -> Watched:
    with suppress(FileNotFoundError):  # which the watchdog reports
        startable(argv, cwd, {**os.environ, **env})
    return await anyio.open_process(
        [*own_module("specflow_ls.agents.keeper"), str(os.getpid()), *argv],
        stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
        cwd=cwd,
        env={**os.environ, "PWD": str(cwd), ENV_VARIABLE: json.dumps(dict(env))},
        creationflags=HIDDEN_CONSOLE,
    )


def keeping_watchdogs(*, starts_one: bool) -> AbstractContextManager[None]:
    return nullcontext()
