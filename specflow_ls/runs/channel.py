"""The fronts' end of the control channel: JSON lines over loopback, after the token from `runner.json`.

Loopback rather than a Unix socket, whose path is too short for a deep workspace and which asyncio lacks on Windows.
A runner of an earlier release may still be at work, so requests change only by addition.
"""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, NotRequired, TypedDict

from specflow_ls.engine.addresses import SessionId
from specflow_ls.refusal import Refusal
from specflow_ls.runs.launch import launch
from specflow_ls.runs.store import liveness
from specflow_ls.runs.store.folder import RunFolder

Message = dict[str, Any]  # from the runner: whether it accepts a request, and then a chat's log entries

TIED_TO = "SPECFLOW_TIED_TO"  # in a new runner's environment, it stands for a first request to tie it to that pid
_PATIENCE_SECONDS = 60


class Halt(TypedDict):
    op: Literal["pause", "interrupt", "stop"]


class Play(TypedDict):
    op: Literal["play"]
    seen: NotRequired[list[str]]  # the questions that the sender knows of


class Answer(TypedDict):
    op: Literal["answer"]
    id: str
    choice: str
    values: NotRequired[dict[str, object]]


class Edit(TypedDict):
    op: Literal["edit"]
    proposal: dict[str, Any]  # the dump of an `events.Proposal`


class SetBreakpoints(TypedDict):
    op: Literal["set-breakpoints"]
    event: dict[str, Any]  # the dump of an `events.BreakpointsSet`
    seen: NotRequired[list[str]]  # with this it is a Play too, which spares a second runner


class Dismiss(TypedDict):
    op: Literal["dismiss"]
    reason: str


class Tie(TypedDict):
    op: Literal["tie"]
    pid: int


class Follow(TypedDict):
    """The runner then sends an empty message whenever the run's files have news."""

    op: Literal["follow"]


class UseSession(TypedDict):
    op: Literal["chat", "lend"]
    session: SessionId


class ChatInput(TypedDict, total=False):
    """Follows the request `chat`: a `prompt`, `cancel`, or a `choice` with its `values`."""

    prompt: str
    cancel: bool
    choice: str | None
    values: Mapping[str, Any]


ControlRequest = Halt | Play | Answer | Edit | SetBreakpoints | Dismiss
Request = ControlRequest | Tie | Follow | UseSession


class Channel:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), _PATIENCE_SECONDS)
        self._lines = self._socket.makefile("rb")

    def send(self, message: ChatInput | Request, **more: str) -> None:
        with suppress(ConnectionError):  # the next `receive` tells
            self._socket.sendall(json.dumps({**more, **message}).encode() + b"\n")

    def receive(self, timeout: float | None = None) -> Message | None:
        """None when the runner has gone."""
        self._socket.settimeout(timeout)
        try:
            line = self._lines.readline()
        except ConnectionError:
            return None
        return dict(json.loads(line)) if line.endswith(b"\n") else None

    def close(self) -> None:
        self._lines.close()
        self._socket.close()


def ask_runner(folder: RunFolder, request: Request) -> Channel:
    """Has the run's runner accept a request, starting one if there is none. Requests are safe to repeat."""
    channel = _ask(folder, request, may_launch=True)
    assert channel
    return channel


def tell_live_runner(folder: RunFolder, request: Request) -> None:
    """For a request that means nothing to a run without a runner."""
    if channel := _ask(folder, request, may_launch=False):
        channel.close()


def _ask(folder: RunFolder, request: Request, *, may_launch: bool) -> Channel | None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        endpoint = liveness.announced(folder)
        if endpoint is None or not liveness.is_alive(folder, endpoint):
            if not may_launch:
                return None
            liveness.herald(folder)
            launch(folder)
            continue
        with suppress(OSError, ValueError):  # it may be on its way out
            channel = Channel(endpoint.port)
            channel.send(request, token=endpoint.token)
            reply = channel.receive(_PATIENCE_SECONDS)
            if reply and "refusal" not in reply:
                return channel
            channel.close()
            if reply:
                raise Refusal(reply["refusal"], reply.get("code"))
        time.sleep(0.02)
    raise Refusal(f"The runner of run {folder.id} does not answer. See {folder.runner_stderr}.", "unavailable")
