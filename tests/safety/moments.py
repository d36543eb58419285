"""The real runner or command in a forked process, where something happens just before one of its calls to the system.

An audit hook counts those calls, so a seed reaches moments that no timer would, such as between two renames.
"""

import os
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from multiprocessing import Pipe

import anyio
from filelock import FileLock

import specflow_ls.agents.acp.session  # noqa: F401 (imported once, and not by each fork)
from specflow_ls.cli import continuing, trying, undo  # noqa: F401 (the same)
from specflow_ls.cli.main import main
from specflow_ls.runs.runner.__main__ import take_up
from specflow_ls.service import inheriting

CALLS = {
    "os.rename",
    "os.link",
    "os.symlink",
    "os.remove",
    "os.rmdir",
    "os.mkdir",
    "shutil.copyfile",
    "subprocess.Popen",
}
# Each phase begins with a call whose arguments hold this, and has about so many calls.
PHASES = {
    "any": ("", 220),
    "merge": ("/draft.json", 14),
    "planning": ("core.fileMode", 90),
    "clean-up": (".old'", 40),
    "items": ("", 900),
    "resolving": ("/resolving", 200),
    "command": ("", 70),
    "staging": ("/.specflow-", 30),
}
RUNNER_PHASES = ("any", "any", "merge", "merge", "merge", "planning", "clean-up")
COMMAND_PHASES = ("command", "staging", "merge", "merge")


def pick_moment(rng, phases=RUNNER_PHASES):
    phase = rng.choice(phases)
    return phase, rng.randrange(PHASES[phase][1])


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fork_runner(folder, journal, happenings):
    """Gives its process id once it holds the run. `happenings` are pairs of a moment and a function."""
    ready, tell = os.pipe()
    if pid := os.fork():
        os.close(tell)
        os.read(ready, 1000)
        os.close(ready)
        return pid

    def on_ready(line):
        sys.addaudithook(_counter(happenings))
        os.write(tell, line.encode())

    try:
        os.dup2(os.open(folder.runner_stderr, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        (lock := FileLock(folder.lock)).acquire(timeout=10)
        anyio.run(take_up, folder, journal, lock, on_ready)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def run_command(words, happenings, launch):
    """Gives its exit code, which is negative after a kill, and its output. This process does its `launch`."""
    here, there = Pipe()

    def ask_to_launch(*arguments):
        there.send(arguments)
        there.recv()

    with tempfile.TemporaryFile() as output:
        if not (pid := os.fork()):
            try:
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                for stream in (1, 2):
                    os.dup2(output.fileno(), stream)
                inheriting.launch = ask_to_launch
                sys.addaudithook(_counter(happenings))
                main(words)
            except SystemExit as end:
                sys.stdout.flush()
                os._exit(end.code)
            finally:
                traceback.print_exc()
                os._exit(99)
        there.close()
        with here, suppress(EOFError):
            while True:
                here.send(launch(*here.recv()))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        output.seek(0)
        return code, output.read().decode()


def _counter(happenings):
    waiting, inside = [[PHASES[phase][0], calls, action] for (phase, calls), action in happenings], threading.Lock()

    def hook(event, arguments):
        if event in CALLS and inside.acquire(blocking=False):
            try:
                for one in waiting:
                    if one[0] in repr(arguments[:2]):
                        one[0], one[1] = "", one[1] - 1
                        if one[1] == -1:
                            one[2]()
            finally:
                inside.release()

    return hook
