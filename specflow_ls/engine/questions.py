"""The questions that the engine puts to a person."""

from specflow_ls.engine import events as ev
from specflow_ls.engine import prompts
from specflow_ls.engine.state import State
from specflow_ls.wording import counted, dollars, quoted
from specflow_ls.workflow.model import Gate


def ask_for_branch(state: State, name: str, gate: Gate) -> ev.Asked:
    criteria = prompts.with_input(state, name, gate.decision_criteria).strip()
    output = state.source_output(name).strip()
    labels = _labels(state, name, gate)
    for key, branch in gate.branches.items():
        if state.is_spent(name, key) and branch.when_spent and not state.is_spent(name, branch.when_spent):
            labels[key] = f"spent, so {branch.when_spent} is taken"
    return ev.Asked(
        id=state.record.next_question_id,
        kind="gate",
        node=name,
        text=f"Gate {quoted(name)} waits for your decision.",
        choices=list(gate.branches),
        labels=labels,
        detail=criteria if output in criteria else f"{criteria}\n\n{output}".strip(),
    )


def ask_about_spent(state: State, name: str, gate: Gate, picked: str) -> ev.Asked:
    record = state.record
    times = counted(record.traversals[name, picked], "time")
    return ev.Asked(
        id=record.next_question_id,
        kind="spent-branch",
        node=name,
        text=f"Gate {quoted(name)} picked {quoted(picked)}, which is spent: it was taken {times}. Pick a branch.",
        choices=list(gate.branches),
        labels=_labels(state, name, gate),
        detail=record.nodes[name].reason or "",
    )


def ask_about_budget(state: State, next_up: ev.NodeStarted | ev.TurnStarted) -> ev.Asked | None:
    """None while the budget lasts, or if what is next takes no turn."""
    record, budget, node = state.record, state.graph.workflow.budget, state.graph.nodes[next_up.node]
    takes_no_turn = isinstance(next_up, ev.NodeStarted) and isinstance(node, Gate) and node.decided_by == "human"
    if budget is None or record.header.rehearsal or takes_no_turn:
        return None
    used, granted = record.usage, record.usage_at_grant
    if budget.turns and used.turns - granted.turns >= budget.turns:
        reached = f"{counted(budget.turns, 'turn')}, with {used.turns} taken"
    elif budget.cost_usd and round((used.cost_usd or 0) - (granted.cost_usd or 0), 9) >= budget.cost_usd:
        reached = f"{dollars(budget.cost_usd)}, with {dollars(used.cost_usd or 0)} spent"
    else:
        return None
    text = f"The run has reached its budget of {reached} in all. Play grants as much again."
    return ev.Asked(id=record.next_question_id, kind="budget", node=next_up.node, text=text, choices=[ev.PLAY])


def _labels(state: State, name: str, gate: Gate) -> dict[str, str]:
    return {
        key: "one more round" if state.is_spent(name, key) else branch.label or branch.description.strip()
        for key, branch in gate.branches.items()
    }
