"""A program under a watchdog, as its owner sees it. Windows has `windows_watched` in its place."""

import asyncio
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

import anyio

from specflow_ls.agents.processes import watchdog
from specflow_ls.agents.processes.pipes import ReadEnd, WriteEnd
from specflow_ls.agents.processes.watchdog import END, FREE, SIZE_BYTES, START, STARTED

assert sys.platform != "win32"

_MOST_SPARES = 16
_PATIENCE_SECONDS = 5


class _Watchdog:
    def __init__(self) -> None:
        self.line, its_end = socket.socketpair()
        with its_end:
            self._process = subprocess.Popen(
                [sys.executable, "-S", "-P", watchdog.__file__],
                stdin=its_end.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        self.line.setblocking(False)

    @property
    def is_alive(self) -> bool:
        """Of a spare, which has nothing to say but that it has gone."""
        try:
            self.line.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def kill(self) -> int:
        """With its process group, which is all that can be found of the programs of one that was killed."""
        self.line.close()
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)  # before the wait, until which its id stays its own
        return self._process.wait()


_spares: list[_Watchdog] | None = None


@contextmanager
def keeping_watchdogs(*, starts_one: bool) -> Iterator[None]:
    """For a process that starts many programs. Elsewhere a watchdog ends with its program."""
    global _spares
    _spares = spares = []
    try:
        with suppress(OSError):  # the first program will tell
            spares += [_Watchdog()] if starts_one else []
        yield
    finally:
        _spares = None
        for spare in spares:
            spare.kill()


def _free_watchdog() -> _Watchdog:
    while _spares:
        if (spare := _spares.pop()).is_alive:
            return spare
        spare.kill()
    return _Watchdog()


class Watched:
    """It has a `returncode` once all that it started has ended. Only its watchdog's word makes that 0."""

    stdin: WriteEnd
    stdout: ReadEnd
    stderr: ReadEnd | None

    def __init__(self) -> None:
        self.returncode: int | None = None
        self._watchdog = _free_watchdog()
        self._loop = asyncio.get_running_loop()
        self._heard = b""
        self._refusal = 0
        self._answered, self._ended = asyncio.Event(), asyncio.Event()

    async def wait(self) -> None:
        await self._ended.wait()

    def terminate(self) -> None:
        if self.returncode is None:  # or else the watchdog may have another program by now
            with suppress(OSError):
                self._watchdog.line.send(END)

    async def start(self, request: bytes, streams: list[int]) -> None:
        line = self._watchdog.line
        try:
            socket.send_fds(line, [START], streams)
            await self._loop.sock_sendall(line, len(request).to_bytes(SIZE_BYTES) + request)
        except BaseException:  # it has started nothing
            self._watchdog.kill()
            raise
        self._loop.add_reader(line, self._listen)
        try:
            await self._answered.wait()
        except BaseException:
            await self.abandon()
            raise
        if self._refusal:
            await self.wait()
            raise OSError(self._refusal, os.strerror(self._refusal))

    async def abandon(self) -> None:
        self.terminate()
        with anyio.move_on_after(_PATIENCE_SECONDS, shield=True):
            await self.wait()

    def _listen(self) -> None:
        try:
            heard = self._watchdog.line.recv(4096)
        except BlockingIOError:
            return
        except OSError:
            heard = b""
        if not heard:
            self._finish(None, is_free=False)
        *lines, self._heard = (self._heard + heard).split(b"\n")
        for news, number in (line.decode().split() for line in lines):
            if news == STARTED:
                self._refusal = int(number)
                self._answered.set()
            else:
                self._finish(int(number), is_free=news == FREE)

    def _finish(self, code: int | None, *, is_free: bool) -> None:
        self._loop.remove_reader(self._watchdog.line)
        if is_free and _spares is not None and len(_spares) < _MOST_SPARES:
            _spares.append(self._watchdog)
        else:
            own_code = self._watchdog.kill()
            code = (own_code or 128 + signal.SIGTERM) if code is None else code
        self.returncode = code
        self._answered.set()
        self._ended.set()


async def open_watched(argv: Sequence[str], cwd: Path, env: Mapping[str, str], *, merge_stderr: bool) -> Watched:
    """Raises OSError or ValueError if no program could be started in that folder, or with such arguments."""
    words, folder = [*map(os.fsencode, argv)], os.fsencode(os.path.abspath(cwd))
    if any(b"\0" in word for word in (*words, folder)):
        raise ValueError("embedded null byte")
    inherited = {name: value for name, value in os.environb.items() if name}  # `execve` refuses an empty one
    own = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
    request = marshal.dumps((words, inherited | {b"PWD": os.fsencode(cwd)} | own, folder))
    with ExitStack() as its_ends, ExitStack() as on_failure:

        def pipe(mode: str) -> tuple[FileIO, int]:
            ours, its = os.pipe()[:: 1 if mode == "r" else -1]
            its_ends.callback(os.close, its)
            return on_failure.enter_context(FileIO(ours, mode)), its

        stdin, stdout = pipe("w"), pipe("r")
        stderr = stdout if merge_stderr else pipe("r")
        await (program := Watched()).start(request, [stdin[1], stdout[1], stderr[1]])
        on_failure.pop_all()
    try:
        with anyio.CancelScope(shield=True):
            program.stdin, program.stdout = await WriteEnd.open(stdin[0]), await ReadEnd.open(stdout[0])
            program.stderr = None if merge_stderr else await ReadEnd.open(stderr[0])
    except BaseException:
        await program.abandon()
        raise
    return program
