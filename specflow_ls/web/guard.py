"""Keeps other users, and other sites in the user's browser, away from the page."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src http://*.localhost:*; base-uri 'none'; form-action 'none'"
)
PAGES = {"/": "page", "/design": "design"}  # with their folders
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "X-DNS-Prefetch-Control": "off",  # or a link in an agent's reply would be looked up without a click
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is in the first page's query, and from then on leads each path.

    A cookie would not do, since a browser sends it to every port of the machine.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app = app
        self._hosts = [f"{name}:{port}" for name in ("127.0.0.1", "localhost")]
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        why = self._refusal(HTTPConnection(scope))
        await (PlainTextResponse(why, 403) if why else self._app)(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> str | None:
        if (host := request.headers.get("host")) not in self._hosts:
            return f"This server answers only to {' and '.join(self._hosts)}."
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "This server answers only its own page."
        path = request.scope["path"]
        given = request.query_params.get("token") if path in PAGES else path[1:].partition("/")[0]
        if not hmac.compare_digest(ascii(given), ascii(self._token)):
            return "The token is missing or wrong. Open the whole address that Specflow gave you when it last started."
        return None
