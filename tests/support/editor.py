"""An LSP client for a real server process, which keeps all that the server sends."""

import asyncio
import time
from collections import defaultdict
from contextlib import asynccontextmanager

from lsprotocol import types
from pytest_lsp import LanguageClient, client_capabilities

from specflow_ls.lsp.protocol import plain_converter
from tests.support.forking import forked, program_id
from tests.support.project import SPECFLOW_LS
from tests.support.waiting import eventually

NOTIFICATIONS = [
    "specflow/runStatus",
    "specflow/nodeStatus",
    "specflow/items",
    "specflow/output",
    "specflow/history",
    "specflow/undone",
    "specflow/feed",
    "specflow/comparison",
    "specflow/questionEnded",
    types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS,
    types.WINDOW_SHOW_MESSAGE,
    types.PROGRESS,
]
REQUESTS = [
    "specflow/ask",
    "specflow/openTerminal",
    "specflow/confirm",
    "specflow/pick",
    "specflow/unsaved",
    "specflow/save",
    types.CLIENT_REGISTER_CAPABILITY,
    types.WINDOW_SHOW_MESSAGE_REQUEST,
    types.WINDOW_SHOW_DOCUMENT,
    types.WORKSPACE_APPLY_EDIT,
    types.WINDOW_WORK_DONE_PROGRESS_CREATE,
    types.WORKSPACE_CODE_LENS_REFRESH,
    types.WORKSPACE_INLAY_HINT_REFRESH,
]


class Editor:
    def __init__(self):
        self.client = LanguageClient(converter_factory=plain_converter)
        self.got = defaultdict(list)  # params, by method
        self.times = defaultdict(list)  # when each arrived
        self.replies = {}  # by method: a function from a request's params to its result
        self._versions = defaultdict(int)
        for method in NOTIFICATIONS + REQUESTS:
            self.client.feature(method)(self._handler(method))

    def _handler(self, method):
        def handle(params):
            self.got[method].append(params)
            self.times[method].append(time.time())
            return self.replies[method](params) if method in self.replies else None

        return handle

    def open(self, path, text=None):
        uri = path.as_uri()
        self._versions[uri] += 1
        item = types.TextDocumentItem(
            uri, "yaml", self._versions[uri], path.read_text("utf-8") if text is None else text
        )
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def change(self, uri, text, start=None, end=None):
        """`start` and `end` are (line, column). Without them the whole text is replaced."""
        self._versions[uri] += 1
        if start is None:
            change = types.TextDocumentContentChangeWholeDocument(text)
        else:
            span = types.Range(types.Position(*start), types.Position(*(end or start)))
            change = types.TextDocumentContentChangePartial(span, text)
        document = types.VersionedTextDocumentIdentifier(self._versions[uri], uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def published(self, uri):
        """The last publication for the present version, if there is one."""
        publications = reversed(self.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS])
        return next((one for one in publications if (one.uri, one.version) == (uri, self._versions[uri])), None)

    async def diagnostics(self, uri):
        return list((await eventually(lambda: self.published(uri), "diagnostics")).diagnostics)

    async def completions(self, uri, line, column):
        params = types.CompletionParams(types.TextDocumentIdentifier(uri), types.Position(line, column))
        result = await self.client.text_document_completion_async(params)
        return result and list(result.items)

    async def lenses(self, uri):
        return await self.client.text_document_code_lens_async(types.CodeLensParams(types.TextDocumentIdentifier(uri)))

    async def actions(self, uri, line, column=0, **context):
        """Each one's command or None, by its title. As plain JSON, since lsprotocol misreads an action's command."""
        at = {end: {"line": line, "character": column} for end in ("start", "end")}
        params = {"textDocument": {"uri": uri}, "range": at, "context": {"diagnostics": [], **context}}
        found = await self.raw_request(method=types.TEXT_DOCUMENT_CODE_ACTION, params=params)
        return {action["title"]: action.get("command") for action in found}

    async def execute(self, command):
        params = types.ExecuteCommandParams(command["command"], command["arguments"])
        return await self.client.workspace_execute_command_async(params)

    async def click(self, uri, title, line=None):
        lenses = (lens for lens in await self.lenses(uri) if line in (None, lens.range.start.line))
        lens = next(lens for lens in lenses if lens.command.title == title)
        params = types.ExecuteCommandParams(lens.command.command, lens.command.arguments)
        return await self.client.workspace_execute_command_async(params)

    async def command(self, name, **argument):
        params = types.ExecuteCommandParams(f"specflow.{name}", [argument])
        return await self.client.workspace_execute_command_async(params)

    async def page(self, request, feed="", **argument):
        params = {"request": request, "feed": feed, "argument": argument}
        return await self.client.protocol.send_request_async("specflow/page", params)

    def page_state(self):
        return {name: part for params in self.got["specflow/feed"] for name, part in params["message"].items()}

    async def raw_request(self, **message):
        """Past the client's own validation."""
        reply = self.client.protocol._request_futures["raw"] = asyncio.Future()
        self.client.protocol._send_data({"jsonrpc": "2.0", "id": "raw", **message})
        return await asyncio.wait_for(reply, 30)

    def registration(self, method):
        """The only one, if the server has asked for it."""
        asked = (one for params in self.got[types.CLIENT_REGISTER_CAPABILITY] for one in params.registrations)
        (found,) = [one for one in asked if one.method == method] or [None]
        return found

    def statuses(self, run_id):
        return [params["status"] for params in self.got["specflow/runStatus"] if params["runId"] == run_id]

    async def reaches(self, run_id, *statuses):
        await eventually(lambda: self.statuses(run_id)[-1:] and self.statuses(run_id)[-1] in statuses, str(statuses))
        return self.statuses(run_id)[-1]

    @property
    def messages(self):
        return [params.message for params in self.got[types.WINDOW_SHOW_MESSAGE]]

    @property
    def pid(self):
        return program_id(self.client._server.pid)


@asynccontextmanager
async def start_editor(project, client="visual-studio-code", encoding=None, options=None, without=(), **specflow):
    """`specflow` holds the client's experimental capabilities, and `without` names features that it lacks.

    Run lists no programs, unless `options` say so.
    """
    editor, options = Editor(), {"run": {"confirm": "never"}} | (options or {})
    await editor.client.start_io(*forked(SPECFLOW_LS, "--stdio"), cwd=project.base, env=project.env)
    capabilities = client_capabilities(client)
    capabilities.experimental = {"specflow": specflow} if specflow else None
    for feature in without:
        setattr(capabilities.text_document, feature, None)
    if encoding:
        capabilities.general.position_encodings = [encoding]
    folders = [types.WorkspaceFolder(project.root.as_uri(), "project")]
    try:
        editor.hello = await editor.client.initialize_session(
            types.InitializeParams(capabilities, workspace_folders=folders, initialization_options=options)
        )
        yield editor
    finally:
        if editor.client._server.returncode is None and not editor.client.error:
            await asyncio.wait_for(editor.client.shutdown_session(), 20)
        await editor.client.stop()
