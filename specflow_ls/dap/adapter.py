"""Serves one client: each request in turn, and between them what the run does."""

import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from specflow_ls.dap import arguments as a
from specflow_ls.dap import looking
from specflow_ls.dap.connection import Body, Connection, Request
from specflow_ls.dap.session import Session
from specflow_ls.refusal import Refusal
from specflow_ls.runs.sleeping import RunSleeper
from specflow_ls.service.arguments import read_argument
from specflow_ls.service.launching import Attach, Launch, Lenient
from specflow_ls.text import inert, quoted

_PAUSE_SECONDS = 0.03  # between looks at a busy run
_ON_ERROR = {
    "filter": "error",
    "label": "Failed nodes",
    "description": "Pause at a node that has failed, before that ends the run.",
    "default": True,
}
_SUPPORTED = (
    "ConfigurationDoneRequest",
    "ConditionalBreakpoints",
    "EvaluateForHovers",
    "ClipboardContext",
    "CompletionsRequest",
    "ExceptionInfoRequest",
    "StepBack",
    "RestartFrame",
    "TerminateRequest",
)
_CAPABILITIES: Body = {f"supports{name}": True for name in _SUPPORTED} | {
    "supportTerminateDebuggee": True,
    "exceptionBreakpointFilters": [_ON_ERROR],
}
# A client shows what is wrong with these in place, and not as a message.
_QUIET = ("evaluate", "completions", "variables", "scopes", "stackTrace", "exceptionInfo")
_MOVES = ("continue", "next", "stepIn", "stepOut", "stepBack", "reverseContinue", "restartFrame")


class Adapter:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._session = s = Session(connection)
        self._handlers: dict[str, tuple[type[Lenient], Callable[[Any], Body | None]]] = {
            "initialize": (a.Initialize, self._initialize),
            "launch": (Launch, s.launch),
            "attach": (Attach, s.attach),
            "setBreakpoints": (a.SetBreakpoints, self._set_breakpoints),
            "setExceptionBreakpoints": (a.SetExceptionBreakpoints, self._set_filters),
            "configurationDone": (Lenient, lambda _: None),
            "threads": (Lenient, lambda _: looking.threads(s.target)),
            "stackTrace": (a.OfThread, lambda one: looking.stack_trace(s.running, s.sources, one, s.client)),
            "scopes": (a.OfFrame, lambda one: looking.scopes(s.running, one)),
            "variables": (a.Variables, lambda one: looking.variables(s.running, one)),
            "evaluate": (a.Evaluate, lambda one: looking.evaluate(s.running, one)),
            "completions": (a.Completions, lambda one: looking.completions(s.running, one, s.client)),
            "exceptionInfo": (a.OfThread, lambda one: looking.exception_info(s.running, one)),
            "continue": (a.OfThread, lambda one: s.go_on(None, one)),
            "next": (a.OfThread, lambda one: s.go_on("over", one)),
            "stepIn": (a.OfThread, lambda one: s.go_on("into", one)),
            "stepOut": (a.OfThread, lambda one: s.go_on("out", one)),
            "pause": (Lenient, lambda _: s.pause()),
            "stepBack": (a.OfThread, lambda one: s.step_back(one, to_breakpoint=False)),
            "reverseContinue": (a.OfThread, lambda one: s.step_back(one, to_breakpoint=True)),
            "restartFrame": (a.OfFrame, s.restart_frame),
            "terminate": (Lenient, lambda _: s.terminate()),
            "disconnect": (a.Disconnect, s.disconnect),
        }

    def serve(self) -> None:
        session, sleeper = self._session, RunSleeper(self._connection.listeners, pause=_PAUSE_SECONDS)
        try:
            while True:
                target = session.target if session.target and not session.target.has_ended else None
                sleeper.follow(*[target.run] if target else [])
                if (request := self._connection.receive()) is None:
                    sleeper.sleep(_PAUSE_SECONDS if target and target.is_behind else None)
                    request = self._connection.receive()
                self._or_end(session.catch_up)
                if request:
                    self._answer(request)
                    if request.command == "disconnect":
                        return
                    self._or_end(session.catch_up)
        except EOFError:
            return
        finally:
            sleeper.close()
            with suppress(Refusal):
                session.leave()

    def _answer(self, request: Request) -> None:
        try:
            if request.command not in self._handlers:
                raise Refusal(f"This adapter has no request {quoted(request.command)}.")
            model, handler = self._handlers[request.command]
            body = handler(read_argument(model, request.arguments, request.command))
        except Exception as error:
            self._connection.refuse(request, _why(error), is_shown=request.command not in _QUIET)
            if request.command in _MOVES and (target := self._session.target) and not target.has_ended:
                target.tell_of_stop()  # a client takes the run for running as soon as it has asked
            return
        self._connection.respond(request, body)
        if request.command in ("launch", "attach"):
            self._connection.event("initialized")  # only now, since a breakpoint needs the workflow
        elif request.command == "configurationDone":
            self._or_end(self._session.begin)
        return

    def _or_end(self, action: Callable[[], None]) -> None:
        """For what no response can tell of."""
        try:
            action()
        except Exception as error:
            self._session.console.say(_why(error), "important")
            with suppress(Refusal):
                self._session.leave()
            self._session.target = None
            self._connection.event("terminated")

    def _initialize(self, client: a.Initialize) -> Body:
        self._session.client, self._session.breakpoints.first_line = client, int(client.lines_start_at1)
        return _CAPABILITIES

    def _set_breakpoints(self, given: a.SetBreakpoints) -> Body:
        wanted = [(one.line, (one.condition or "").strip()) for one in given.breakpoints or ()]
        placed = self._session.breakpoints.set(Path(given.source.path), wanted, given.unsaved_text)
        self._session.update_breakpoints()
        return {"breakpoints": placed}

    def _set_filters(self, given: a.SetExceptionBreakpoints) -> None:
        self._session.breakpoints.on_error = _ON_ERROR["filter"] in given.filters
        self._session.update_breakpoints()


def _why(error: Exception) -> str:
    if isinstance(error, Refusal | OSError):
        return inert(str(error))
    traceback.print_exception(error)
    return f"The debug adapter met an unexpected {type(error).__name__}. The run is left as it is."


def serve() -> None:
    # Not through sys.stdin, whose lock the reading thread would still hold at exit.
    incoming, outgoing = open(0, "rb", closefd=False), open(1, "wb", closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that it leaves the run in order
    Adapter(Connection(incoming, outgoing)).serve()
