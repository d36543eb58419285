"""A running agent program, under its watchdog."""

import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress

import anyio
from anyio.abc import ByteReceiveStream
from anyio.streams.text import TextReceiveStream

from specflow_ls.agents.masking import MaskedStream, Secrets
from specflow_ls.agents.program import Program
from specflow_ls.agents.turn import Report, TurnFailed
from specflow_ls.refusal import Refusal
from specflow_ls.system.cmd import UnsafeArgument
from specflow_ls.text import one_line, quoted

if sys.platform == "win32":
    from specflow_ls.agents.processes.windows_watched import Watched, keeping_watchdogs, open_watched
else:
    from specflow_ls.agents.processes.watched import Watched, keeping_watchdogs, open_watched

__all__ = ["PIPE_ERRORS", "AgentProcess", "NotStarted", "keeping_watchdogs"]

_LOGGED_STDERR = 4 * 1024 * 1024
_KEPT_STDERR = 400
PIPE_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class NotStarted(TurnFailed):
    def __init__(self, program: Program, cause: str, *, is_about_arguments: bool) -> None:
        has_advice = program.headless and is_about_arguments
        advice = " Remove the prompt's placeholder to send it on stdin." if has_advice else ""
        super().__init__(f"Agent {quoted(program.agent)} could not be started: {cause}{advice}", lasting=True)
        self.cause, self.is_about_arguments = cause, is_about_arguments


class AgentProcess:
    def __init__(self, program: Program, process: Watched, secrets: Secrets, report: Report) -> None:
        assert process.stdin and process.stdout
        self.program = program
        self.secrets = secrets
        self.stdin, self.stdout, self._stderr = process.stdin, process.stdout, process.stderr
        self._process = process
        self._report = report
        self._last_words = ""
        self._logged = 0
        self._gone = anyio.Event()

    @classmethod
    async def start(
        cls, program: Program, argv: Sequence[str], secrets: Secrets, report: Report, *, merge_stderr: bool = False
    ) -> "AgentProcess":
        try:
            process = await open_watched(argv, program.cwd, program.env, merge_stderr=merge_stderr)
        except Refusal as refusal:
            raise NotStarted(program, str(refusal), is_about_arguments=isinstance(refusal, UnsafeArgument)) from None
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise NotStarted(program, f"{cause}.", is_about_arguments=True) from None
        return cls(program, process, secrets, report)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    @property
    def last_words(self) -> str:
        """A sentence to append, if it has printed anything on stderr."""
        return f" Its last words: {one_line(self._last_words, _KEPT_STDERR)}" if self._last_words.strip() else ""

    async def watch(self, on_stderr: Callable[[], None] = lambda: None) -> None:
        """Run this for as long as the process lives: an agent blocks on a stderr that nobody reads."""
        try:
            if self._stderr:
                async for text in self.masked(self._stderr):
                    on_stderr()
                    self._last_words = (self._last_words + text)[-_KEPT_STDERR:]
                    self.log("stderr", text)
            await self._process.wait()
        finally:
            self._gone.set()

    async def masked(self, pipe: ByteReceiveStream, secrets: Secrets | None = None) -> AsyncIterator[str]:
        stream = MaskedStream(secrets or self.secrets)
        with suppress(*PIPE_ERRORS):
            async for text in TextReceiveStream(pipe, errors="replace"):
                yield stream.feed(text)
        yield stream.flush()

    def log(self, kind: str, text: str) -> None:
        """Report what the program prints besides its replies, up to a limit."""
        if text and self._logged < _LOGGED_STDERR:
            self._logged += len(text)
            if self._logged >= _LOGGED_STDERR:
                text += "\n[The agent's further diagnostics are not logged.]\n"
            self._report(kind, agent=self.program.agent, text=text)

    async def wait(self) -> None:
        await self._gone.wait()

    async def end(self, patience: float = 0) -> None:
        """Close its stdin, give it `patience` seconds to leave by itself, then end it and all it started."""
        with anyio.CancelScope(shield=True):
            with anyio.move_on_after(patience), suppress(*PIPE_ERRORS):
                await self.stdin.aclose()
                await self.wait()
            with suppress(ProcessLookupError):
                self._process.terminate()
            with anyio.move_on_after(5):
                await self.wait()

    def failure(self, what: str, *, lasting: bool = False) -> TurnFailed:
        return TurnFailed(self.secrets.mask(f"Agent {quoted(self.program.agent)} {what}"), lasting=lasting)

    def exit_failure(self) -> TurnFailed:
        said, code = self.last_words, self.exit_code
        if sys.platform != "win32" and code is not None and code - 128 in signal.valid_signals():
            return self.failure(f"exited with code {code} ({signal.strsignal(code - 128)}).{said}")
        return self.failure(f"exited with code {code}.{said}")
