"""Which workflows name which prompt files, and what their last checks found in those."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding
from specflow_ls.workflow.nodes import Step
from specflow_ls.workspace.prompt_files import PromptFiles

_FILE_NAME = re.compile(r"[\w./-]{1,300}\.(?:md|txt)\b")


@dataclass(frozen=True)
class _Checked:
    reader: PromptFiles
    files: dict[Path, tuple[str | None, list[Finding]]]  # the text is None if it was not read


class PromptIndex:
    def __init__(self) -> None:
        self._checked: dict[Path, _Checked] = {}  # only the workflows that name a file

    def workflows_of(self, file: Path) -> list[Path]:
        return sorted(workflow for workflow, checked in self._checked.copy().items() if file in checked.files)

    def sharing(self, file: Path) -> list[Path]:
        """Also those that reach it through a link."""
        real, checked = os.path.realpath(file), self._checked.copy()
        return sorted(workflow for workflow, one in checked.items() if real in map(os.path.realpath, one.files))

    def is_current(self, workflow: Path) -> bool:
        return workflow not in self._checked or self._checked[workflow].reader.are_current()

    def readable(self, workflow: Path) -> list[Path]:
        files = self._checked[workflow].files if workflow in self._checked else {}
        return [path for path, (text, _) in files.items() if text is not None]

    def file_of(self, workflow: Path, name: str) -> tuple[Path, str] | None:
        """With the text that was checked."""
        if (checked := self._checked.get(workflow)) is None:
            return None
        text, _ = checked.files.get(path := checked.reader.path_of(name), (None, []))
        return None if text is None else (path, text)

    def findings_in(self, file: Path) -> tuple[str | None, list[Finding]]:
        """Those of all its workflows that have read the same text as the last one to read it."""
        results = [checked.files[file] for checked in self._checked.values() if file in checked.files]
        text = next((read for read, _ in reversed(results) if read is not None), None)
        return text, [*dict.fromkeys(one for read, findings in results if read == text for one in findings)]

    def note(self, workflow: Path, reader: object, analysis: Analysis | None) -> list[Path]:
        """Gives the files whose diagnostics may have changed. A workflow with broken syntax keeps its files."""
        before = earlier.files if (earlier := self._checked.pop(workflow, None)) else {}
        files: dict[Path, tuple[str | None, list[Finding]]] = {}
        if analysis and isinstance(reader, PromptFiles):
            files = (
                _files_of(reader, analysis)
                if analysis.graph
                else {path: (None, []) for path in (*before, *_named(reader, analysis.text))}
            )
            self._checked |= {workflow: _Checked(reader, files)} if files else {}
        return [path for path in before | files if before.get(path) != files.get(path)]


def _named(reader: PromptFiles, text: str) -> list[Path]:
    """In a text that cannot be parsed."""
    return [reader.path_of(name) for name in _FILE_NAME.findall(text)] if "promptFile" in text else []


def _files_of(reader: PromptFiles, analysis: Analysis) -> dict[Path, tuple[str | None, list[Finding]]]:
    steps = (node for node in analysis.graph.nodes.values() if type(node) is Step) if analysis.graph else ()
    paths = {name: reader.path_of(name) for step in steps for name in step.prompt_file}
    files = {path: (analysis.files.get(name), list[Finding]()) for name, path in paths.items()}
    for finding in analysis.findings if files else ():
        if finding.file:
            files[paths[finding.file.name]][1].append(replace(finding, span=finding.file.span, related=[], file=None))
    return files
