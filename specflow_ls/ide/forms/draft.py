"""A form's edit while it is worked out: the texts so far, and what the form is to say about them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.anchors import rewrite_alone
from specflow_ls.syntax.changes import Change
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import KeyPath, Node
from specflow_ls.workflow.graph import Graph


class FieldProblem(TypedDict):
    """`path` leads to a field of the form, and is empty if the problem is in none."""

    path: list[str | int]
    severity: Literal["error", "warning", "hint"]
    message: str


class Draft:
    def __init__(self, source: Source) -> None:
        self.before = self.source = source
        self.others: dict[tuple[str, str], tuple[str | None, str]] = {}  # old and new text, by workflow and file
        self.typed_files: set[tuple[str, str]] = set()  # those of `others` that the person has edited as such
        self.faults: list[FieldProblem] = []  # while there is one, nothing can be written
        self.places: dict[KeyPath, KeyPath] = {}  # where the form's fields are in the file
        self.hidden: list[str] = []  # the keys of fields that do not apply now
        self.examples: dict[str, str] = {}  # what a field stands for while it is blank
        self.notes: dict[str, str] = {}  # what will be written because of a field
        self.node: str | None = None  # the id of the node that the form is about
        self.edge: str | None = None  # or the key of its edge

    @property
    def root(self) -> Node | None:
        """Without running the checks."""
        return parse(self.source.text).root

    @property
    def graph(self) -> Graph:
        assert self.source.analysis.graph, "no change breaks the syntax"
        return self.source.analysis.graph

    def text_after(self, *changes: Change) -> str:
        text = rewrite_alone(self.source.text, changes).text
        if not parse(text).complete:
            raise Refusal("This has a character that YAML does not allow, or does not fit in here.")
        return text

    def change(self, *changes: Change) -> None:
        self.source = self.source.edited(self.text_after(*changes))

    def change_file(self, workflow: str, file: str, old: str | None, new: str) -> None:
        """`workflow` is a caller's path, or "". `file` is a prompt file's key, a test file's path, or ""."""
        self.others[workflow, file] = self.others.get((workflow, file), (old, new))[0], new

    def complain(self, field: KeyPath, message: str) -> None:
        self.faults.append({"path": [*field], "severity": "error", "message": message})

    @contextmanager
    def at(self, *field: str | int) -> Iterator[None]:
        """A refusal becomes a fault of that field, and the rest goes on, so that the form can show all at once."""
        try:
            yield
        except Refusal as refusal:
            self.complain(field, str(refusal))
