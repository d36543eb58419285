"""Holds a run to its budget. Work that has begun is never cut off for it."""

from specflow_ls.engine import events as ev
from specflow_ls.engine.state import State
from specflow_ls.text import counted, dollars, duration, quoted
from specflow_ls.workflow.nodes import Check, Gate

_REHEARSED_PASSES = 20  # a rehearsal has no budget, and a loop may have no other end


def over_budget(state: State, next_up: ev.NodeStarted | ev.TurnStarted) -> ev.Event | None:
    record, budget, node = state.record, state.graph.workflow.budget, state.node(next_up.node).model
    if record.header.rehearsal:
        passes = record.nodes[next_up.node].activations
        error = f"The rehearsal found no way out of the loop at {quoted(next_up.node)} in {passes} passes."
        is_endless = passes >= _REHEARSED_PASSES + len(state.graph.loops.closing)
        return ev.RunEnded(status="stopped", error=error) if is_endless else None
    if budget is None or record.header.attempt:
        return None
    asks_no_agent = isinstance(node, Check) or (isinstance(node, Gate) and node.decider != "agent")
    takes_turn = isinstance(next_up, ev.TurnStarted) or not asks_no_agent
    used, granted = record.usage, record.usage_at_grant
    if takes_turn and budget.turns and used.turns - granted.turns >= budget.turns:
        reached = f"{counted(budget.turns, 'turn')}, with {used.turns} taken"
    elif takes_turn and budget.cost_usd and round((used.cost_usd or 0) - (granted.cost_usd or 0), 9) >= budget.cost_usd:
        reached = f"{dollars(budget.cost_usd)}, with {dollars(used.cost_usd or 0)} spent"
    elif budget.time and used.worked - granted.worked >= budget.time:
        reached = f"{duration(budget.time)}, with {duration(used.worked)} of work"
    else:
        return None
    text = f"The run has reached its budget of {reached} in all."
    if budget.when_spent == "fail":
        return ev.BudgetSpent(text=f"{text} Continue grants as much again.")
    text += " Play grants as much again."
    return ev.Asked(id=record.next_question_id, kind="budget", node=next_up.node, text=text, choices=[ev.PLAY])
