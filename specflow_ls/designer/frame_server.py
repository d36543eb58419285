"""Serves a design project's frames, on an origin that has nothing else. Each page gets the bridge script."""

import html
import http.client
import json
import mimetypes
import os
import re
from contextlib import closing
from functools import cache
from pathlib import Path

from anyio.to_thread import run_sync
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from specflow_ls.designer.projects import DesignProject
from specflow_ls.designer.workbench import OpenProject, Workbench
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.reading import MB, read_bytes

_BRIDGE = "/__specflow/bridge.js"
_LARGEST_PAGE = 64 * MB
_HEADERS = {
    "Content-Security-Policy": "sandbox allow-scripts allow-same-origin allow-forms; worker-src blob:",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
# The script must not come before a doctype, or the page is laid out in quirks mode.
_OPENING = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->|<\?xml[^>]*>)*+(?:<!doctype[^>]*>)?", re.IGNORECASE | re.DOTALL
)
_MODULE_SYNTAX = re.compile(r"^(?:import [^;]*;|export )", re.MULTILINE)
_JSX_RUNTIME = "/deps/react_jsx-dev-runtime.js"  # as Vite has bundled it
_PASSED_ON = ("accept", "content-type", "sec-fetch-dest", "if-none-match")
_PASSED_BACK = ("content-type", "location", "etag", "cache-control")


class FrameHosts:
    """Any other host is the business of `app`, whose guard refuses those that it does not know."""

    def __init__(self, app: ASGIApp, workbench: Workbench) -> None:
        self._app = app
        self._workbench = workbench

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if (opened := self._workbench.at_host(request.headers.get("host", ""))) is None:
            return await self._app(scope, receive, send)
        try:
            response = await _respond(opened, request)
        except (Refusal, OSError, ValueError) as refusal:
            response = _missing(request, str(refusal) if isinstance(refusal, Refusal) else "This cannot be read.")
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return await response(scope, receive, send)


async def _respond(opened: OpenProject, request: Request) -> Response:
    project, path = opened.project, request.scope["path"]
    if path == _BRIDGE:
        kept = {"Cache-Control": "max-age=86400"}  # the host name ends with this process
        return Response(_bridge(), headers=kept, media_type="text/javascript")
    if opened.preview.status == "running":
        _check_inside(project, path)
        return await run_sync(_from_dev_server, opened.preview.port, request, await request.body())
    file = project.file(path)
    file = project.file(f"{path}/index.html") if file.is_dir() else file
    if not file.is_file():
        raise Refusal("There is no such file in the project.")
    kind = "text/javascript" if file.suffix in (".js", ".mjs") else mimetypes.guess_type(file)[0]
    return (
        Response(_with_bridge(read_bytes(file, _LARGEST_PAGE)), media_type=kind)
        if kind == "text/html"
        else FileResponse(file, media_type=kind)
    )


@cache
def _bridge() -> str:
    """Its modules, joined into one plain script: only that runs before the page's own scripts do."""
    folder = Path(__file__).with_name("page")
    modules = (path.read_text("utf-8") for path in (*sorted(folder.glob("bridge-*.js")), folder / "bridge.js"))
    return '(() => {"use strict";\n' + _MODULE_SYNTAX.sub("", "".join(modules)) + "})();\n"


def _missing(request: Request, why: str) -> Response:
    """In a frame it is a page, so that the bridge says where the frame is."""
    if request.headers.get("sec-fetch-dest") != "iframe":
        return PlainTextResponse(why, 404)
    page = f'<!doctype html><meta charset="utf-8"><p>{html.escape(why)}</p>'
    return Response(_with_bridge(page.encode(errors="replace")), 404, media_type="text/html")


def _check_inside(project: DesignProject, path: str) -> None:
    """Vite follows links, and serves absolute paths under /@fs/. Packages may be linked in from a store."""
    top = Path(os.path.realpath(project.folder))
    named = Path(os.path.normpath(path.removeprefix("/@fs") if path.startswith("/@fs/") else f"{top}/{path}"))
    if not named.is_relative_to(top / "node_modules"):
        project.file(os.path.relpath(named, top))


def _from_dev_server(port: int, request: Request, body: bytes) -> Response:
    """Its WebSocket is not passed on: Vite's client then turns to the dev server itself."""
    target = request.scope["raw_path"].decode("latin-1") + f"?{request.url.query}" * bool(request.url.query)
    headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(request.method, target, body or None, headers)
            data = (reply := connection.getresponse()).read()
    except (OSError, http.client.HTTPException):
        return PlainTextResponse("The dev server does not answer.", 502)
    back = {name: value for name in _PASSED_BACK if (value := reply.getheader(name))}
    if reply.status == 200 and request.scope["path"].endswith(_JSX_RUNTIME):
        # React drops the place of each JSX tag, so the bridge gets to see its runtime before the app does.
        shown = f'import * as specflow from {json.dumps(target)}; self[Symbol.for("specflow.jsx")]?.(specflow);'
        data += f"\n{shown}\n".encode()
    is_page = data and back.get("content-type", "").startswith("text/html")
    return Response(_with_bridge(data) if is_page else data, reply.status, back)


def _with_bridge(page: bytes) -> bytes:
    at = opening.end() if (opening := _OPENING.match(page)) else 0
    return page[:at] + f'<script src="{_BRIDGE}"></script>'.encode() + page[at:]
