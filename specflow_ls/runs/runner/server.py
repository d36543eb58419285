"""The runner's end of the control channel."""

import hmac
import os
import traceback
from contextlib import nullcontext
from functools import partial
from typing import cast

import anyio
from anyio.abc import Listener, SocketStream, TaskGroup

from specflow_ls.refusal import Refusal
from specflow_ls.runs.channel import TIED_TO, Request
from specflow_ls.runs.runner.chats import host_chat, lend_session
from specflow_ls.runs.runner.controls import carry_out
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.runs.runner.followers import tell_follower
from specflow_ls.runs.runner.peer import Peer
from specflow_ls.runs.runner.ties import watch_tie

_GREETING_SECONDS = 10
_GREETING_BYTES = 32 * 1024 * 1024  # an edit has the whole workflow, escaped for JSON


async def serve(listener: Listener[SocketStream], token: str, driver: Driver) -> None:
    async with anyio.create_task_group() as ties:
        if (pid := os.environ.pop(TIED_TO, "")).isdecimal():  # which no agent or command is to inherit
            ties.start_soon(watch_tie, driver, int(pid))
        await listener.serve(partial(_serve_one, token, driver, ties))


async def _serve_one(token: str, driver: Driver, ties: TaskGroup, stream: SocketStream) -> None:
    async with stream:
        peer, request = Peer(stream), None
        with anyio.move_on_after(_GREETING_SECONDS):
            request = await peer.receive(_GREETING_BYTES)
        if not request or not hmac.compare_digest(ascii(request.get("token")), ascii(token)):
            return
        with nullcontext() if request.get("op") == "follow" else driver.visit():
            try:
                await _carry_out(driver, ties, peer, cast(Request, request))
            except Refusal as refusal:
                await peer.send({"refusal": str(refusal), "code": refusal.code})
            except Exception:  # no request may take the run down
                traceback.print_exc()
                await peer.send({"refusal": f"The request failed. See {driver.writer.folder.runner_stderr}."})


async def _carry_out(driver: Driver, ties: TaskGroup, peer: Peer, request: Request) -> None:
    match request["op"]:
        case "chat":
            await host_chat(driver, peer, request["session"])
        case "lend":
            await lend_session(driver, peer, request["session"])
        case "follow":
            await tell_follower(driver.writer, peer)
        case "tie":
            ties.start_soon(watch_tie, driver, request["pid"])
            await peer.send({"accepted": True})
        case _:
            await carry_out(driver, request)
            await peer.send({"accepted": True})
