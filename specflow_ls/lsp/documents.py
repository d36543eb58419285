"""A text at one version, and positions in it."""

from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from specflow_ls.checks.memory import Memory
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.tree import Span
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import absolute


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return absolute(Path(path)) if path else None


def file_of(uri: str) -> Path:
    if (path := path_of(uri)) is None:
        raise Refusal(f"{quoted(uri)} is not a file. Save the workflow first.")
    return path


class Document:
    """An edit makes a new one, so a request that takes its time keeps the text that it was asked about."""

    def __init__(self, uri: str, path: Path, text: str, version: int | None, encoding: str) -> None:
        self.uri = uri
        self.path = path
        self.text = text
        self.version = version  # None for a file that is not open
        self.lines = Lines(text, encoding)
        self.source: Source | None = None  # see `Server.source_of`
        self.memory = Memory()  # which its later versions share
        self._encoding = encoding

    def changed(self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent]) -> "Document":
        document = self
        for change in changes:
            text = change.text
            if isinstance(change, types.TextDocumentContentChangePartial):
                start, end = document.span(change.range)
                text = document.text[:start] + text + document.text[end:]
            document = Document(self.uri, self.path, text, version, self._encoding)
        document.version, document.memory = version, self.memory
        return document

    def offset(self, position: types.Position) -> int:
        return self.lines.offset(position.line, position.character)

    def span(self, between: types.Range) -> Span:
        return Span(self.offset(between.start), self.offset(between.end))

    def position(self, offset: int) -> types.Position:
        return types.Position(*self.lines.position(offset))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.start), self.position(span.end))

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri, self.range(span))

    def text_edits(self, edits: Iterable[Edit]) -> list[types.TextEdit]:
        return [types.TextEdit(self.range(edit.span), edit.text) for edit in edits]
