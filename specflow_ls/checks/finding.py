"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

from specflow_ls.syntax.tree import Span

Severity = Literal["error", "warning"]

# Codes are public: never rename or reuse one.
WARNINGS = frozenset(["unknown-key", "unknown-token", "unknown-agent"])


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    span: Span

    @property
    def severity(self) -> Severity:
        return "warning" if self.code in WARNINGS else "error"
