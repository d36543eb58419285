"""Requests whose answers draw on a workflow's runs: lenses, hover and inlay hints."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.engine.addresses import Address, outermost
from specflow_ls.lsp.command_actions import Lenses
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.messages import as_plain_text
from specflow_ls.lsp.server import Server
from specflow_ls.lsp.views import View, views_of
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.lines import line_around
from specflow_ls.syntax.tree import Span, keys_at
from specflow_ls.workspace.layout import is_question_file, is_run_draft, is_tasks_file, is_test_file

if TYPE_CHECKING:
    from pathlib import Path

    from specflow_ls.engine.events import Event
    from specflow_ls.ide.going_back import Aftermath
    from specflow_ls.ide.last_run import LastRun
    from specflow_ls.ide.lens import Lens
    from specflow_ls.ide.source import Source
    from specflow_ls.lsp.watcher import Watcher
    from specflow_ls.runs.observe import Run


def register(server: Server, watcher: Callable[[], Awaitable["Watcher"]]) -> Lenses:
    """All that knows of runs is imported when first used, which keeps it out of the server's start."""

    async def runs_of(path: "Path") -> list["Run"]:
        return await (await watcher()).runs_of(path)

    @server.feature(types.TEXT_DOCUMENT_CODE_LENS)
    async def code_lens(params: types.CodeLensParams) -> list[types.CodeLens] | None:
        from specflow_ls.ide.cases import case_lenses
        from specflow_ls.ide.lens import SHOW_GRAPH
        from specflow_ls.ide.lenses import SHOW_ACTIVATIONS, lenses, turn_lens
        from specflow_ls.lsp.inner_progress import progress_of
        from specflow_ls.workspace.known_agents import native_names

        if (tasks := server.documents.get(params.text_document.uri)) and is_tasks_file(tasks.path) and server.trusted:
            apply = types.Command("Apply with Specflow", "specflow.apply", arguments=[{"uri": tasks.uri}])
            return [types.CodeLens(tasks.range(Span(0, 0)), apply)]
        if (tests := server.documents.get(params.text_document.uri)) and is_test_file(tests.path):
            return [_lens(tests, lens) for lens in case_lenses(tests.text, tests.uri)]
        if (asked := server.documents.get(params.text_document.uri)) and is_question_file(asked.path):
            return await _of_question_file(server, asked, await watcher()) if server.trusted else None
        if (document := server.workflow(params.text_document)) is None:
            views = await views_of(server, params.text_document) if server.trusted else []
            return [lens for view in views for lens in await _of_prompt_file(view, await watcher())] or None
        source, runs = server.source_of(document), await runs_of(document.path)
        root, turns = await run_sync(lambda: (source.root, turn_lens(source)))
        after = await _aftermath(await watcher(), runs, source)
        agents = native_names(server.agents_of(server.workspace_of(document.path)).entries)
        found = [*lenses(root, document.uri, runs, agents, after, lambda node: progress_of(runs[0], node)), *turns]
        if is_run_draft(document.path):
            found = _of_draft(server, document, runs[0], found) if runs else []
        if runs and not server.has_lenses:
            found = _in_menu(server, runs[0], found)
        if not server.trusted:  # a status still informs
            found = [replace(lens, command="") if lens.command == SHOW_ACTIVATIONS else lens for lens in found]
        found.sort(key=lambda lens: lens.is_last)
        return [_lens(document, lens) for lens in found if server.trusted or lens.command in ("", SHOW_GRAPH)]

    @server.feature("specflow/marks")
    async def marks(params: Any) -> list[dict[str, Any]]:
        """For a gutter: the line and status of each node that the last run has come to."""
        from specflow_ls.ide.insides import failed_items
        from specflow_ls.ide.lens import has_failed_at

        def is_flawed(run: "Run", node: Address, status: str) -> bool:
            if has_failed_at(source.root, run, node):
                return True
            return run.record.turned_down(node) or (status == "success" and bool(failed_items(run.record, node)))

        uri = params.get("uri") if isinstance(params, dict) else None
        if not isinstance(uri, str) or (document := server.workflow(types.TextDocumentIdentifier(uri))) is None:
            return []
        source, runs = server.source_of(document), await runs_of(document.path)
        keys = keys_at(await run_sync(lambda: source.root), "nodes")
        undone = {*map(outermost, (await watcher()).undos.of(runs[0]))} if runs else set()
        return [
            {
                "line": document.position(key.start).line,
                "nodeId": name,
                "status": "undone" if name in undone else "error" if is_flawed(run, Address(name), status) else status,
            }
            for run in runs[:1]
            for name, key in keys.items()
            if name in run.header.nodes and (status := run.node_status(Address(name))) != "pending"
        ]

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover_at(params: types.HoverParams) -> types.Hover | None:
        from specflow_ls.ide.hover import hover

        texts, where = [], None
        for view in await views_of(server, params.text_document):
            last_run, offset = (
                partial(_last_run, await runs_of(view.workflow.path)),
                view.document.offset(params.position),
            )
            if found := await run_sync(
                hover, view.source, offset, last_run, view.file, view.tests if view.is_of_tests else {}
            ):
                texts.append(found[1])
                where = view.document.range(found[0])
        text = "\n\n---\n\n".join(dict.fromkeys(texts))
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), where) if text else None

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def inlay_hints(params: types.InlayHintParams) -> list[types.InlayHint] | None:
        from specflow_ls.ide.inlays import inlays

        if (document := server.workflow(params.text_document)) is None:
            return None
        source, runs, shown = server.source_of(document), await runs_of(document.path), document.span(params.range)
        await run_sync(lambda: source.graph)
        return [
            types.InlayHint(document.position(offset), as_plain_text(label), padding_left=True)
            for offset, label in inlays(source, runs[0].record if runs else None)
            if shown.start <= offset <= shown.end
        ]

    return code_lens


