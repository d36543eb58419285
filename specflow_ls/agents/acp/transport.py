"""JSON lines to and from an ACP agent's process."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from specflow_ls.agents.json_fields import field
from specflow_ls.agents.processes.process import PIPE_ERRORS, AgentProcess
from specflow_ls.agents.turn import MAX_MESSAGE_BYTES


class Transport:
    """It limits a message's size, logs lines that are not JSON, and keeps notifications in order."""

    def __init__(self, process: AgentProcess, on_notification: Callable[[str, dict[str, Any]], None]) -> None:
        self.overflowed = False
        self.ended = False
        self.received = 0
        self.last_turn_end = 0  # `received`, as of the last answer to a prompt
        self._process = process
        self._on_notification = on_notification
        self._lines = BufferedByteReceiveStream(process.stdout)
        self._sending = anyio.Lock(fast_acquire=True)

    async def send(self, message: dict[str, Any]) -> None:
        try:
            async with self._sending:
                await self._process.stdin.send(json.dumps(message).encode() + b"\n")
        except PIPE_ERRORS as error:
            raise ConnectionError from error

    async def receive(self) -> dict[str, Any] | None:
        while (message := await self._read_message()) is not None:
            if _is_acp_notification(message):
                self._on_notification(message["method"], message["params"])
                del message  # which may be large, and the next may be long in coming
            elif not isinstance(message.get("error"), dict | None):
                return message | {"error": {"message": str(message["error"])}}
            else:
                if field(message, "result", "stopReason"):
                    self.last_turn_end = self.received
                return message
        self.ended = True
        return None

    async def close(self) -> None:
        self.ended = True

    async def _read_message(self) -> dict[str, Any] | None:
        while (line := await self._read_line()) is not None:
            self.received += 1
            text = line.decode("utf-8-sig", "replace")
            del line  # or a long one is held three times
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(text), dict) and _is_json_rpc(message):
                    return message
            self._process.log("stdout", self._process.secrets.mask(text) + "\n" if text.strip() else "")
        return None

    async def _read_line(self) -> bytes | None:
        with suppress(anyio.DelimiterNotFound):
            try:
                line = await self._lines.receive_until(b"\n", MAX_MESSAGE_BYTES + 1)
            except (anyio.IncompleteRead, *PIPE_ERRORS):  # the last line may lack its end
                return await self._lines.receive(MAX_MESSAGE_BYTES) if self._lines.buffer else None
            if len(line) <= MAX_MESSAGE_BYTES:
                return line
        self.overflowed, self._lines = True, BufferedByteReceiveStream(self._process.stdout)  # frees what was read
        return None


def _is_acp_notification(message: dict[str, Any]) -> bool:
    """Those that begin with `$/` are the connection's own."""
    method = message.get("method")
    is_notification = method == "session/update" or ("id" not in message and not str(method).startswith("$/"))
    return is_notification and isinstance(message.get("params"), dict)


def _is_json_rpc(message: dict[str, Any]) -> bool:
    """An agent's log lines may be JSON too."""
    return isinstance(message.get("method"), str) or ("id" in message and ("result" in message or "error" in message))
