"""The replies of a rehearsal."""

import json

from specflow_ls.engine.events import Checked, TurnStarted
from specflow_ls.engine.state import State
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Branching, Check, Gate


class Script:
    """A gate takes each branch that leads to another pass once, then the first that leads on."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def reply(self, state: State, turn: TurnStarted) -> str:
        node = self._graph.nodes[turn.node]
        if turn.purpose == "handoff":
            return f"Rehearsed the handoff from {turn.node}. No model was asked."
        if isinstance(node, Gate):
            return json.dumps({"branchId": self._branch(state, turn.node, node), "reason": "Rehearsal script."})
        return f"Rehearsed {turn.node}, activation {state.record.nodes[turn.node].activations}. No model was asked."

    def check(self, state: State, name: str, node: Branching) -> Checked:
        output = f"Rehearsed {name}. Nothing was run or looked at."
        return Checked(node=name, branch=self._branch(state, name, node), reason="Rehearsal script.", output=output)

    def _branch(self, state: State, name: str, gate: Branching) -> str:
        def preference(branch: str) -> tuple[bool, ...]:
            back = self._graph.leads_back(name, branch)
            untried_loop = back and not state.record.traversals[name, branch]
            dead_end = not self._graph.taken(name, branch) and not (isinstance(gate, Check) and branch == gate.GOOD)
            return not untried_loop, state.is_spent(name, branch), dead_end, back

        return min(gate.branches, key=preference)
