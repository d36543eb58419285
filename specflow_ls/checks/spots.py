"""A stretch of a value, and where it is written: in the workflow, or in a prompt file."""

from typing import NamedTuple

from specflow_ls.checks.finding import Finding, Fix, InFile
from specflow_ls.syntax.changes import Edit, Put
from specflow_ls.syntax.tree import KeyPath, Span


class Spot(NamedTuple):
    span: Span  # in the workflow: the stretch itself if `is_exact`, or else its value or key
    is_exact: bool
    path: KeyPath
    value: str
    part: Span  # of the value
    file: InFile | None = None

    def finding(
        self, code: str, message: str, fixes: list[Fix], related: list[tuple[Span, str]] | None = None
    ) -> Finding:
        return Finding(code, message, self.span, fixes, related or [], self.file)

    def replacing(self, title: str, text: str) -> list[Fix]:
        if self.file:
            return [Fix(title, Edit(self.file.span, text), file=self.file.name)]
        # Quotes and brackets mean something to YAML, so a text with any is written anew, in a style that can hold it.
        if self.is_exact and all(letter.isalnum() or letter in "_.-<>" for letter in text) and self.part.start:
            return [Fix(title, Edit(self.span, text))]
        return [Fix(title, Put(self.path, self.value[: self.part.start] + text + self.value[self.part.end :]))]


def occurrence(text: str, needle: str, number: int, start: int = 0, end: int | None = None) -> Span | None:
    """Counting from 0."""
    at = start - len(needle)
    for _ in range(number + 1):
        if not needle or (at := text.find(needle, at + len(needle), end)) < 0:
            return None
    return Span(at, at + len(needle))
