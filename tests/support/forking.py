"""Starts Specflow's programs as forks of a process that has imported them, which spares most of their time.

A fork is a process of its own, with the streams, folder, environment and exit code of the command. But it is a child of
the fork server, has no controlling terminal, and has all of Specflow imported. A test about those starts `SPECFLOW`.
"""

import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

from specflow_ls.runs import detaching
from specflow_ls.system.programs import own_module

_HERE = Path(__file__).parent
_allowed = []  # what ends the server. It is empty outside pytest, so that a benchmark measures real starts


@contextmanager
def allowing_forks():
    with ExitStack() as stack:
        _allowed.append(stack)
        stack.callback(_allowed.clear)
        # For the runners that a test starts from this process.
        stack.enter_context(patch.object(detaching, "own_module", lambda name: forked(*own_module(name))))
        yield


def forked(*command):
    """The command line that runs one of Specflow's scripts, or `python -P -m` one of its modules, in a fork."""
    return [*_client(), *command] if _allowed else list(command)


def program_id(pid):
    """The process that does the work of the one that `forked` has started. Ask once the program has answered."""
    return int(note.read_text()) if _allowed and (note := Path(f"{_client()[-1]}.{pid}")).exists() else pid


@cache
def _client():
    (stack,) = _allowed
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="forks-"))
    client = [sys.executable, "-IS", str(_HERE / "fork_client.py"), address := f"{folder}/socket"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", _HERE / "fork_server.py", str(listener.fileno()), *client],
            cwd=folder,
            env={"LANG": "C.UTF-8", "HOME": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    stack.enter_context(server)
    return client
