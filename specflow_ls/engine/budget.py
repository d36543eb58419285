"""Holds a run, and each call in it, to its workflow's budget. Work that has begun is never cut off for it."""

from dataclasses import replace

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.state import State
from specflow_ls.engine.usage import Usage
from specflow_ls.text import counted, dollars, duration, quoted
from specflow_ls.workflow.model import Budget
from specflow_ls.workflow.nodes import Check, Gate

_REHEARSED_PASSES = 20  # a rehearsal has no budget, and a loop may have no other end


def over_budget(state: State, next_up: ev.NodeStarted | ev.TurnStarted) -> ev.Event | None:
    record, node = state.record, state.node(next_up.node)
    if record.header.rehearsal:
        passes = known.activations if (known := record.nodes.get(next_up.node)) else 0
        error = f"The rehearsal found no way out of the loop at {quoted(next_up.node)} in {passes} passes."
        is_endless = passes >= _REHEARSED_PASSES + len(node.scope.graph.loops.closing)
        return ev.RunEnded(status="stopped", error=error) if is_endless else None
    if record.header.attempt:
        return None
    model = node.model
    asks_no_agent = (
        node.is_container or isinstance(model, Check) or (isinstance(model, Gate) and model.decider != "agent")
    )
    takes_turn, scope = isinstance(next_up, ev.TurnStarted) or not asks_no_agent, node.scope
    if (budget := state.graph.workflow.budget) and (
        reached := _reached(budget, record.usage, record.usage_at_grant, takes_turn)
    ):
        text = f"The run has reached its budget of {reached} in all."
        if budget.when_spent == "fail":
            return ev.BudgetSpent(text=f"{text} Continue grants as much again.")
        # An item is not known before it begins.
        return _asked(state, next_up.node if next_up.node in record.nodes else scope.address(node.id), text)
    while call := scope.call:
        inside = record.inside(call.address)
        used = replace(inside.usage, worked=record.usage.worked - inside.began)
        if (budget := scope.graph.workflow.budget) and (reached := _reached(budget, used, inside.granted, takes_turn)):
            text = f"{state.called(call.address)} has reached its budget of {reached} in all."
            if budget.when_spent == "fail":
                return ev.CallAborted(node=call.address, error=f"{text} Continue grants as much again.", by_budget=True)
            return _asked(state, call.address, text)
        scope = call.scope
    return None


def _asked(state: State, name: Address, text: str) -> ev.Asked:
    text += " Play grants as much again."
    return ev.Asked(id=state.record.next_question_id, kind="budget", node=name, text=text, choices=[ev.PLAY])


def _reached(budget: Budget, used: Usage, granted: Usage, takes_turn: bool) -> str | None:
    if takes_turn and budget.turns and used.turns - granted.turns >= budget.turns:
        return f"{counted(budget.turns, 'turn')}, with {used.turns} taken"
    if takes_turn and budget.cost_usd and round((used.cost_usd or 0) - (granted.cost_usd or 0), 9) >= budget.cost_usd:
        return f"{dollars(budget.cost_usd)}, with {dollars(used.cost_usd or 0)} spent"
    if budget.time and used.worked - granted.worked >= budget.time:
        return f"{duration(budget.time)}, with {duration(used.worked)} of work"
    return None
