"""The replies of a rehearsal. A gate takes each branch to another pass once, and then the first that leads on."""

import json

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Checked, TurnStarted
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Branching, Check, Gate


def rehearsed_reply(state: State, turn: TurnStarted) -> str:
    if turn.purpose == "handoff":
        return f"Rehearsed the handoff from {turn.node}. No model was asked."
    if isinstance(node := state.node(turn.node).model, Gate):
        return json.dumps({"branchId": _branch(state, turn.node, node), "reason": "Rehearsal script."})
    return f"Rehearsed {turn.node}, activation {state.record.nodes[turn.node].activations}. No model was asked."


def rehearsed_check(state: State, name: Address, node: Branching) -> Checked:
    output = f"Rehearsed {name}. Nothing was run or looked at."
    return Checked(node=name, branch=_branch(state, name, node), reason="Rehearsal script.", output=output)


def _branch(state: State, name: Address, gate: Branching) -> str:
    node = state.node(name)

    def preference(branch: str) -> tuple[bool, ...]:
        back = node.scope.graph.leads_back(node.id, branch)
        untried_loop = back and not state.record.traversals[name, branch]
        dead_end = not node.taken(branch) and not (isinstance(gate, Check) and branch == gate.GOOD)
        return not untried_loop, state.is_spent(name, branch), dead_end, back

    return min(gate.branches, key=preference)
