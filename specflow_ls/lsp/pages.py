"""Carries graph pages' messages: through the client for a panel in the editor, or over HTTP for a browser."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import anyio
from lsprotocol import types

from specflow_ls.designer.feed import DesignFeed
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.document_host import EditorHost
from specflow_ls.lsp.messages import tell
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.unsaved import save_shown
from specflow_ls.refusal import Refusal
from specflow_ls.service.arguments import Answer, Argument, read_argument
from specflow_ls.service.control import find_question
from specflow_ls.web.arguments import View
from specflow_ls.web.assets import ROOT, page_html
from specflow_ls.web.feed import Feed, feed_for
from specflow_ls.web.requests import Panel

if TYPE_CHECKING:
    from specflow_ls.web.site import Site


class _Envelope(Argument):
    request: str
    argument: dict[str, Any] | None = None
    feed: str = ""  # the client's name for it


class _Html(Argument):
    base: str
    policy: str
    folder: Literal["page", "design"] = "page"


class Pages:
    def __init__(self, server: Server, disk: Disk) -> None:
        self.panel = Panel(EditorHost(server, disk))
        self._server = server
        self._feeds: dict[str, anyio.CancelScope] = {}
        self._site: Site | None = None

    async def answer(self, params: object) -> Any:
        envelope = read_argument(_Envelope, params, "specflow/page")
        match envelope.request:
            case "root":
                return str(ROOT)
            case "html":
                return page_html(**read_argument(_Html, envelope.argument, "html").model_dump())
            case "follow":
                feed = feed_for(self.panel, view := read_argument(View, envelope.argument, "follow"))
                if view.design is not None and self._server.trusted:
                    self._started_site()  # which has the frames
                self._leave(envelope.feed)
                self._feeds[envelope.feed] = scope = anyio.CancelScope()
                self._server.spawn(self._carry(envelope.feed, feed, scope))
            case "leave":
                self._leave(envelope.feed)
            case "answer" if self._server.trusted:
                run = await self.panel.open((given := read_argument(Answer, envelope.argument, "answer")).run_id)
                if not await save_shown(self._server, run, find_question(run, given.id)):
                    raise Refusal("The question still waits.")
                return await self.panel.answer(envelope.request, envelope.argument)
            case _:
                return await self.panel.answer(envelope.request, envelope.argument)
        return None

    def show_in_browser(self, path: Path, run_id: str | None) -> str:
        self.panel.host.source(path)  # refuses what is no workflow
        self._server.spawn(self._show(address := self._started_site().address(path, run_id)))
        return address

    def show_designer(self) -> str:
        self._server.spawn(self._show(address := self._started_site().design_address()))
        return address

    def _started_site(self) -> "Site":
        from specflow_ls.web.site import Site

        if self._site is None:
            self._site = Site(self.panel, is_guest=True)
            self._server.spawn(self._site.serve())
        return self._site

    async def _show(self, address: str) -> None:
        if not await self._server.show(types.ShowDocumentParams(address, True)):
            tell(self._server, f"Open this in a browser: {address}")

    def _leave(self, name: str) -> None:
        if scope := self._feeds.pop(name, None):
            scope.cancel()

    async def _carry(self, name: str, feed: Feed | DesignFeed, scope: anyio.CancelScope) -> None:
        with scope:
            async for message in feed.messages():
                if message:
                    self._server.notify_plainly("specflow/feed", {"feed": name, "message": message})
