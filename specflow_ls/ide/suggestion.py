"""One thing that completion offers."""

from dataclasses import dataclass, field
from typing import Literal

from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.tree import Span

Kind = Literal["key", "value", "reference", "token", "skill", "file", "folder", "snippet"]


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
