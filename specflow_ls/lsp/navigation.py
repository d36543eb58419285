"""Requests about the names in a workflow."""

from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.ide.links import attached_paths
from specflow_ls.ide.outline import Entry, outline
from specflow_ls.ide.skills import call_at
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.workflow.agent_file import USER_FILE
from specflow_ls.workflow.agent_reading import Fault, parse_agent_file, written_agents
from specflow_ls.workspace.agent_files import agent_file_text, user_agent_file
from specflow_ls.workspace.layout import is_workflow, workflow_id
from specflow_ls.workspace.reading import read_source

_SYMBOL_KINDS = {
    "section": types.SymbolKind.Namespace,
    "variable": types.SymbolKind.Variable,
    "session": types.SymbolKind.Class,
    "step": types.SymbolKind.Function,
    "gate": types.SymbolKind.Enum,
    "branch": types.SymbolKind.EnumMember,
}
_TOKEN_TYPES = {
    "node": "function",
    "session": "class",
    "branch": "enumMember",
    "variable": "variable",
    "tag": "parameter",
    "input": "keyword",
}
_LEGEND = types.SemanticTokensLegend(list(_TOKEN_TYPES.values()), ["declaration"])


def register(server: Server, disk: Disk) -> None:
    def uses(document: Document, source: Source, position: types.Position) -> list[Occurrence]:
        found = source.symbols.at(document.offset(position))
        return source.symbols.of(found.symbol) if found else []

    @server.answers(types.TEXT_DOCUMENT_DEFINITION)
    def definition(document: Document, source: Source, params: types.DefinitionParams) -> list[types.Location]:
        found = uses(document, source, params.position)
        if not found and source.facts.skills and (call := call_at(source.text, document.offset(params.position))):
            top, skill = types.Position(0, 0), source.facts.skills.by_name.get(call[1])
            return [types.Location(server.uri_of(Path(skill.path)), types.Range(top, top))] if skill else []
        if found and found[0].symbol.kind == "agent":
            return _agent_entries(server, document, found[0].symbol.name)
        return [document.location(use.span) for use in found if use.defines]

    @server.answers(types.TEXT_DOCUMENT_REFERENCES)
    def references(document: Document, source: Source, params: types.ReferenceParams) -> list[types.Location]:
        found = uses(document, source, params.position)
        return [document.location(use.span) for use in found if params.context.include_declaration or not use.defines]

    @server.answers(types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    def highlights(
        document: Document, source: Source, params: types.DocumentHighlightParams
    ) -> list[types.DocumentHighlight]:
        kinds = {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
        return [
            types.DocumentHighlight(document.range(use.span), kinds[use.defines])
            for use in uses(document, source, params.position)
        ]

    @server.answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    def symbols(
        document: Document, source: Source, _: object
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        if server.client_can("text_document", "document_symbol", "hierarchical_document_symbol_support"):
            return [_nested(document, entry) for entry in outline(source.root)]
        return _flat(document, outline(source.root), "")

    @server.answers(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
    def semantic_tokens(document: Document, source: Source, _: object) -> types.SemanticTokens:
        data, line, column, end, kinds = [], 0, 0, 0, list(_TOKEN_TYPES)
        for use in source.symbols.all:
            (at_line, at), (end_line, to) = map(document.lines.position, use.whole)
            if (
                use.symbol.kind in kinds
                and use.whole.start >= end
                and at_line == end_line
                and source.symbols.is_known(use.symbol)
            ):
                data += [
                    at_line - line,
                    at - (column if at_line == line else 0),
                    to - at,
                    kinds.index(use.symbol.kind),
                    int(use.defines),
                ]
                line, column, end = at_line, at, use.whole.end
        return types.SemanticTokens(data)

    @server.answers(types.TEXT_DOCUMENT_DOCUMENT_LINK)
    def links(document: Document, source: Source, _: object) -> list[types.DocumentLink]:
        root, found = server.workspace_of(document.path).root, []
        for span, name in dict.fromkeys(attached_paths(source.root)):
            with suppress(OSError, ValueError):
                found.append(types.DocumentLink(document.range(span), (root / name).resolve(strict=True).as_uri()))
        return found

    @server.feature(types.WORKSPACE_SYMBOL)
    async def workspace_symbols(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
        opened = {document.path: document for document in server.documents.values() if is_workflow(document.path)}
        found = []
        for path in sorted({*await disk.workflows(), *opened}):
            with suppress(OSError, UnicodeDecodeError):
                document = opened.get(path) or server.closed_document(path, read_source(path))
                sections = outline((await run_sync(parse, document.text)).root)
                found += _flat(
                    document, [entry for section in sections for entry in section.children], workflow_id(path)
                )
        return [symbol for symbol in found if _matches(params.query, symbol.name)]


def _matches(query: str, name: str) -> bool:
    letters = iter(name.lower())
    return all(letter in letters for letter in query.lower())


def _kind(entry: Entry) -> types.SymbolKind:
    return _SYMBOL_KINDS.get(entry.kind, types.SymbolKind.Event)


def _nested(document: Document, entry: Entry) -> types.DocumentSymbol:
    ranges = document.range(entry.span), document.range(entry.name_span)
    children = [_nested(document, child) for child in entry.children]
    return types.DocumentSymbol(entry.name, _kind(entry), *ranges, detail=entry.detail or None, children=children)


def _flat(document: Document, entries: list[Entry], container: str) -> list[types.SymbolInformation]:
    found = []
    for entry in entries:
        found.append(
            types.SymbolInformation(
                document.location(entry.name_span), entry.name, _kind(entry), container_name=container
            )
        )
        found += _flat(document, entry.children, entry.name)
    return found


def _agent_entries(server: Server, workflow: Document, agent: str) -> list[types.Location]:
    found = []
    workspace = server.workspace_of(workflow.path)
    is_users = server.agents_of(workspace).origins.get(agent) == [USER_FILE]
    for path in [user_agent_file()] if is_users else workspace.agent_files:
        with suppress(Refusal, Fault):
            file = server.document_at(path) or server.closed_document(path, agent_file_text(path))
            found += [
                file.location(one.key) for one in written_agents(parse_agent_file(file.text)) if one.name == agent
            ]
    return found
