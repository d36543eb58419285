"""The runner's end of the control channel."""

import hmac
import traceback
from functools import partial

import anyio
from anyio.abc import Listener, SocketStream

from specflow_ls.refusal import Refusal
from specflow_ls.runs.runner.chats import host_chat, lend_session
from specflow_ls.runs.runner.controls import carry_out
from specflow_ls.runs.runner.driver import Driver
from specflow_ls.runs.runner.peer import Peer

_GREETING_SECONDS = 10
_GREETING_BYTES = 32 * 1024 * 1024  # an edit has the whole workflow, escaped for JSON


async def serve(listener: Listener[SocketStream], token: str, driver: Driver) -> None:
    await listener.serve(partial(_serve_one, token, driver))


async def _serve_one(token: str, driver: Driver, stream: SocketStream) -> None:
    async with stream:
        peer, request = Peer(stream), None
        with anyio.move_on_after(_GREETING_SECONDS):
            request = await peer.receive(_GREETING_BYTES)
        if not request or not hmac.compare_digest(ascii(request.get("token")), ascii(token)):
            return
        with driver.visit():
            try:
                if request.get("op") == "chat":
                    await host_chat(driver, peer, str(request.get("session")))
                elif request.get("op") == "lend":
                    await lend_session(driver, peer, str(request.get("session")))
                else:
                    await carry_out(driver, request)
                    await peer.send({"accepted": True})
            except Refusal as refusal:
                await peer.send({"refusal": str(refusal)})
            except Exception:  # no request may take the run down
                traceback.print_exc()
                await peer.send({"refusal": f"The request failed. See {driver.ledger.folder.runner_stderr}."})
