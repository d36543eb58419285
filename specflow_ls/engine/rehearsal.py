"""The replies of a rehearsal."""

import json

from specflow_ls.engine.decide import is_spent
from specflow_ls.engine.events import TurnStarted
from specflow_ls.engine.record import Record
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Gate


class Script:
    """A gate takes each branch that leads to another pass once, then the first that leads on."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._turns_back: set[str] = set()  # nodes after which another pass is certain
        for name in reversed(graph.loops.order):
            node = graph.nodes[name]
            ways: list[str | None] = [*node.branches] if isinstance(node, Gate) else [None]
            if all(self._leads_back(name, way) for way in ways):
                self._turns_back.add(name)

    def reply(self, record: Record, turn: TurnStarted) -> str:
        node = self._graph.nodes[turn.node]
        if turn.purpose == "handoff":
            return f"Rehearsed the handoff from {turn.node}. No model was asked."
        if isinstance(node, Gate):
            return json.dumps({"branchId": self._branch(record, turn.node, node), "reason": "Rehearsal script."})
        return f"Rehearsed {turn.node}, activation {record.nodes[turn.node].activations}. No model was asked."

    def _leads_back(self, name: str, branch: str | None) -> bool:
        graph = self._graph
        edges = graph.taken(name, branch)
        return any(index in graph.loops.closing or graph.edges[index].to in self._turns_back for index in edges)

    def _branch(self, record: Record, name: str, gate: Gate) -> str:
        def preference(branch: str) -> tuple[bool, ...]:
            back = self._leads_back(name, branch)
            untried_loop = back and not record.traversals[name, branch]
            dead_end = not self._graph.taken(name, branch)
            return not untried_loop, is_spent(record, name, gate, branch), dead_end, back

        return min(gate.branches, key=preference)
