"""The host's end of `relay`: a server process for each connection that has the token."""

import hmac
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from specflow_ls.agents.processes.process import PIPE_ERRORS
from specflow_ls.conversations import relay
from specflow_ls.system.programs import HIDDEN_CONSOLE
from specflow_ls.workflow.mcp_servers import McpServer

_GREETING_SECONDS = 10


@asynccontextmanager
async def hosted_server(name: str, argv: Sequence[str], env: Mapping[str, str]) -> AsyncIterator[McpServer]:
    """The server has `env` besides the host's own, and the agent does not."""
    token = secrets.token_hex(32)

    async def serve(stream: SocketStream) -> None:
        with suppress(anyio.IncompleteRead, TimeoutError, *PIPE_ERRORS):
            async with stream:
                received = BufferedByteReceiveStream(stream)
                with anyio.fail_after(_GREETING_SECONDS):
                    greeting = await received.receive_exactly(len(token))
                if hmac.compare_digest(greeting, token.encode()):
                    await _run(argv, env, received, stream)

    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener, anyio.create_task_group() as tasks:
        tasks.start_soon(listener.serve, serve)
        args = ["-IS", relay.__file__, str(listener.extra(SocketAttribute.local_port))]
        try:
            yield McpServer.model_validate(
                {"name": name, "command": sys.executable, "args": args, "env": {relay.TOKEN_NAME: token}}
            )
        finally:
            tasks.cancel_scope.cancel()


async def _run(argv: Sequence[str], env: Mapping[str, str], received: ByteReceiveStream, back: ByteSendStream) -> None:
    # In a session of its own, so that Ctrl-C at the terminal cancels a turn and leaves the tools alone.
    process = await anyio.open_process(
        argv, env={**os.environ, **env}, stderr=subprocess.DEVNULL, start_new_session=True, creationflags=HIDDEN_CONSOLE
    )
    async with process, anyio.create_task_group() as tasks:
        assert process.stdin and process.stdout
        tasks.start_soon(_pump, received, process.stdin)
        await _pump(process.stdout, back)
        tasks.cancel_scope.cancel()


async def _pump(source: ByteReceiveStream, target: ByteSendStream) -> None:
    with suppress(*PIPE_ERRORS):
        async with target:
            async for data in source:
                await target.send(data)
