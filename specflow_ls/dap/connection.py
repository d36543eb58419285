"""The protocol's messages on a pair of streams."""

import json
import queue
import threading
from http.client import HTTPException, parse_headers
from io import BufferedIOBase
from itertools import count
from typing import Any, NamedTuple

from specflow_ls.refusal import Refusal
from specflow_ls.system.sleeping import Listeners, tell_all

Body = dict[str, Any]

_LARGEST = 64 * 1024 * 1024


class Request(NamedTuple):
    seq: int
    command: str
    arguments: object


class Connection:
    def __init__(self, incoming: BufferedIOBase, outgoing: BufferedIOBase) -> None:
        self._outgoing = outgoing
        self.listeners = Listeners()  # who are told when there is something to receive
        self._numbers = count(1)
        self._received = queue.Queue[Request | Exception]()
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()

    def receive(self) -> Request | None:
        """None if none has come. Raises EOFError once the client has gone."""
        try:
            received = self._received.get_nowait()
        except queue.Empty:
            return None
        if isinstance(received, Exception):
            raise received
        return received

    def respond(self, request: Request, body: Body | None = None) -> None:
        said = {"body": body} if body else {}  # Helix takes even an empty one for an error, where it expects none
        self._send(type="response", request_seq=request.seq, command=request.command, success=True, **said)

    def refuse(self, request: Request, message: str, *, is_shown: bool) -> None:
        # As a variable, since a client reads braces in the format itself.
        error = {"id": 1, "format": "{_why}", "variables": {"_why": message}, "showUser": is_shown}
        about = {"request_seq": request.seq, "command": request.command}
        self._send(type="response", **about, success=False, message=message, body={"error": error})

    def event(self, event: str, /, **body: Any) -> None:
        self._send(type="event", event=event, body=body)

    def _send(self, **message: Any) -> None:
        content = json.dumps({"seq": next(self._numbers), **message}).encode()
        self._outgoing.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))
        self._outgoing.flush()

    def _read(self, incoming: BufferedIOBase) -> None:
        try:
            while headers := parse_headers(incoming):
                if not 0 <= (length := int(headers["Content-Length"])) <= _LARGEST:
                    raise ValueError(f"a message has {length:,} bytes")
                if (message := json.loads(incoming.read(length)))["type"] == "request":
                    self._put(Request(int(message["seq"]), str(message["command"]), message.get("arguments")))
            self._put(EOFError())
        except (HTTPException, ValueError, TypeError, KeyError, RecursionError, OSError) as error:
            self._put(Refusal(f"The input is not the Debug Adapter Protocol: {error}.", "invalid-input"))

    def _put(self, received: Request | Exception) -> None:
        self._received.put(received)
        tell_all(self.listeners)
