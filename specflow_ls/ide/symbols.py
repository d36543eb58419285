"""Every name of a workflow, and each place where it is written."""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.value_types import ValueType

# A `field` is one that a schema names, and a `part` is any other piece of a value. A `fact` is what every node, or
# the run, has to tell, such as `status`.
Kind = Literal[
    "node", "session", "branch", "variable", "tag", "agent", "input", "let", "output", "field", "part", "fact", "run",
    "item", "workflow",
]  # fmt: skip


class Symbol(NamedTuple):
    kind: Kind
    name: str
    # The node of a branch, `let` or fact, the target of a tag, the node whose source an input is, a field's object.
    owner: str = ""
    home: str = ""  # the path of the called file that defines it, unless this workflow does


class Occurrence(NamedTuple):
    span: Span  # of the name alone
    whole: Span  # with a token's marks and prefix
    symbol: Symbol
    defines: bool = False
    file: str = ""  # a prompt file or test file, if it is not in the workflow
    reader: str | None = None
    keys: tuple[str | int, ...] = ()  # of the name that it is in, up to itself
    value_type: ValueType | None = None  # of a field or part
    in_expression: bool = False


def file_key(name: str) -> str:
    """One spelling for each prompt file."""
    return posixpath.normpath(name.replace("\\", "/"))


class Symbols:
    def __init__(self, found: Iterable[Occurrence]) -> None:
        unique = {(one.file, one.span, one.symbol): one for one in found}
        self.all = sorted(unique.values(), key=_place)
        self._by_symbol: defaultdict[Symbol, list[Occurrence]] = defaultdict(list)
        for occurrence in self.all:
            self._by_symbol[occurrence.symbol].append(occurrence)
        self._defined = {occurrence.symbol for occurrence in self.all if occurrence.defines}

    def at(self, offset: int, file: str = "") -> Occurrence | None:
        return next(iter(self.all_at(offset, file)), None)

    def all_at(self, offset: int, file: str = "") -> list[Occurrence]:
        """One word means several things where several nodes share it: by an anchor, a list or a prompt file."""
        end = start = bisect_right(self.all, (file, offset), key=_place)
        while start and _place(self.all[start - 1]) == _place(self.all[end - 1]):
            start -= 1
        return [one for one in self.all[start:end] if one.file == file and offset <= one.whole.end]

    def of(self, symbol: Symbol) -> list[Occurrence]:
        return self._by_symbol.get(symbol, [])

    def definitions(self, symbol: Symbol) -> list[Occurrence]:
        return [occurrence for occurrence in self.of(symbol) if occurrence.defines]

    def is_known(self, symbol: Symbol) -> bool:
        return symbol.kind in ("input", "fact", "run", "item") or bool(symbol.home) or symbol in self._defined


def _place(occurrence: Occurrence) -> tuple[str, int]:
    return occurrence.file, occurrence.whole.start
