"""The editor's breakpoints, which are lines, as those of a run, which are nodes."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from specflow_ls.dap.connection import Body
from specflow_ls.dap.sources import Sources, node_lines, node_lines_in
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import within
from specflow_ls.refusal import Refusal
from specflow_ls.service.breakpoints import check_condition, find_node
from specflow_ls.workflow.graph import Graph


@dataclass
class _Marked:
    id: int
    line: int
    condition: str
    name: str = ""  # of its node in that file, which it keeps although the lines may move
    shown: Body = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)


class EditorBreakpoints:
    def __init__(self) -> None:
        self.on_error = False
        self.first_line = 1
        self._by_file = dict[Path, list[_Marked]]()
        self._unsaved = dict[Path, str | None]()
        self._numbers = count(1)
        self._target: tuple[Graph, Sources] | None = None

    def set(self, file: Path, wanted: list[tuple[int, str]], unsaved: str | None) -> list[Body]:
        """Each is a line as the client counts, and a condition."""
        self._unsaved[file] = unsaved
        self._by_file[file] = marks = [_Marked(next(self._numbers), line, condition) for line, condition in wanted]
        return [self._place(file, mark) for mark in marks]

    def aim_at(self, graph: Graph, sources: Sources) -> list[Body]:
        """Gives those that have changed. An edit may have renamed a node, or added a call of its file."""
        self._target = graph, sources
        every = [(file, mark, mark.shown) for file, marks in self._by_file.items() for mark in marks]
        return [now for file, mark, before in every if (now := self._place(file, mark)) != before]

    def for_run(self) -> ev.BreakpointsSet:
        marks = (mark for marks in self._by_file.values() for mark in marks)
        placed = [
            ev.Breakpoint(node=node, condition=one.condition, by_debugger=True) for one in marks for node in one.nodes
        ]
        return ev.BreakpointsSet(breakpoints=placed, on_error=self.on_error, has_debugger=True)

    def _place(self, file: Path, mark: _Marked) -> Body:
        if mark.name:
            with suppress(Refusal):
                mark.nodes = self._nodes_called(mark.name, self._calls_of(file), mark.condition)
                return mark.shown
        try:
            calls, (name, line) = self._calls_of(file), self._node_at(file, mark.line)
            mark.name, mark.nodes = name, self._nodes_called(name, calls, mark.condition)
            mark.shown = {"id": mark.id, "verified": True, "line": line}
        except Refusal as refusal:
            mark.name, mark.nodes = "", []
            mark.shown = {"id": mark.id, "verified": False, "line": mark.line, "message": str(refusal)}
        return mark.shown

    def _calls_of(self, file: Path) -> list[str]:
        if self._target is None:
            raise Refusal("There is no run yet.")
        if not (calls := self._target[1].calls_of(file)):
            raise Refusal("This file is neither the run's workflow nor one that it calls.")
        return calls

    def _node_at(self, file: Path, line: int) -> tuple[str, int]:
        """With its first line."""
        text = self._unsaved[file]
        for name, lines in (node_lines(file) if text is None else node_lines_in(text)).items():
            if line - self.first_line in lines:
                return name, lines.start + self.first_line
        raise Refusal("A breakpoint goes on a line of a node.")

    def _nodes_called(self, name: str, calls: list[str], condition: str) -> list[str]:
        assert self._target
        for call in calls:
            own, _ = find_node(self._target[0], within(call, name))
        if condition:
            check_condition(own, name, condition)
        return [within(call, name) for call in calls]
