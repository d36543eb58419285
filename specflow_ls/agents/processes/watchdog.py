"""The watchdog: a small parent of each program, which leaves none of its descendants behind.

It ends them when the program exits, when it is told to or gets a signal, and when its owner dies, however that dies.
It has one program at a time, so all its descendants are that program's. If that leaves none behind, it takes another,
which spares each command the start of a Python. Windows has `windows_watchdog` in its place.

Usage: python -S -P watchdog.py, with a socket to its owner (`watched`) as stdin.
It forks for each program, which costs three times as much once `subprocess` and `threading` are imported.
"""

import ctypes
import errno
import marshal
import os
import select
import signal
import socket
import sys
import warnings  # noqa: F401 (or `execvpe` would import it in each fork)
from collections.abc import Mapping, Sequence
from contextlib import suppress

# From the owner. START comes with the program's three streams, and is followed by a size and a request of that size.
START, END = b"s", b"e"
SIZE_BYTES = 8
# To the owner, each on a line with a number. STARTED has an errno or 0. The others have the exit code.
STARTED, ENDED, FREE = "started", "ended", "free"

assert sys.platform != "win32"

_NOT_STARTED = 127
_GRACE_SECONDS = 1.0
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Watchdog:
    def __init__(self) -> None:
        self._is_signalled = self._has_cleared_up = False
        self._woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # Python ignores these two. A handler does as much, and no program inherits it.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT):
            if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self.take_signal)
        self._prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: 0
        self._prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)  # orphans become our children
        self._kill = ctypes.c_ulong(signal.SIGKILL)

    def take_signal(self, *_: object) -> None:
        self._is_signalled = True

    def serve(self, owner: socket.socket) -> None:
        while not self._is_signalled:
            if self._wait(owner):
                order, streams, _, _ = socket.recv_fds(owner, 1, 3)
                if not order or (order == START and not self._serve_one(owner, streams)):  # an END may come too late
                    return

    def start(
        self, argv: Sequence[bytes], env: Mapping[bytes, bytes], cwd: bytes, streams: list[int]
    ) -> tuple[int, int]:
        """Gives the process id, and an errno if no program could start in that folder or with such arguments.

        A fault of this program's own is told on its stderr and by its exit code, as in a shell.
        """
        refusals, refuse = os.pipe()
        if not (pid := os.fork()):
            has_entered = False
            try:
                self._prctl(_PR_SET_PDEATHSIG, self._kill, 0, 0, 0)
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                os.chdir(cwd)
                has_entered = True
                os.execvpe(argv[0], [*argv], env)
            except (OSError, ValueError) as error:
                if isinstance(error, OSError) and (error.errno == errno.E2BIG or not has_entered):
                    os.write(refuse, str(error.errno).encode())
                else:
                    os.close(refuse)  # since nobody reads stderr until then
                    os.write(
                        2, b"Could not start %b: %b\n" % (argv[0], str(getattr(error, "strerror", error)).encode())
                    )
            finally:
                os._exit(_NOT_STARTED)
        os.close(refuse)
        os.close(streams[0])  # so that a write to a program that has closed its stdin fails, and does not block
        refusal = os.read(refusals, 16)
        os.close(refusals)
        return pid, int(refusal or 0)

    def watch(self, program: int, *owners: socket.socket) -> int:
        """Gives the program's exit code once all that it started has ended."""
        is_told = False
        while (code := _reap().get(program)) is None and not (is_told or self._is_signalled):
            is_told = self._wait(*owners)
        if sys.platform != "linux" or _has_children():
            self._has_cleared_up = True
            _end_descendants()
        return 128 + signal.SIGTERM if code is None else 128 - code if code < 0 else code

    def _serve_one(self, owner: socket.socket, streams: list[int]) -> bool:
        """Whether it can take another."""
        for stream in streams:
            os.set_inheritable(stream, False)
        argv, env, cwd = marshal.loads(_read(owner, int.from_bytes(_read(owner, SIZE_BYTES))))
        try:
            program, refusal = self.start(argv, env, cwd, streams)
        except OSError as error:  # there is no room for another process
            owner.sendall(f"{STARTED} {error.errno}\n".encode())
            return False
        with suppress(OSError):  # the owner has died, which `watch` finds
            owner.sendall(f"{STARTED} {refusal}\n".encode())
        code = self.watch(program, owner)
        is_free = not (self._is_signalled or self._has_cleared_up)
        owner.sendall(f"{FREE if is_free else ENDED} {code}\n".encode())
        for stream in streams[1:]:
            os.close(stream)
        return is_free

    def _wait(self, *sockets: socket.socket) -> bool:
        """False if only a signal has come."""
        ready = select.select([self._woken, *(one.fileno() for one in sockets)], [], [])[0]
        if self._woken in ready:
            os.read(self._woken, 4096)
        return ready != [self._woken]


def _read(owner: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += owner.recv(size - len(data)) or sys.exit()  # the owner has died, and nothing runs yet
    return data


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
    if sys.flags.no_site:
        import site

        site.main()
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
    if sys.platform != "linux":
        os.killpg(0, signal.SIGTERM)  # with no subreaper, orphans are known only by their group


if __name__ == "__main__":
    with suppress(ConnectionError):  # the owner has died, and no program is left
        Watchdog().serve(socket.socket(fileno=0))
