"""Requests about the names in a workflow."""

from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.ide.links import attached_paths, prompt_links
from specflow_ls.ide.outline import Entry, outline
from specflow_ls.ide.skills import call_at, call_in_prompt
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.lsp.callers import uses_of
from specflow_ls.lsp.disk import Disk
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.views import View, answering
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Span, entries_around, keys_at
from specflow_ls.workflow.agent_file import USER_FILE
from specflow_ls.workflow.agent_reading import Fault, parse_agent_file, written_agents
from specflow_ls.workflow.nodes import Merge, branches_of
from specflow_ls.workspace.agent_files import agent_file_text, user_agent_file
from specflow_ls.workspace.layout import is_run_draft, is_workflow, workflow_id
from specflow_ls.workspace.reading import read_source

_SYMBOL_KINDS = {
    "section": types.SymbolKind.Namespace,
    "variable": types.SymbolKind.Variable,
    "session": types.SymbolKind.Class,
    "step": types.SymbolKind.Function,
    "call": types.SymbolKind.Module,
    "gate": types.SymbolKind.Enum,
    "branch": types.SymbolKind.EnumMember,
    "output": types.SymbolKind.Field,
}
_TOKEN_TYPES = {
    "node": "function",
    "session": "class",
    "branch": "enumMember",
    "variable": "variable",
    "tag": "parameter",
    "input": "keyword",
    "let": "variable",
    "output": "variable",
    "run": "keyword",
    "item": "parameter",
    "field": "property",
    "fact": "property",
}
_LEGEND = types.SemanticTokensLegend([*dict.fromkeys(_TOKEN_TYPES.values())], ["declaration"])


def register(server: Server, disk: Disk) -> None:
    @answering(server, types.TEXT_DOCUMENT_DEFINITION)
    def definition(views: list[View], params: types.DefinitionParams) -> list[types.Location]:
        return _each_once([place for view in views for place in _definitions(server, view, params.position)])

    @answering(server, types.TEXT_DOCUMENT_REFERENCES)
    def references(views: list[View], params: types.ReferenceParams) -> list[types.Location]:
        found = []
        for view in views:
            named = [one.symbol for one in view.at(params.position) if one.symbol.kind != "part"]
            for symbol in named or [Symbol("workflow", "")] * _is_at_top(view, params.position):
                for user, uses in uses_of(server, disk, view, symbol):
                    found += user.locations(
                        use for use in uses if params.context.include_declaration or not use.defines
                    )
        return _each_once(found)

    @answering(server, types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
    def highlights(views: list[View], params: types.DocumentHighlightParams) -> list[types.DocumentHighlight]:
        view, kinds = views[0], {True: types.DocumentHighlightKind.Write, False: types.DocumentHighlightKind.Read}
        named = (one.symbol for one in view.at(params.position) if one.symbol.kind != "part")
        uses = {use.span: use.defines for symbol in named for use in view.symbols.of(symbol) if use.file == view.file}
        return [types.DocumentHighlight(view.document.range(span), kinds[defines]) for span, defines in uses.items()]

    @server.answers(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
    def symbols(
        document: Document, source: Source, _: object
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        if server.client_can("text_document", "document_symbol", "hierarchical_document_symbol_support"):
            return [_nested(document, entry) for entry in outline(source.root)]
        return _flat(document, outline(source.root), "")

    @answering(server, types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
    def semantic_tokens(views: list[View], _: object) -> types.SemanticTokens:
        data, line, column, end, view = [], 0, 0, 0, views[0]
        document, symbols = view.document, view.symbols
        for use in (use for use in symbols.all if use.file == view.file):
            (at_line, at), (end_line, to) = map(document.lines.position, use.whole)
            if (
                use.symbol.kind in _TOKEN_TYPES
                and use.whole.start >= end
                and at_line == end_line
                and symbols.is_known(use.symbol)
            ):
                data += [
                    at_line - line,
                    at - (column if at_line == line else 0),
                    to - at,
                    _LEGEND.token_types.index(_TOKEN_TYPES[use.symbol.kind]),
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
        view = View(server, document, source)
        for span, name in dict.fromkeys(prompt_links(source.root)):
            if file := view.document_of(name):
                found.append(types.DocumentLink(document.range(span), file.uri))
        for use in source.symbols.all if source.homes and not is_run_draft(document.path) else ():
            if use.symbol.kind == "workflow":
                found.append(types.DocumentLink(document.range(use.span), server.uri_of(Path(use.symbol.home))))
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


def _definitions(server: Server, view: View, position: types.Position) -> list[types.Location]:
    source, offset, top = view.source, view.document.offset(position), types.Range(*[types.Position(0, 0)] * 2)
    if found := view.at(position):
        if found[0].symbol.kind == "agent":
            return _agent_entries(server, view.workflow, found[0].symbol.name)
        return [place for one in found for place in _places_of(view, one.symbol, top)]
    for span, name in () if view.file else prompt_links(source.root):
        if span.start <= offset <= span.end and (file := view.document_of(name)):
            return [types.Location(file.uri, top)]
    call = call_in_prompt(view.document.text, offset) if view.file else call_at(source.text, offset)
    skill = source.facts.skills.by_name.get(call[1]) if call and source.facts.skills else None
    return [types.Location(server.uri_of(Path(skill.path)), top)] if skill else []


def _places_of(view: View, symbol: Symbol, top: types.Range) -> list[types.Location]:
    if (owner := view.callee(symbol.home) if symbol.home else view) is None:
        return []
    if symbol.kind == "workflow":
        return [types.Location(owner.workflow.uri, top)]
    return owner.locations(_defining(owner.source, symbol._replace(home="")))


def _is_at_top(view: View, position: types.Position) -> bool:
    """On the first key or on `name`, which stand for the whole workflow."""
    around = (
        entries_around(view.source.root, view.document.offset(position)) if view.source.root and not view.file else ()
    )
    return any(path in ((next(iter(keys_at(view.source.root)), ""),), ("name",)) for path, _, _ in [*around][-1:])


def _defining(source: Source, symbol: Symbol) -> list[Occurrence]:
    """What a node has by its kind, such as `status` or the branch `fail`, is written nowhere. It leads to the node."""
    node = source.graph.nodes.get(symbol.owner) if source.graph else None
    if symbol.kind == "item":
        listing = node.items if isinstance(node, Merge) else symbol.owner
        if key := keys_at(source.root, "nodes", listing).get("forEach"):
            return [Occurrence(span := Span(key.start, key.end), span, symbol)]
    is_given = symbol.kind == "fact" or (symbol.kind == "branch" and node and symbol.name in branches_of(node))
    return source.symbols.definitions(symbol) or source.symbols.definitions(Symbol("node", symbol.owner)) * bool(
        is_given
    )


def _each_once(places: list[types.Location]) -> list[types.Location]:
    return [*{(one.uri, one.range.start.line, one.range.start.character): one for one in places}.values()]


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
