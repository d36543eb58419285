"""The page, its files, its requests and its feed."""

import json
from collections.abc import AsyncIterator, Callable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from specflow_ls.refusal import Refusal
from specflow_ls.service.arguments import InvalidArgument, read_argument
from specflow_ls.web.arguments import View
from specflow_ls.web.assets import ASSETS, ROOT, page_html
from specflow_ls.web.feed import feed_for
from specflow_ls.web.guard import PAGES, POLICY
from specflow_ls.web.requests import Panel


def build_app(panel: Panel, token: str, is_closing: Callable[[], bool]) -> Starlette:
    async def page(request: Request) -> Response:
        return HTMLResponse(page_html(f"/{token}", POLICY, PAGES[request.scope["path"]]))

    async def asset(request: Request) -> Response:
        name = request.path_params["name"]
        if (kind := ASSETS.get(name)) is None:
            return PlainTextResponse("There is no such file.", 404)
        return FileResponse(ROOT / name, media_type=kind)

    async def ask(request: Request) -> Response:
        try:
            given = await request.json()
        except (ValueError, RecursionError) as error:
            raise InvalidArgument("The request is not JSON.") from error
        return _json({"result": await panel.answer(request.path_params["name"], given)})

    async def events(request: Request) -> Response:
        feed = feed_for(panel, read_argument(View, dict(request.query_params), "events"))

        async def stream() -> AsyncIterator[str]:
            yield "retry: 1000\n\n"
            async for message in feed.messages():
                if is_closing():
                    return
                if message:
                    yield f"data: {json.dumps(message)}\n\n"

        return StreamingResponse(stream(), media_type="text/event-stream")

    def refuse(_: Request, refusal: Exception) -> Response:
        return _json({"error": str(refusal)}, 400 if isinstance(refusal, InvalidArgument) else 409)

    routes = [
        *(Route(path, page) for path in PAGES),
        Route(f"/{token}/events", events),
        Route(f"/{token}/ask/{{name}}", ask, methods=["POST"]),
        Route(f"/{token}/{{name:path}}", asset),
    ]
    return Starlette(routes=routes, exception_handlers={Refusal: refuse})


def _json(value: object, status: int = 200) -> Response:
    """In ASCII, since a path may hold what UTF-8 cannot."""
    return Response(json.dumps(value), status, media_type="application/json")
