"""The standard streams, whatever they are: closed, full, without a reader, non-blocking, or a job's log."""

import atexit
import io
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from specflow_ls.cli import exits

_RETRY_SECONDS = 0.005
# GitHub's runner obeys `::name` at the start of a line, and `##[name` anywhere. Its commands' names are these words,
# or have a hyphen. `\u003a` and `\u0023` are the same characters to a reader of JSON.
_COLON_COMMAND = re.compile(r"(?im)(^|\r)([^\S\r\n]*):(?=:(?:debug|notice|warning|error|(?:end)?group|echo|\w+-\w+)\b)")
_HASH_COMMAND = re.compile(r"#(?=\[[A-Za-z])(?<=##)")


def prepare_streams() -> None:
    """After this, all three streams exist, and what is not a terminal is UTF-8.

    A failed write to stderr is dropped. One to stdout ends the program, since its answer is lost.
    """
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:  # or the next file to be opened would take its number
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", encoding="utf-8", closefd=False))  # noqa: SIM115
    if sys.stdin is sys.__stdin__ and isinstance(sys.stdin, io.TextIOWrapper):
        if sys.platform != "win32":
            os.set_blocking(0, True)
        if not sys.stdin.isatty():
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    is_in_job = _is_in_job()
    if sys.__stdout__ and sys.stdout is sys.__stdout__:
        sys.stdout = _sturdy(sys.__stdout__, is_vital=True, is_guarded=is_in_job)
    if sys.__stderr__ and sys.stderr is sys.__stderr__:
        sys.stderr = _sturdy(sys.__stderr__, is_vital=False, is_guarded=is_in_job)


def _is_in_job() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true" and "SPECFLOW_RUN_ID" not in os.environ


def annotate(title: str, line: str) -> None:
    """A warning on the page of a GitHub job. It goes round the guard of stderr, and leaves stdout to the answer."""
    if _is_in_job():
        message = without_workflow_commands(line).replace("%", "%25")
        with suppress(OSError):
            os.write(2, f"::warning title={title}::{message}\n".encode(errors="replace"))


@contextmanager
def expendable_stdout() -> Iterator[None]:
    """For progress: a run is followed to its end even when nobody can read of it."""
    if not isinstance(output := getattr(sys.stdout, "buffer", None), _Output):
        yield
        return
    was_vital, output.is_vital = output.is_vital, False
    try:
        yield
    finally:
        output.is_vital = was_vital


def without_workflow_commands(text: str) -> str:
    return _HASH_COMMAND.sub(r"\\u0023", _COLON_COMMAND.sub(r"\1\2\\u003a", text))


def _sturdy(stream: TextIO, *, is_vital: bool, is_guarded: bool) -> TextIO:
    may_be_the_log = is_guarded and not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    output = (_JobLog if may_be_the_log else _Output)(getattr(stream.buffer, "raw", stream.buffer), is_vital)
    encoding, newline = (stream.encoding, None) if stream.isatty() else ("utf-8", "\n")
    return io.TextIOWrapper(output, encoding, "backslashreplace", newline, write_through=True)


class _Output(io.BufferedIOBase):
    """It keeps nothing back, so no failure is left for the interpreter's exit."""

    def __init__(self, file: Any, is_vital: bool) -> None:
        self.name = file.name
        self.is_vital = is_vital
        self._file = file
        self._fault: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._file.fileno())

    def isatty(self) -> bool:
        return bool(self._file.isatty())

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest and not self._fault:
            try:
                if (sent := self._file.write(rest)) is None:  # non-blocking, and full for now
                    time.sleep(_RETRY_SECONDS)
                rest = rest[sent:]
            except OSError as fault:
                self._fault = fault
                if self.fileno() == 1 and not isinstance(fault, BrokenPipeError):
                    print(f"specflow: The output cannot be written: {fault.strerror}.", file=sys.stderr)
        if rest and self.is_vital:
            raise SystemExit(exits.FAILED if isinstance(self._fault, BrokenPipeError) else exits.NOT_STARTED)
        return len(data)


class _JobLog(_Output):
    """Disarms progress and errors, in whole lines since a command may arrive in pieces.

    A command's answer stays exact, because a pipe to the log cannot be told from one to `git apply`.
    """

    def __init__(self, file: Any, is_vital: bool) -> None:
        super().__init__(file, is_vital)
        self._held = bytearray()
        atexit.register(self._finish)

    def write(self, data: Any) -> int:
        if self.is_vital:
            self._pass_on(len(self._held))
            return super().write(data)
        self._held += data
        if b"\n" in bytes(data):
            self._pass_on(self._held.rindex(b"\n") + 1)
        return len(data)

    def _pass_on(self, count: int) -> None:
        text = self._held[:count].decode(errors="surrogateescape")
        del self._held[:count]
        super().write(without_workflow_commands(text).encode(errors="surrogateescape"))

    def _finish(self) -> None:
        with suppress(SystemExit):
            self._pass_on(len(self._held))
