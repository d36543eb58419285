"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from specflow_ls.syntax.changes import Change
from specflow_ls.syntax.tree import Span

Severity = Literal["error", "warning", "hint"]

# Codes are public: never rename or reuse one. Any code that is not listed here is an error.
WARNINGS = frozenset(
    [
        "unknown-key",
        "unknown-token",
        "unknown-agent",
        "unused-tag",
        "rework-without-findings",
        "unused-variable",
        "unused-session",
        "unreachable-node",
        "branch-without-edge",
        "leads-to-no-end",
        "idle-when-spent",
        "idle-setup",
        "idle-restore",
        "needs-for-each",
        "shadowed-item",
        "unmerged-worktree",
        "may-be-absent",
        "never-true",
        "edge-bypasses-branch",
        "spent-becomes-pass",
        "empty-prompt",
        "text-in-comment",
        "empty-criteria",
        "missing-image",
        "unsupported-mode",
        "unsupported-option",
        "unsupported-image",
    ]
)
HINTS = frozenset(["pauses-when-spent", "placeholder-agent", "unknown-skill", "items-take-turns", "called-in-checkout"])
UNNEEDED = frozenset(["unused-variable", "unused-session", "unreachable-node"])  # editors fade these
MOST_FINDINGS = 5_000


class Fix:
    """Offered only once it has been tried, and has removed its finding without causing an error."""

    __slots__ = ("changes", "file", "title")

    def __init__(self, title: str, *changes: Change, file: str | None = None) -> None:
        self.title = title
        self.changes = changes
        self.file = file  # the prompt file that the changes are to, if they are not to the workflow


class InFile(NamedTuple):
    """A place in a prompt file, by the name that the workflow gives that."""

    name: str
    span: Span


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str
    span: Span
    fixes: list[Fix] = field(default_factory=list, compare=False)
    related: list[tuple[Span, str]] = field(default_factory=list, compare=False)
    file: InFile | None = None  # where it really is. `span` is then that of the file's name
    in_editor: str = field(default="", compare=False)  # in place of a message that sends the reader to a terminal
    agent: str = field(default="", compare=False)  # the id of an agent that an editor can offer to add

    @property
    def severity(self) -> Severity:
        return "hint" if self.code in HINTS else "warning" if self.code in WARNINGS else "error"


def at_most(findings: Iterable[Finding]) -> list[Finding]:
    """Stops the rules of a hopeless file early. That is an error, since one may be among what was not looked at."""
    found = list(islice(findings, MOST_FINDINGS + 1))
    if len(found) > MOST_FINDINGS:
        found[-1] = too_many(found[-1].span)
    return found


def too_many(span: Span) -> Finding:
    message = f"The file passes the limit of {MOST_FINDINGS:,} problems, so the rest was not checked."
    return Finding("too-large", message, span)
