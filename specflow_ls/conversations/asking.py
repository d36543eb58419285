"""Lets a hosted MCP server ask the person at its host's terminal. The agent, at the relay, has no part in that."""

import hmac
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from specflow_ls.agents.processes.process import PIPE_ERRORS

ADDRESS_NAME = "SPECFLOW_ASK_AT"
Ask = Callable[[str], Awaitable[bool | None]]  # gives None if nobody has answered

_ANSWERS = {True: b"y", False: b"n", None: b"-"}
_LONGEST_QUESTION, _SENDING_SECONDS = 1_000_000, 10
_FAULTS = (anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.EndOfStream, TimeoutError, *PIPE_ERRORS)


@asynccontextmanager
async def taking_questions(ask: Ask) -> AsyncIterator[str]:
    """Gives the address for `ask_host`."""
    token = secrets.token_hex(32)

    async def serve(stream: SocketStream) -> None:
        with suppress(*_FAULTS):
            async with stream:
                received = BufferedByteReceiveStream(stream)
                with anyio.fail_after(_SENDING_SECONDS):
                    if not hmac.compare_digest(await received.receive_exactly(len(token)), token.encode()):
                        return
                    question = await received.receive_until(b"\0", _LONGEST_QUESTION)
                await stream.send(_ANSWERS[await ask(question.decode(errors="replace"))])

    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, serve)
        try:
            yield f"{listener.extra(SocketAttribute.local_port)} {token}"
        finally:
            tasks.cancel_scope.cancel()


async def ask_host(address: str, question: str) -> bool | None:
    port, token = address.split()
    with suppress(OSError, *_FAULTS):
        async with await anyio.connect_tcp("127.0.0.1", int(port)) as stream:
            await stream.send(f"{token}{question}\0".encode(errors="replace"))
            return {said: answer for answer, said in _ANSWERS.items()}.get(await stream.receive(1))
    return None
