"""The replies of a rehearsal. A gate takes each branch to another pass once, and then the first that leads on."""

import json

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import Checked, TurnStarted
from specflow_ls.engine.samples import sample
from specflow_ls.engine.scope import RunNode
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Branching, Check, Command, End, Gate, output_schema_of


def rehearsed_reply(state: State, turn: TurnStarted) -> str:
    if turn.purpose == "handoff":
        return f"Rehearsed the handoff from {turn.node}. No model was asked."
    if isinstance(node := state.node(turn.node).model, Gate):
        return json.dumps({"branchId": _branch(state, turn.node, node), "reason": "Rehearsal script."})
    if (schema := output_schema_of(node)) is not None:
        return json.dumps(sample(schema, turn.node), ensure_ascii=False)
    return f"Rehearsed {turn.node}, activation {state.record.nodes[turn.node].activations}. No model was asked."


def rehearsed_check(state: State, name: Address, node: Branching) -> Checked:
    output = f"Rehearsed {name}. Nothing was run or looked at."
    if (schema := output_schema_of(state.node(name).model)) is not None:
        output = json.dumps(sample(schema, name), ensure_ascii=False)
    branch = node.GOOD if isinstance(node, Check) and state.node(name).item else _branch(state, name, node)
    exit_code = int(branch != node.GOOD) if isinstance(node, Command) else None
    return Checked(node=name, branch=branch, reason="Rehearsal script.", output=output, exit_code=exit_code)


def _branch(state: State, name: Address, gate: Branching) -> str:
    node = state.node(name)

    def preference(branch: str) -> tuple[bool, ...]:
        back = node.scope.graph.without_conditions.leads_back(node.id, branch)
        untried_loop = back and not state.record.traversals[name, branch]
        dead_end = not node.taken(branch) and not (isinstance(gate, Check) and branch == gate.GOOD)
        return not untried_loop, state.is_spent(name, branch), dead_end, is_guarded and _only_fails(node, branch), back

    is_guarded = isinstance(gate, Gate) and gate.decider == "conditions"
    return min([gate.GOOD, gate.BAD] if isinstance(gate, Check) else gate.branches, key=preference)


def _only_fails(node: RunNode, branch: str) -> bool:
    """A gate with conditions often begins with the cases in which to give up."""
    graph = node.scope.graph
    following = (graph.nodes[name] for name in graph.downstream(*(edge.to for edge in node.taken(branch).values())))
    return {one.outcome for one in following if isinstance(one, End)} == {"failure"}
