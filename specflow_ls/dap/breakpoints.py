"""The editor's breakpoints, which are lines, as those of a run, which are nodes."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from specflow_ls.dap.connection import Body
from specflow_ls.dap.sources import Sources, node_lines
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
    shown: Body = field(default_factory=dict)
    nodes: list[str] = field(default_factory=list)


class EditorBreakpoints:
    def __init__(self) -> None:
        self.on_error = False
        self.first_line = 1
        self._by_file = dict[Path, list[_Marked]]()
        self._numbers = count(1)
        self._target: tuple[Graph, Sources] | None = None

    def set(self, file: Path, wanted: list[tuple[int, str]]) -> list[Body]:
        """Each is a line as the client counts, and a condition."""
        self._by_file[file] = marks = [_Marked(next(self._numbers), line, condition) for line, condition in wanted]
        return [self._place(file, mark) for mark in marks]

    def aim_at(self, graph: Graph, sources: Sources) -> list[Body]:
        """Gives those that have changed. One that has its node keeps it, although the lines may have moved since."""
        self._target = graph, sources
        unplaced = [
            (file, mark, mark.shown) for file, marks in self._by_file.items() for mark in marks if not mark.nodes
        ]
        return [now for file, mark, before in unplaced if (now := self._place(file, mark)) != before]

    def for_run(self) -> ev.BreakpointsSet:
        marks = (mark for marks in self._by_file.values() for mark in marks)
        placed = [
            ev.Breakpoint(node=node, condition=one.condition, by_debugger=True) for one in marks for node in one.nodes
        ]
        return ev.BreakpointsSet(breakpoints=placed, on_error=self.on_error, has_debugger=True)

    def _place(self, file: Path, mark: _Marked) -> Body:
        try:
            line, mark.nodes = self._nodes_at(file, mark)
            mark.shown = {"id": mark.id, "verified": True, "line": line + self.first_line}
        except Refusal as refusal:
            mark.shown = {"id": mark.id, "verified": False, "line": mark.line, "message": str(refusal)}
        return mark.shown

    def _nodes_at(self, file: Path, mark: _Marked) -> tuple[int, list[str]]:
        if self._target is None:
            raise Refusal("There is no run yet.")
        graph, sources = self._target
        if not (calls := sources.calls_of(file)):
            raise Refusal("This file is neither the run's workflow nor one that it calls.")
        for name, lines in node_lines(file).items():
            if mark.line - self.first_line in lines:
                for call in calls:
                    own, _ = find_node(graph, within(call, name))
                if mark.condition:
                    check_condition(own, name, mark.condition)
                return lines.start, [within(call, name) for call in calls]
        raise Refusal("A breakpoint goes on a line of a node.")
