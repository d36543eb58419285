"""Where a workflow's findings are: in its own text, or in one of its prompt files."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding
from specflow_ls.syntax.lines import Lines
from specflow_ls.workspace.prompt_files import prompt_path

Encoding = Literal["utf-16", "utf-32"]


class Placed(NamedTuple):
    """Lines and columns count from 0."""

    path: Path
    start: tuple[int, int]
    end: tuple[int, int]
    finding: Finding

    @property
    def key(self) -> tuple[object, ...]:
        """Steps and workflows that share a prompt file meet the same mistake in it."""
        return self.path, self.start, self.end, self.finding.code, self.finding.message


def placed_findings(path: Path, analysis: Analysis, encoding: Encoding = "utf-32") -> Iterator[Placed]:
    lines_of = cache(lambda name: Lines(analysis.text if name is None else analysis.files[name], encoding))
    seen = set()
    for finding in analysis.findings:
        name, span = finding.file or (None, finding.span)
        file = path if name is None else prompt_path(path, name)
        one = Placed(file, lines_of(name).position(span.start), lines_of(name).position(span.end), finding)
        if name is None or one.key not in seen:
            seen.add(one.key)
            yield one
