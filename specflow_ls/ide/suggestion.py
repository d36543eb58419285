"""One thing that completion offers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.tree import Span

Kind = Literal[
    "key", "value", "reference", "token", "name", "field", "filter", "keyword", "skill", "file", "folder", "snippet"
]


@dataclass(frozen=True)
class Completion:
    """`text` replaces `span`. Only a snippet's text has `${1:placeholders}`. The rest is plain text."""

    label: str
    kind: Kind
    span: Span
    text: str
    detail: str = ""
    documentation: str = ""
    also: list[Edit] = field(default_factory=list)
    back: int = 0  # how far before the end of `text` the cursor is to be left
    matches: str = ""  # what typing is compared with, if that is not the label
    leads_on: bool = False  # there is more to choose once it is accepted, such as a key's value


def merged(offers: Sequence[tuple[str, list[Completion]]]) -> list[Completion]:
    """For a text with several readers, each with its offers. What holds for only some comes last, and says so."""
    found: dict[str, tuple[Completion, dict[int, str]]] = {}
    for place, (reader, each) in enumerate(offers):
        for one in each:
            found.setdefault(one.label, (one, {}))[1][place] = reader
    shared = [one for one, readers in found.values() if len(readers) == len(offers)]
    return shared + [
        replace(one, detail=f"{one.detail} (only for {', '.join(readers.values())})".strip())
        for one, readers in found.values()
        if len(readers) < len(offers)
    ]
