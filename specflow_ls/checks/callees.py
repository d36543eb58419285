"""Reads and checks the files that a workflow calls, each once."""

from collections.abc import Callable
from dataclasses import replace
from ntpath import basename  # which takes both separators
from typing import TYPE_CHECKING

from specflow_ls.checks.context import Callee, Facts, UnknownWorkflow
from specflow_ls.checks.memory import Memory
from specflow_ls.refusal import Refusal
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.calls import DEEPEST, CalledName, own_prompt_files

if TYPE_CHECKING:
    from specflow_ls.checks.analysis import Analysis

Analyser = Callable[[str, Facts, Callable[[str], Callee | None]], "Analysis"]
_MOST_FILES = 200
_TOO_DEEP = f"Calls may lie {DEEPEST} deep at most, and these go deeper."


class Callees:
    def __init__(self, facts: Facts, analyse: Analyser) -> None:
        self._facts = facts
        self._analyse = analyse
        self._known: dict[CalledName, Callee] = {}
        self._chain: dict[str, CalledName] = {}  # the files that are being checked, by path, the outermost first

    def of(self, reference: str) -> Callee | None:
        """For a call in the file that is being checked. None if no file can be read here."""
        if (read := self._facts.read_called) is None:
            return None
        name = next(reversed(self._chain.values()), CalledName()).calling(reference)
        if name in self._known:
            return self._known[name]
        if len(self._known) >= _MOST_FILES:
            return Callee(fault=f"A run can call {_MOST_FILES} files at most.")
        try:
            file = read(name)
        except Refusal as refusal:
            return Callee(fault=str(refusal), choices=refusal.known if isinstance(refusal, UnknownWorkflow) else ())
        if file.is_first or file.path in self._chain:
            paths = [*self._chain] if file.is_first else [*self._chain][[*self._chain].index(file.path) + 1 :]
            circle = " → ".join(basename(path) for path in (file.path, *paths, file.path))
            return Callee(file.path, fault=f"A workflow cannot call itself: {circle}.", code="recursive-call")
        if len(self._chain) >= DEEPEST:
            return Callee(file.path, fault=_TOO_DEEP, code="call-too-deep")
        self._chain[file.path] = name
        memory = self._facts.memory and self._facts.memory.called.setdefault(file.path, Memory())
        facts = replace(self._facts, workflow_id=None, literal_tokens=(), read_prompt=file.read_prompt, memory=memory)
        analysis = self._analyse(file.text, facts, self.of)
        del self._chain[file.path]
        self._known[name] = _callee(name, file.path, analysis)
        return self._known[name]


def _callee(name: CalledName, path: str, analysis: "Analysis") -> Callee:
    own = own_prompt_files(analysis.files)
    files = {name.stored(): analysis.text} | {
        name.stored(file) if file in own else file: text for file, text in analysis.files.items()
    }
    depth = 1 + max((inner.depth for inner in analysis.callees.values()), default=0)
    callee = Callee(
        path, analysis.graph.workflow if analysis.graph else None, files=files, depth=depth, design=analysis.design
    )
    errors = analysis.own_errors
    if whole := next((one for one in errors if one.code in ("recursive-call", "call-too-deep")), None):
        return replace(callee, workflow=None, fault=whole.message, code=whole.code)
    if depth > DEEPEST:
        return replace(callee, workflow=None, fault=_TOO_DEEP, code="call-too-deep")
    if errors:
        line = analysis.text.count("\n", 0, errors[0].span.start) + 1
        more = f" (and {len(errors) - 1} more)" * (len(errors) > 1)
        said = f"{quoted(basename(path))} has an error in line {line}{more}: {one_line(errors[0].message, 600)}"
        return replace(callee, fault=said, code="error-in-called")
    return callee
