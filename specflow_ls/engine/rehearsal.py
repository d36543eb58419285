"""The replies of a rehearsal."""

import json

from specflow_ls.engine.events import TurnStarted
from specflow_ls.engine.state import State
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

    def reply(self, state: State, turn: TurnStarted) -> str:
        node = self._graph.nodes[turn.node]
        if turn.purpose == "handoff":
            return f"Rehearsed the handoff from {turn.node}. No model was asked."
        if isinstance(node, Gate):
            return json.dumps({"branchId": self._branch(state, turn.node, node), "reason": "Rehearsal script."})
        return f"Rehearsed {turn.node}, activation {state.record.nodes[turn.node].activations}. No model was asked."

    def _leads_back(self, name: str, branch: str | None) -> bool:
        graph = self._graph
        edges = graph.taken(name, branch)
        return any(index in graph.loops.closing or graph.edges[index].to in self._turns_back for index in edges)

    def _branch(self, state: State, name: str, gate: Gate) -> str:
        def preference(branch: str) -> tuple[bool, ...]:
            back = self._leads_back(name, branch)
            untried_loop = back and not state.record.traversals[name, branch]
            dead_end = not self._graph.taken(name, branch)
            return not untried_loop, state.is_spent(name, branch), dead_end, back

        return min(gate.branches, key=preference)
