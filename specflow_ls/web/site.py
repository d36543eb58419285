"""Listens on loopback, for `specflow serve` or inside the language server."""

import logging
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from specflow_ls.designer.frame_server import FrameHosts
from specflow_ls.refusal import Refusal
from specflow_ls.web.guard import Guard
from specflow_ls.web.requests import Panel
from specflow_ls.web.routes import build_app


class _Guest(uvicorn.Server):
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
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server: uvicorn.Server = (_Guest if is_guest else uvicorn.Server)(config)

    def address(self, path: Path | None = None, run_id: str | None = None) -> str:
        view = urlencode({name: value for name, value in (("path", path), ("run", run_id)) if value})
        return f"http://127.0.0.1:{self._port}/?token={self._token}" + (view and f"#{view}")

    def design_address(self) -> str:
        return f"http://127.0.0.1:{self._port}/design?token={self._token}"

    async def serve(self) -> None:
        await self._server.serve([self._socket])
