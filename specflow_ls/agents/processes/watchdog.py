"""The watchdog: a small parent of each program, which leaves none of its descendants behind.

It ends them when the program exits, when it is told to or gets a signal, and when its owner dies, however that dies.
It has one program at a time, so all its descendants are that program's. Once it knows that none is left it can take
another, which spares each command the start of a Python. Windows has `windows_watchdog` in its place.

Usage: python -m specflow_ls.agents.processes.watchdog, with a socket to its owner (`watched`) as stdin.
"""

import ctypes
import errno
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

# From the owner. START comes with the program's three streams, and is followed by a size and a request of that size.
START, END = b"s", b"e"
SIZE_BYTES = 8
# To the owner, each at the beginning of a line. The last two have the exit code, and FREE offers to take another.
STARTED, REFUSED, ENDED, FREE = "started", "refused", "ended", "free"
# For `agents.keeper`: the program's own variables, of which a PYTHONPATH could break the watchdog.
ENV_VARIABLE = "SPECFLOW_AGENT_ENV"

NOT_STARTED = 127
_GRACE_SECONDS = 1.0
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Watchdog:
    def __init__(self) -> None:
        self.is_signalled = False
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # which programs inherit
                signal.signal(number, self.take_signal)
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # orphans become our children, even those that left the group

    def take_signal(self, *_: object) -> None:
        self.is_signalled = True

    def run(self, program: "subprocess.Popen[bytes]", *told_by: socket.socket) -> int:
        """Gives the program's exit code once all that it started has ended."""
        is_told = False
        while (code := _reap().get(program.pid)) is None and not (is_told or self.is_signalled):
            is_told = self._wait(*told_by)
        if sys.platform != "linux" or _has_children():
            _end_descendants()
        program.returncode = 0  # or `subprocess` would wait for whichever process has its id next
        return 128 + signal.SIGTERM if code is None else 128 - code if code < 0 else code

    def serve(self, owner: socket.socket) -> None:
        while not self.is_signalled:
            if not self._wait(owner):
                continue
            order, streams, _, _ = socket.recv_fds(owner, 1, 3)
            if not order or (order == START and not self._serve_one(owner, streams)):  # an END may come too late
                return

    def _serve_one(self, owner: socket.socket, streams: list[int]) -> bool:
        """Whether it can take another."""
        argv, env, cwd = marshal.loads(_read(owner, int.from_bytes(_read(owner, SIZE_BYTES))))
        try:
            program = start(argv, env, cwd, streams)
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno and (error.errno == errno.E2BIG or error.filename == cwd):
                _tell(owner, REFUSED, error.errno)
            else:  # the program is at fault, and fails as it would in a shell
                _tell(owner, STARTED, 0)
            complain(argv, error, streams[2])
            os.close(streams[0])
            code = NOT_STARTED
        else:
            os.close(streams[0])  # so that a write to a program that has closed its stdin fails, and does not block
            _tell(owner, STARTED, 0)
            code = self.run(program, owner)
        is_free = sys.platform == "linux" and not (self.is_signalled or _has_children())
        _tell(owner, FREE if is_free else ENDED, code)
        for stream in streams[1:]:
            os.close(stream)
        return is_free

    def _wait(self, *sockets: socket.socket) -> bool:
        """False if only a signal has come."""
        ready = select.select([self._woken, *sockets], [], [])[0]
        if self._woken in ready:
            os.read(self._woken, 4096)
        return ready != [self._woken]


def start(
    argv: Sequence[str], env: Mapping[str, str], cwd: str | None, streams: Sequence[int]
) -> "subprocess.Popen[bytes]":
    stdin, stdout, stderr = streams
    return subprocess.Popen(
        argv, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr, preexec_fn=_die_with_watchdog
    )


def complain(argv: Sequence[str], error: Exception, stderr: int) -> None:
    with suppress(OSError):
        words = f"Could not start {argv[0][:4000]}: {getattr(error, 'strerror', error)}\n"
        os.write(stderr, words.encode(errors="backslashreplace"))


def _read(owner: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += owner.recv(size - len(data)) or sys.exit()  # the owner has died, and nothing runs yet
    return data


def _tell(owner: socket.socket, news: str, number: int) -> None:
    with suppress(OSError):  # it has died, which the next wait finds
        owner.sendall(f"{news} {number}\n".encode())


if sys.platform == "linux":
    _libc_prctl = ctypes.CDLL(None).prctl
    _libc_prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        _libc_prctl(option, value, 0, 0, 0)


def _die_with_watchdog() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _reap() -> dict[int, int]:
    """The exit codes of the children that have exited since the last call, orphans too."""
    codes = {}
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            codes[child[0]] = os.waitstatus_to_exitcode(child[1])
    return codes


def _has_children() -> bool:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _end_descendants() -> None:
    import psutil

    end = psutil.Process.terminate
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                end(process)
        survivors = psutil.wait_procs(descendants, timeout=_GRACE_SECONDS)[1]
        if end is psutil.Process.kill and len(survivors) == len(descendants):
            break  # another user's, such as one started by sudo
        end = psutil.Process.kill
    if sys.platform != "linux" and sys.platform != "win32":
        os.killpg(0, signal.SIGTERM)  # with no subreaper, orphans are known only by their group


if __name__ == "__main__":
    with suppress(ConnectionError):  # the owner died with news unread
        Watchdog().serve(socket.socket(fileno=0))
