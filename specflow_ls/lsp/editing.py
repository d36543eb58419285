"""The requests about a text: keeping it in step, completion and lenses."""

from lsprotocol import types

from specflow_ls.ide.completion import complete
from specflow_ls.ide.lenses import lenses
from specflow_ls.ide.mending import mended_tree
from specflow_ls.lsp.diagnostics import Diagnostics
from specflow_ls.lsp.documents import Document, path_of
from specflow_ls.lsp.messages import as_plain_text
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.watcher import Watcher
from specflow_ls.workspace.agent_files import read_agents
from specflow_ls.workspace.known_agents import native_names

_KINDS = {
    "key": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "reference": types.CompletionItemKind.Reference,
    "token": types.CompletionItemKind.Variable,
}


def register(server: Server, diagnostics: Diagnostics, watcher: Watcher) -> None:
    def workflow(identifier: types.TextDocumentIdentifier) -> Document | None:
        document = server.documents.get(identifier.uri)
        return document if document and document.is_workflow else None

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: types.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        if path := path_of(item.uri):
            server.documents[item.uri] = document = Document(item.uri, path, item.text, item.version, server.encoding)
            diagnostics.refresh(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: types.DidChangeTextDocumentParams) -> None:
        if document := server.documents.get(params.text_document.uri):
            document.change(params.text_document.version, params.content_changes)
            diagnostics.refresh(document)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: types.DidCloseTextDocumentParams) -> None:
        if document := server.documents.pop(params.text_document.uri, None):
            diagnostics.clear(document)

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["<", "{", " "]))
    def completion(params: types.CompletionParams) -> types.CompletionList | None:
        if (document := workflow(params.text_document)) is None:
            return None
        offset, items = document.offset(params.position), []
        if params.context and params.context.trigger_character == " " and document.text[offset - 2 : offset] != ": ":
            return types.CompletionList(False, [])  # a space opens the list only where a value begins
        agents = read_agents(server.workspace_of(document.path))
        for place, found in enumerate(complete(document.text, offset, agents)):
            if params.context and params.context.trigger_character == " " and found.kind == "token":
                continue
            replaced = document.text[found.span.start : offset]
            items.append(
                types.CompletionItem(
                    found.label,
                    kind=_KINDS[found.kind],
                    detail=found.detail or None,
                    documentation=found.documentation or None,
                    sort_text=f"{place:05}",
                    filter_text=found.label.lstrip("<") if found.kind == "token" and replaced[:1] == "s" else None,
                    text_edit=types.TextEdit(document.range(found.span), found.text),
                )
            )
        return types.CompletionList(False, items)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lens(params: types.CodeLensParams) -> list[types.CodeLens] | None:
        if (document := workflow(params.text_document)) is None:
            return None
        runs = await watcher.runs_of(document.path)
        analysis = document.analysis
        tree = analysis.tree if analysis and analysis.tree.complete else mended_tree(document.text)
        return [
            types.CodeLens(
                document.range(lens.span),
                types.Command(
                    as_plain_text(lens.title), lens.command, arguments=[lens.argument] if lens.command else None
                ),
            )
            for lens in lenses(
                tree.root, document.uri, runs, native_names(read_agents(server.workspace_of(document.path)).entries)
            )
        ]
