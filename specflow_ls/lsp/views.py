"""A document as a part of a workflow: the workflow's own file, one of its prompt files, or one of its test files."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from lsprotocol import types

from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbols
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server, refusals_as_errors
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.bundled import BUNDLED
from specflow_ls.workspace.layout import is_run_draft, is_test_file, is_workflow, workflow_id
from specflow_ls.workspace.prompt_files import PromptFiles
from specflow_ls.workspace.workflow_files import read_workflow_text


class View:
    def __init__(
        self, server: Server, workflow: Document, source: Source, file: str = "", *, is_outside: bool = False
    ) -> None:
        """`file` is "" for the workflow, a prompt file's `file_key`, or a test file's URI.

        `is_outside`: it is a called workflow of the home folder or the package.
        """
        self.is_outside = is_outside
        self._server = server
        self.workflow = workflow
        self.source = source
        self.file = file
        self._documents: dict[str, Document | None] = {"": workflow}

    @property
    def document(self) -> Document:
        document = self.document_of(self.file)
        assert document, "a view is made only of a file that was read"
        return document

    @cached_property
    def tests(self) -> dict[str, str]:
        """Their texts, by URI. Another workflow may have the same id, and then they are that one's."""
        if self.is_outside:
            return {}
        server, path = self._server, self.workflow.path
        found, workspace = dict[str, str](), server.workspace_of(path)
        for test in () if is_run_draft(path) else workspace.tests_of(workflow_id(path)):
            with suppress(Refusal):
                if workspace.workflow_called(workflow_id(path)) == path:
                    document = server.document_at(test) or server.closed_document(test, read_workflow_text(test))
                    found[document.uri], self._documents[document.uri] = document.text, document
        return found

    @cached_property
    def all_symbols(self) -> Symbols:
        return self.source.symbols_with(self.tests)

    @property
    def is_of_tests(self) -> bool:
        return bool(self.file) and self.file not in self.source.files

    @property
    def symbols(self) -> Symbols:
        """Enough for this file and for definitions, which spares reading the tests."""
        return self.all_symbols if self.is_of_tests else self.source.symbols

    def at(self, position: types.Position) -> list[Occurrence]:
        return self.symbols.all_at(self.document.offset(position), self.file)

    def path_of(self, prompt: str) -> Path | None:
        """None in a run's draft, whose prompts are the run's own copies."""
        reader = self.source.facts.read_prompt
        return reader.path_of(prompt) if isinstance(reader, PromptFiles) else None

    def document_of(self, file: str) -> Document | None:
        """A prompt file has the text that was checked. Its line ends may differ, which moves no position."""
        if file not in self._documents and file in self.source.files:
            path, text = self.path_of(file), self.source.files[file]
            self._documents[file] = self._server.closed_document(path, text) if path else None
        return self._documents.get(file)

    def callee(self, home: str) -> "View | None":
        """None in a run's draft, which calls the run's own copies."""
        if is_run_draft(self.workflow.path):
            return None
        server, path = self._server, Path(home)
        is_near = not self.is_outside and path.is_relative_to(server.workspace_of(self.workflow.path).root)
        if not path.is_relative_to(BUNDLED) and (is_near or any(map(path.is_relative_to, server.folders))):
            return View(server, *server.workflow_at(path))
        source = self.source.callee(home)
        if path.is_relative_to(BUNDLED):  # which is called with more lines than the editor will show
            source = source.edited(
                document.text if (document := server.document_at(path)) else read_workflow_text(path)
            )
        return View(server, server.closed_document(path, source.text), source, is_outside=True)

    def locations(self, uses: Iterable[Occurrence]) -> list[types.Location]:
        return [document.location(use.span) for use in uses if (document := self.document_of(use.file))]


async def views_of(server: Server, identifier: types.TextDocumentIdentifier) -> list[View]:
    """A prompt file has one for each workflow that names it. Any other file costs nothing."""
    if (document := server.documents.get(identifier.uri)) is None:
        return []
    if is_workflow(document.path):
        return [View(server, document, server.source_of(document))]
    if is_test_file(document.path):
        return await run_sync(_of_tests, server, document)
    workflows = server.prompts.workflows_of(document.path)
    return await run_sync(_of_prompt, server, document, workflows) if workflows else []


def _of_tests(server: Server, document: Document) -> list[View]:
    with suppress(Refusal):
        path = server.workspace_of(document.path).workflow_called(workflow_id(document.path))
        view = View(server, *server.workflow_at(path), document.uri)
        return [view] if document.uri in view.tests else []
    return []


def _of_prompt(server: Server, document: Document, workflows: list[Path]) -> list[View]:
    views = []
    for path in workflows:
        with suppress(Refusal):
            whole = View(server, *server.workflow_at(path))
            files = (file for file in whole.source.files if whole.path_of(file) == document.path)
            views += [View(server, whole.workflow, whole.source, file) for file in files]
    return views


def answering(
    server: Server, method: str, options: object = None
) -> Callable[[Callable[[list[View], Any], object]], None]:
    """Registers the handler of a request about any part of a workflow. It runs in a thread, with at least one view."""

    def register(handler: Callable[[list[View], Any], object]) -> None:
        async def answer(params: Any) -> object:
            with refusals_as_errors():
                views = await views_of(server, params.text_document)
                return await run_sync(handler, views, params) if views else None

        server.feature(method, options)(answer)

    return register
