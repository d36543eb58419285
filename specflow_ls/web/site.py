"""Listens on loopback, for `specflow serve` or inside the language server."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from urllib.parse import urlencode

import anyio
import uvicorn

from specflow_ls.designer.frame_server import FrameHosts
from specflow_ls.refusal import Refusal
from specflow_ls.system.sleeping import tell_all
from specflow_ls.web.guard import Guard
from specflow_ls.web.requests import Panel
from specflow_ls.web.routes import build_app

_TICK_SECONDS = 5  # a signal that the system gives to another thread is seen only when this one wakes


class _Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second, to see whether it is to exit."""

    def __init__(self, config: uvicorn.Config, on_exit: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_exit = on_exit
        self._wake: Callable[[], object] = lambda: None

    async def main_loop(self) -> None:
        loop, signalled = asyncio.get_running_loop(), asyncio.Event()
        self._wake = lambda: loop.call_soon_threadsafe(signalled.set)
        while not await self.on_tick(0):
            with anyio.move_on_after(_TICK_SECONDS):
                await signalled.wait()
        self._on_exit()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self._wake()


class _Guest(_Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals stay with the program that this server is a guest in."""
        yield


class Site:
    """Its address works as soon as it exists: a request waits for `serve`."""

    def __init__(self, panel: Panel, port: int = 0, *, is_guest: bool = False) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise Refusal(f"Port {port} is in use or not allowed. Leave out --port to get a free one.") from error
        self._port, self._token = self._socket.getsockname()[1], secrets.token_hex(24)
        app = Guard(build_app(panel, self._token, lambda: self._server.should_exit), self._port, self._token)
        panel.designer.workbench.port = self._port
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)  # it warns of each WebSocket that a frame tries
        # No log, since it would hold the token, and stdout may carry LSP.
        config = uvicorn.Config(
            FrameHosts(app, panel.designer.workbench),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server: _Server = (_Guest if is_guest else _Server)(config, lambda: tell_all(panel.host.listeners))

    def address(self, path: Path | None = None, run_id: str | None = None) -> str:
        view = urlencode({name: value for name, value in (("path", path), ("run", run_id)) if value})
        return f"http://127.0.0.1:{self._port}/?token={self._token}" + (view and f"#{view}")

    def design_address(self) -> str:
        return f"http://127.0.0.1:{self._port}/design?token={self._token}"

    async def serve(self) -> None:
        await self._server.serve([self._socket])
