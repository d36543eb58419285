"""An open text, and positions in it."""

from collections.abc import Iterable
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from specflow_ls.checks.analysis import Analysis
from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.tree import Span
from specflow_ls.workspace.layout import absolute, is_workflow


def path_of(uri: str) -> Path | None:
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return absolute(Path(path)) if path else None


class Document:
    def __init__(self, uri: str, path: Path, text: str, version: int, encoding: str) -> None:
        self.uri = uri
        self.path = path
        self.version = version
        self.is_workflow = is_workflow(path) or is_workflow(Path(to_fs_path(uri) or ""))
        self.analysis: Analysis | None = None  # of the present text, once it is known
        self._encoding = encoding
        self.lines = Lines(text, encoding)

    @property
    def text(self) -> str:
        return self.lines.text

    def change(self, version: int, changes: Iterable[types.TextDocumentContentChangeEvent]) -> None:
        for change in changes:
            text = change.text
            if isinstance(change, types.TextDocumentContentChangePartial):
                text = self.text[: self.offset(change.range.start)] + text + self.text[self.offset(change.range.end) :]
            self.lines = Lines(text, self._encoding)
        self.version, self.analysis = version, None

    def offset(self, position: types.Position) -> int:
        return self.lines.offset(position.line, position.character)

    def range(self, span: Span) -> types.Range:
        start, end = (types.Position(*self.lines.position(offset)) for offset in span)
        return types.Range(start, end)
