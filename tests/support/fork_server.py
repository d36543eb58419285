"""Imports Specflow once, and forks for each program that `fork_client` asks for. It ends when its stdin closes.

Usage: python -P fork_server.py LISTENER_FD CLIENT…, where CLIENT is what goes in front of a command.
"""

import atexit
import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress

import specflow_ls

# The modules that start a runner, and the `specflow` in a command node.
STARTERS = ["specflow_ls.runs.detaching", "specflow_ls.runs.runner.programs"]


def preload(client):
    gc.disable()
    for module in pkgutil.walk_packages(specflow_ls.__path__, "specflow_ls."):
        if "windows" not in module.name and module.name != "specflow_ls.__main__":
            importlib.import_module(module.name)
    runpy.run_path(os.path.join(os.path.dirname(__file__), "preloading.py"))["preload"]()  # `tests` is not on the path
    for name in STARTERS:
        module = sys.modules[name]
        module.own_module = lambda name, plain=module.own_module: (*client, *plain(name))
    gc.collect()
    gc.freeze()
    gc.enable()


def read_at_start(environment):
    """The variables that take effect only as a process starts, and so not in a fork."""
    locale = environment.get(b"LC_ALL") or environment.get(b"LC_CTYPE") or environment.get(b"LANG")
    names = environment.keys() - {b"PYTHONDONTWRITEBYTECODE", b"PYTHONUNBUFFERED"}
    return locale, {name: environment[name] for name in names if name.startswith((b"PYTHON", b"LD_", b"TZ"))}


def can_fork(command, environment):
    """What a fork starts is out of a watchdog's reach, so a command node is forked only for a test that allows it."""
    is_a_node = command[1:4] == ["-P", "-m", "specflow_ls"]
    is_allowed = not is_a_node or b"SPECFLOW_TEST_FORK_NODES" in environment
    return is_allowed and read_at_start(environment) == read_at_start(os.environb)


def serve(listener):
    """Returns only in a fork, with what that is to run."""
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    clients = {}  # by the id of the program's process
    while 0 not in (ready := select.select([0, listener, woken, *clients.values()], [], [])[0]):
        for pid in [pid for pid, client in clients.items() if client in ready]:  # the client was killed
            clients.pop(pid).close()
            kill(pid)
        if woken in ready:
            woken.recv(4096)
            for pid, code in ended():
                if client := clients.pop(pid, None):
                    with client:
                        tell(client, code)
        if listener in ready:
            client = listener.accept()[0]
            message, files, _, _ = socket.recv_fds(client, 1 << 18, 4)
            request = marshal.loads(message) if message else None
            if not request or not can_fork(*request[:2]):
                with client:
                    tell(client, 0)  # it starts the program itself
            elif pid := os.fork():
                clients[pid] = client
                tell(client, pid)
            else:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for one in (listener, woken, wake, client, *clients.values()):
                    one.close()
                return *request, files
            for file in files:
                os.close(file)
    for pid in clients:
        kill(pid)
    os._exit(0)


def tell(client, number):
    with suppress(OSError):
        client.send(b"%d" % number)


def kill(pid):
    os.kill(pid, signal.SIGKILL)


def ended():
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            yield child[0], os.waitstatus_to_exitcode(child[1])


def become(environment, umask, note, files):
    """Makes this fork what a new process of the client's would be."""
    with open(note, "w") as file:  # for `program_id`
        file.write(str(os.getpid()))
    os.setsid()
    os.umask(umask)
    os.environb.clear()
    os.environb.update(environment)
    os.fchdir(files[3])
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(files[number], number)
        errors = getattr(sys, name).errors
        stream = open(number, "w" if number else "r", errors=errors, newline="\n", closefd=False)  # noqa: SIM115
        stream.reconfigure(line_buffering=number == 2 or stream.isatty())
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    for file in files:
        os.close(file)


def run(command):
    """Gives the exit code."""
    try:
        if command[1:3] == ["-P", "-m"]:
            sys.argv = command[3:]
            sys.modules.pop(f"{command[3]}.__main__", None)
            runpy.run_module(command[3], run_name="__main__", alter_sys=True)
        else:
            sys.argv = command
            runpy.run_path(command[0], run_name="__main__")
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


def leave(code):
    """Python's own exit, but for freeing every object, which would copy all the memory that is shared."""
    try:
        threading._shutdown()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, sys.stderr):
            if not stream.closed:
                stream.flush()
    except BaseException:
        code = 120
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(code)


if __name__ == "__main__":
    preload(client=sys.argv[2:])
    command, *setting = serve(socket.socket(fileno=int(sys.argv[1])))
    become(*setting)
    leave(run(command))
