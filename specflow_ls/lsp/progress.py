"""`$/progress` for a running run, in clients that have no Specflow status display of their own."""

import uuid
from contextlib import suppress

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.messages import as_plain_text
from specflow_ls.lsp.server import Server
from specflow_ls.runs.observe import Run
from specflow_ls.text import quoted


def title_of(run: Run) -> str:
    if attempt := run.header.attempt:
        return f"Attempt {attempt.number} at {quoted(shown_address(run.record, attempt.node))}"
    return f"{'Rehearsal' if run.header.rehearsal else 'Run'} of {run.header.name}"


class Progress:
    def __init__(self, server: Server, run: Run) -> None:
        self._server = server
        self._run = run
        self._wanted = server.client_can("window", "work_done_progress") and not server.client_can(
            "experimental", "specflow", "status"
        )
        self._token: str | None = None
        self._begun = False
        self._node: str | None = None

    def set_running(self, running: bool) -> None:
        if running and self._wanted and self._token is None:
            self._token = uuid.uuid4().hex
            self._server.spawn(self._begin(self._token))
        elif not running and self._token:
            if self._begun:
                self._send(self._token, types.WorkDoneProgressEnd(message=self._run.status))
            self._token, self._begun = None, False

    def report(self, node: str) -> None:
        self._node = node
        if self._token and self._begun:
            self._send(self._token, types.WorkDoneProgressReport(message=node))

    async def _begin(self, token: str) -> None:
        with suppress(JsonRpcException):
            await self._server.window_work_done_progress_create_async(types.WorkDoneProgressCreateParams(token))
            title = as_plain_text(title_of(self._run))
            self._send(token, types.WorkDoneProgressBegin(title=title, message=self._node))
            if token == self._token:
                self._begun = True
            else:
                self._send(token, types.WorkDoneProgressEnd(message=self._run.status))

    def _send(self, token: str, value: object) -> None:
        self._server.progress(types.ProgressParams(token, value))
