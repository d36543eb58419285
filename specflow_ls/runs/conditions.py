"""What a run's conditions came to. The journal has their results, and the workflow their words."""

from contextlib import suppress
from typing import NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, without_numbers
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import first_text
from specflow_ls.text import one_line
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import branches_of
from specflow_ls.workflow.reading import graph_in


class Evaluated(NamedTuple):
    subject: str  # such as "branch urgent", or "edge to fix"
    edges: list[int]  # those that it decides on
    when: str
    holds: bool
    why: str  # the names that it read, with their values

    def __str__(self) -> str:
        read = f": {one_line(self.why, 300)}" if self.why else ""
        return f"{self.subject} is {'' if self.holds else 'not '}taken, as {one_line(self.when)} is {self._word}{read}"

    @property
    def _word(self) -> str:
        return "true" if self.holds else "false"


def graph_at(run: Run, revision: int) -> Graph | None:
    """None if the snapshot is lost, which is no reason to stop telling of the run."""
    if revision > 1:
        revised = run.record.revisions[revision - 2]
        return graph_in(revised.text, revised.files, revised.reading)
    with suppress(Refusal):
        return graph_in(first_text(run.folder), run.first_header.files, run.first_header.reading)
    return None


def file_of(graph: Graph | None, address: str) -> tuple[Graph | None, str]:
    """The graph that has this node, given the one that was started, and its id there. An item has its node's."""
    *calls, name = without_numbers(address).split("/")
    for call in calls:
        graph = graph.callee(call) if graph else None
    return graph, name


def evaluated_anywhere(started: Graph | None, event: ev.NodeFinished) -> list[Evaluated]:
    """Also in a called file, whose edges are then meant."""
    graph, name = file_of(started, event.node)
    return evaluated(graph, event.model_copy(update={"node": Address(name)}))


def evaluated(graph: Graph | None, event: ev.BranchPicked | ev.NodeFinished) -> list[Evaluated]:
    if graph is None or event.node not in graph.nodes:
        return []
    if isinstance(event, ev.BranchPicked):
        branches = branches_of(graph.nodes[event.node])
        return [
            Evaluated(f"branch {key}", graph.taken(event.node, key), branches[key].when, one.holds, one.why)
            for key, one in (event.conditions or {}).items()
            if key in branches
        ]
    return [
        Evaluated(f"edge to {graph.edges[index].to}", [index], graph.edges[index].when, one.holds, one.why)
        for index, one in (event.conditions or {}).items()
        if index in graph.outgoing[event.node]
    ]
