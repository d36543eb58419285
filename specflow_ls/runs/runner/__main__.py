"""Usage: python -m specflow_ls.runs.runner ROOT RUN_ID, with the journal's beginning on stdin for a new run.
Without arguments it is an early runner, whose stdin begins with a line of JSON: those two, and its environment.

Prints one line for the launcher: ready, busy, or why the run cannot be taken up.
"""

import gc

if __name__ == "__main__":
    gc.disable()  # imports make many objects and no garbage

import asyncio
import json
import os
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import SocketAttribute
from filelock import FileLock, Timeout

from specflow_ls.agents.processes.process import keeping_watchdogs
from specflow_ls.debug_log import start_logging
from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.runs.index import keep_status
from specflow_ls.runs.launch import BUSY, READY
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.server import serve
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.journal import create_journal
from specflow_ls.workflow.model import Workflow
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.local_files import open_private


def _tell_launcher(line: str) -> None:
    try:
        os.write(1, line.encode() + b"\n")
    except OSError:
        pass  # the run goes on without it
    finally:
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)


def _report_fault(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """asyncio complains of a visitor who comes just as the listener closes. That one asks the next runner."""
    if "_sock_accept" not in context["message"]:
        loop.default_exception_handler(context)


async def take_up(folder: RunFolder, beginning: bytes, lock: FileLock, tell_launcher: Callable[[str], None]) -> None:
    try:
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        endpoint = liveness.Endpoint(os.getpid(), listener.extra(SocketAttribute.local_port), secrets.token_hex(32))
        liveness.announce(folder, endpoint)
        if beginning:
            create_journal(folder.journal, beginning)
        writer = RunWriter(folder, endpoint, lock, is_new=bool(beginning))
    except (Refusal, OSError) as error:
        liveness.withdraw(folder)
        tell_launcher(str(error) if isinstance(error, Refusal) else f"Run {folder.id} cannot be stored: {error}.")
        return
    tell_launcher(READY)
    asyncio.get_running_loop().set_exception_handler(_report_fault)
    async with anyio.create_task_group() as tasks:
        driver = Driver(writer, tasks, expect_visitor=not beginning)
        async with listener, anyio.create_task_group() as serving:
            serving.start_soon(serve, listener, endpoint.token, driver)
            await driver.drive()
            serving.cancel_scope.cancel()
        await driver.sessions.close()
        tasks.cancel_scope.cancel()
    driver.notifier.keep_command()
    if not writer.trouble:
        if writer.record.ending:
            keep_status(folder, writer.record)
        liveness.withdraw(folder)


def _get_ready() -> None:
    """What any run needs before its first node, while the command line is still checking."""
    import psutil  # noqa: F401

    anyio.run(anyio.sleep, 0)  # which loads its backend
    for model in (Workflow, ev.Header, ev.NodeFinished, ev.NodeStarted, ev.TurnStarted):
        model.model_rebuild()


def _wait_for_run() -> tuple[str, str]:
    """Becomes the process that a launch would have started now."""
    _get_ready()
    if not (line := sys.stdin.buffer.readline()).endswith(b"\n"):
        os._exit(0)
    root, run_id, environment = json.loads(line)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment.items() - os.environ.items())
    os.chdir(root)
    with open(RunFolder(Workspace(Path(root)), run_id).runner_stderr, "ab", opener=open_private) as stderr:
        os.dup2(stderr.fileno(), 2)
    return root, run_id


def main(root: str, run_id: str) -> None:
    start_logging()
    folder = RunFolder(Workspace(Path(root)), run_id)
    beginning = sys.stdin.buffer.read()
    lock = FileLock(folder.lock)
    try:
        lock.acquire(timeout=0.25, poll_interval=0.01)  # an observer's probe holds it for an instant
    except Timeout:
        _tell_launcher(BUSY)
        return
    with keeping_watchdogs(starts_one=bool(beginning)):
        anyio.run(take_up, folder, beginning, lock, _tell_launcher)
    os._exit(0)  # the lock goes with the process, without waiting for the interpreter's clean-up


if __name__ == "__main__":
    gc.freeze()
    gc.enable()
    main(*sys.argv[1:] or _wait_for_run())
