"""Starts a runner's process, outside the process tree of whoever asks for it.

It imports little, so that `specflow run` can start its runner first, and the two load their modules side by side.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from specflow_ls.system.programs import HIDDEN_CONSOLE, own_module

# This go-between exits at once. The runner is then in no editor's process tree, group or terminal.
if sys.platform == "win32":
    _DETACHED = f"stdin=0, stdout=1, stderr=2, creationflags={HIDDEN_CONSOLE}"
    _GO_BETWEEN = f"import subprocess, sys; subprocess.Popen(sys.argv[1:], {_DETACHED})"
else:  # importing `subprocess` would take twice as long as all the rest
    _GO_BETWEEN = "import posix, sys\nif not posix.fork(): posix.setsid(); posix.execv(sys.argv[1], sys.argv[1:])"

_early: list["subprocess.Popen[bytes]"] = []


def start_runner(arguments: list[str], cwd: Path, stderr: IO[bytes] | int) -> "subprocess.Popen[bytes]":
    """Gives the go-between, whose pipes lead to the runner."""
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _GO_BETWEEN, *own_module("specflow_ls.runs.runner"), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        cwd=cwd,
        start_new_session=True,
        creationflags=HIDDEN_CONSOLE,
    )


@contextmanager
def early_runner() -> Iterator[None]:
    """For the next launch. Until then it knows of no workspace, and if there is none it just leaves."""
    with suppress(OSError):  # the launch will tell
        _early.append(start_runner([], Path(os.path.abspath(os.sep)), subprocess.DEVNULL))
    _herald_new_run()
    try:
        yield
    finally:
        if unused := take_early_runner():
            with unused:
                pass


def _herald_new_run() -> None:
    """An early runner's first events follow the run's folder at once, so observers are put on the alert before."""
    from specflow_ls.refusal import Refusal
    from specflow_ls.workspace.layout import find_workspace
    from specflow_ls.workspace.writing import check_writable

    with suppress(OSError, Refusal):
        workspace = find_workspace(Path.cwd(), Path.cwd())
        os.utime(check_writable(workspace.root, workspace.runs))


def take_early_runner() -> "subprocess.Popen[bytes] | None":
    return _early.pop() if _early else None
