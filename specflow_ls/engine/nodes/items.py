"""A node with `forEach`: its list, then its items, which `engine.claims` begins, and then the list of their results."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Action
from specflow_ls.engine.addresses import Address, index_of
from specflow_ls.engine.containers import Container
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.nodes.check import advance_check
from specflow_ls.engine.nodes.common import fail_with
from specflow_ls.engine.nodes.leaving import leave
from specflow_ls.engine.nodes.step import finish_step
from specflow_ls.engine.samples import sample
from specflow_ls.engine.state import State
from specflow_ls.text import counted, one_line
from specflow_ls.workflow.inference import item_type
from specflow_ls.workflow.item_lists import why_no_list
from specflow_ls.workflow.nodes import ERROR, Call, Command, Step
from specflow_ls.workflow.value_types import item_name

_MOST_TOLD = 5


def advance_items(state: State, name: Address, node: Step | Call | Command, is_idle: bool) -> Action | None:
    inside, activation = state.record.inside(name), state.record.open[name]
    if activation.caught is not None:
        return leave(state, name, ERROR, ev.NodeFailed(node=name, error=activation.caught))
    if inside.items is None:
        session = state.node(name).scope.session(node.session) if isinstance(node, Step) else None
        return ev.ItemsListed(node=name, items=listed_items(state, name, node), session=session)
    if inside.gathered is None:
        has_more = inside.next_item and (node.continue_on_error or not inside.failures)
        is_over = is_idle if inside.fatal else not (inside.open or has_more)
        return _gathered(state, inside, node) if is_over else None
    error = inside.gathered.error
    if isinstance(node, Command) and not (error and _has_broken_down(state, inside)):
        return advance_check(state, name, node) if activation.has_result else _checked(inside, node, error)
    if error:
        return fail_with(state, name, error)
    return finish_step(state, name, node) if isinstance(node, Step) else leave(state, name, None)


def listed_items(state: State, name: Address, node: Step | Call | Command) -> list[Any]:
    names, is_rehearsal, value = Names(state, name), state.record.header.rehearsal, None
    with suppress(*(EvaluationError,) if is_rehearsal else ()):
        value = names.evaluate(node.for_each)[0] if isinstance(node.for_each, str) else names.written(node.for_each)
    if is_rehearsal and (not value or why_no_list(value)):  # it is made up, and the whole flow is to be seen
        at = state.node(name)
        value = sample({"type": "array", "items": item_type(at.scope.graph, at.id)}, at.id)
    if why := why_no_list(value):
        raise EvaluationError(f'Its "forEach" {why}')
    return list(value or ())


def results(state: State, inside: Container) -> Iterator[dict[str, Any]]:
    """Of each item, as the node's output has it."""
    names, node = Names(state, inside.node), state.node(inside.node).id
    for index, item in enumerate(inside.items or ()):
        known = state.record.nodes[child] if (child := inside.child(index)) in inside.children else None
        status = known.status if known and known.status in ("success", "error") else "skipped"
        has_output = known and (
            status == "success" or (status == "error" and not isinstance(state.node(child).model, Step))
        )
        output = names.output_of(node, known.output) if known and has_output and known.output is not None else None
        yield {"item": item, "status": status, "output": output, "error": known.error if known else None}


def _gathered(state: State, inside: Container, node: Step | Call | Command) -> ev.Gathered:
    has_failed = inside.fatal or not node.continue_on_error or len(inside.failures) == len(inside.items or ())
    error = "\n".join(_account(inside)) if inside.failures and has_failed else None
    return ev.Gathered(node=inside.node, output=json.dumps([*results(state, inside)], ensure_ascii=False), error=error)


def _account(inside: Container) -> Iterator[str]:
    items, failed = inside.items or [], sorted(inside.failures.values(), key=lambda one: index_of(one.node) or 0)
    left_out = f", and {len(inside.pending):,} did not begin" if inside.pending else ""
    yield f"{len(failed):,} of {counted(len(items), 'item')} failed{left_out}."
    for failure in failed[:_MOST_TOLD]:
        item = one_line(item_name(items[index_of(failure.node) or 0]), 80)
        yield f"{failure.node} ({item}): {one_line(failure.error, 600)}"


def _has_broken_down(state: State, inside: Container) -> bool:
    """Whether an item could not be run at all. For a command that is no verdict, with or without `forEach`."""
    return bool(inside.fatal) or not all(state.record.failed[name].has_result for name in inside.failures)


def _checked(inside: Container, node: Command, error: str | None) -> ev.Checked:
    reason, *told = _account(inside) if inside.failures else [f"{counted(len(inside.items or ()), 'item')} passed."]
    return ev.Checked(node=inside.node, branch=node.BAD if error else node.GOOD, reason=reason, output="\n".join(told))
