"""Findings as LSP diagnostics. They are written as plain JSON, since a file may have thousands."""

from functools import cache
from pathlib import Path
from typing import Any

from specflow_ls.checks.finding import UNNEEDED, Finding, InFile
from specflow_ls.lsp.documents import Document
from specflow_ls.lsp.server import Server
from specflow_ls.syntax.tree import Span

LEVELS = {"error": 1, "warning": 2, "information": 3, "info": 3, "hint": 4, "off": None}
_UNNECESSARY = 1


def publish(server: Server, document: Document, findings: list[Finding]) -> None:
    diagnostics = [diagnostic for finding in findings if (diagnostic := to_diagnostic(server, document, finding))]
    version = {} if document.version is None else {"version": document.version}
    server.notify_plainly(
        "textDocument/publishDiagnostics", {"uri": document.uri, "diagnostics": diagnostics, **version}
    )


def to_diagnostic(server: Server, document: Document, finding: Finding) -> dict[str, Any] | None:
    """None if the user has turned it off. An error keeps its level, since it stops a run whatever is shown."""
    level = finding.severity if finding.severity == "error" else server.levels.get(finding.code, finding.severity)
    if LEVELS[level] is None:
        return None
    diagnostic: dict[str, Any] = {
        "range": plain_range(document, finding.span),
        "message": finding.in_editor or finding.message,
        "severity": LEVELS[level],
        "code": finding.code,
        "codeDescription": {"href": f"{_manual()}#{finding.code}"},
        "source": "specflow",
    }
    if finding.code in UNNEEDED:
        diagnostic["tags"] = [_UNNECESSARY]
    if finding.related:
        diagnostic["relatedInformation"] = [
            {"location": {"uri": document.uri, "range": plain_range(document, span)}, "message": message}
            for span, message in finding.related
        ]
    if finding.file and (place := _in_prompt_file(server, document, finding.file)):
        diagnostic.setdefault("relatedInformation", []).append({"location": place, "message": "In the prompt file."})
    return diagnostic


def _in_prompt_file(server: Server, workflow: Document, place: InFile) -> dict[str, Any] | None:
    """None for a run's draft, whose prompts are the run's own copies."""
    if (read := server.prompts.file_of(workflow.path, place.name)) is None:
        return None
    return {"uri": (file := server.closed_document(*read)).uri, "range": plain_range(file, place.span)}


def plain_range(document: Document, span: Span) -> dict[str, Any]:
    (line, column), (end_line, end_column) = document.lines.position(span.start), document.lines.position(span.end)
    return {"start": {"line": line, "character": column}, "end": {"line": end_line, "character": end_column}}


@cache
def _manual() -> str:
    """A wheel carries its own copy of the page."""
    package = Path(__file__).parents[1]
    return (package / "checks.md" if (package / "checks.md").exists() else package.parent / "docs/checks.md").as_uri()