async def _aftermath(watcher: "Watcher", runs: list["Run"], source: "Source") -> "Aftermath":
    from specflow_ls.ide.going_back import Aftermath
    from specflow_ls.runs.texts import has_text

    if not runs:
        return Aftermath()
    taken, last = await run_sync(has_text, run := runs[0], source.text, source.analysis.files)
    return Aftermath(watcher.undos.of(run), watcher.attempts.of(run), last, not (taken or last))


async def _of_prompt_file(view: View, watcher: "Watcher") -> list[types.CodeLens]:
    from specflow_ls.ide.going_back import Aftermath, of_prompt

    steps = await run_sync(lambda: view.source.readers.get(view.file, ()))
    return [
        _lens(view.document, lens)
        for run in (await watcher.runs_of(view.workflow.path))[:1]
        for step in steps
        for lens in of_prompt(Span(0, 0), run, Address(step), Aftermath(attempts=watcher.attempts.of(run)), named=True)
    ]


async def _of_question_file(server: Server, document: Document, watcher: "Watcher") -> list[types.CodeLens]:
    from specflow_ls.lsp.question_files import question_file_lenses

    run = await watcher.run_stored_with(document.path)
    return [_lens(document, lens) for lens in await question_file_lenses(server, document, run)]


def _in_menu(server: Server, run: "Run", found: list["Lens"]) -> list["Lens"]:
    from specflow_ls.ide.menus import for_menu
    from specflow_ls.lsp.question_files import file_of_question

    return [*for_menu(found, run, lambda question: file_of_question(run, question).as_uri() in server.shown)]


def _of_draft(server: Server, document: Document, run: "Run", found: list["Lens"]) -> list["Lens"]:
    from specflow_ls.ide.lenses import for_draft
    from specflow_ls.lsp.draft_bases import pending_edit

    with suppress(Refusal):  # which the diagnostics name
        is_pending = not run.finished and pending_edit(server, document, run) is not None
        return for_draft(found, document.uri, {"uri": server.uri_of(run.path), "runId": run.id}, is_pending=is_pending)
    return []


def _lens(document: Document, lens: "Lens") -> types.CodeLens:
    arguments = [lens.argument] if lens.command else None
    # Editors order a row by column, and several keys may share a line.
    span = Span(*[line_around(document.text, lens.span.start)[1]] * 2) if lens.is_last else lens.span
    return types.CodeLens(
        document.range(span), types.Command(as_plain_text(lens.title), lens.command, arguments=arguments)
    )


def _last_run(runs: list["Run"]) -> "LastRun | None":
    """For showing only: its variables are masked."""
    from specflow_ls.ide.last_run import LastRun
    from specflow_ls.runs.secrets import masked_variables, secrets_of_run
    from specflow_ls.runs.store.journal import JournalReader
    from specflow_ls.runs.store.snapshot import read_state

    def events() -> list["Event"]:
        with suppress(Refusal):  # the run may have been pruned meanwhile
            return [*JournalReader(runs[0].folder.journal).read()]
        return []

    for run in runs[:1]:
        with suppress(Refusal):
            state = read_state(run.folder)
            variables = masked_variables(state, secrets_of_run(run.folder.workspace, state))
            state.record.header = state.record.header.model_copy(update={"variables": variables})
            return LastRun(state, cache(events))
    return None
