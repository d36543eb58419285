"""`# specflow: ignore[code, …]` silences warnings and hints, never errors.

It covers the entry that starts on its own line, or on the next one. Above the first key it covers the file.
"""

import re
from collections import defaultdict

from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.comments import comments, is_block_text
from specflow_ls.syntax.lines import line_around, line_start
from specflow_ls.syntax.style import Style
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Span, entries_around

_IGNORE = re.compile(r"#\s*specflow:\s*ignore\[([^\]\r\n]*)\]")
_NEXT_CONTENT = re.compile(r"(?:\s|#[^\r\n]*)*")


def without_ignored(findings: list[Finding], text: str, root: Mapping) -> list[Finding]:
    if not findings or not _IGNORE.search(text):
        return findings
    first_key = min((key.start for key in root.keys.values()), default=0)
    everywhere: set[str] = set()
    by_line: defaultdict[int, set[str]] = defaultdict(set)  # by the offset at which the line starts
    for comment in comments(text, root, Span(0, len(text))):
        if ignore := _IGNORE.search(text, *comment):
            line = line_around(text, comment.start)[0]
            is_alone = not text[line_start(text, line) : comment.start].strip(" \t")
            if is_alone and (gap := _NEXT_CONTENT.match(text, comment.end)):
                line = line_around(text, gap.end())[0]
            (everywhere if comment.start < first_key else by_line[line]).update(re.split(r"[,\s]+", ignore[1]))

    def is_ignored(finding: Finding) -> bool:
        starts = (start for _, start, _ in entries_around(root, finding.span.start))
        lines = (line_around(text, start)[0] for start in (finding.span.start, *starts))
        return finding.code in everywhere or any(finding.code in by_line.get(line, ()) for line in lines)

    return [finding for finding in findings if finding.severity == "error" or not is_ignored(finding)]


def ignoring_fix(finding: Finding, text: str, root: Node) -> Fix:
    """The comment goes above the finding's line, or above its key if that line is part of a text."""
    at = finding.span.start
    for _, start, value in entries_around(root, at):
        if isinstance(value, Scalar) and (is_block_text(text, value) or value.start < line_around(text, at)[0]):
            at = start
    start, end = line_start(text, at), line_around(text, at)[1]
    indent = text[start : end - len(text[start:end].lstrip())]
    comment = f"{indent}# specflow: ignore[{finding.code}]{Style.of(text, None).newline}"
    return Fix(f"Ignore {finding.code} here", Edit(Span(start, start), comment))
