"""Pauses before a node, for a breakpoint or a debugger's step, and at a failure.

A node pauses once it is open and has its `let`, so that a condition and a debugger see all that it will.
"""

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address, holder, holders, is_inside
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.names import Names
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.engine.scope import RunNode
from specflow_ls.engine.state import State
from specflow_ls.text import one_line, quoted, tail
from specflow_ls.workflow.names import Site, names_at
from specflow_ls.workflow.nodes import Start


def pause_before(state: State, name: Address) -> ev.Asked | None:
    record, breaks = state.record, state.record.breaks
    if not (breaks.breakpoints or breaks.stepping) or record.header.attempt:
        return None
    node = state.node(name)
    if (record.open[name].has_begun if name in record.open else name in record.let_pass) or node.resolving:
        return None
    where = f"{node.model.kind} {quoted(shown_address(record, name))}"
    if (why := why_breakpoint_holds(state, node)) is not None:
        return _asked(record, name, f"It is at a breakpoint, before {where}.", why)
    is_step = breaks.stepping and not isinstance(node.model, Start) and _ends_step(record, breaks.stepping, name)
    return _asked(record, name, f"It has stepped to {where}.").model_copy(update={"is_step": True}) if is_step else None


def pause_at_failure(state: State, failure: ev.NodeFailed) -> ev.Asked | None:
    """At the innermost node, since the calls around it only pass its failure on."""
    record = state.record
    if not record.breaks.on_error or record.header.attempt:
        return None
    while (inside := record.nodes[failure.node].inside) and not inside.merge and inside.failures:
        failure = inside.fatal or next(iter(inside.failures.values()))
    if failure.node in record.let_pass:
        return None
    called = f"{state.node(failure.node).model.kind.capitalize()} {quoted(shown_address(record, failure.node))}"
    return _asked(record, failure.node, f"{called} has failed, and Play ends the run.", tail(failure.error))


def why_breakpoint_holds(state: State, node: RunNode) -> str | None:
    """Empty for one with no condition. A condition that cannot be computed holds, so that nothing runs unseen."""
    for one in breakpoints_at(state, node):
        if not one.condition:
            return ""
        try:
            holds, readings = Names(state, node.address).evaluate(one.condition, is_condition=True)
        except EvaluationError as error:
            return str(error)
        if holds:
            return f"{one_line(one.condition, 300)} is true" + f": {readings}" * bool(readings) + "."
    return None


def breakpoints_at(state: State, node: RunNode) -> list[ev.Breakpoint]:
    """One on a for-each node is for the node as a whole, unless its condition is about an item."""

    def applies(one: ev.Breakpoint) -> bool:
        if is_named(one.node, node.address):
            return not (node.has_items and _is_about_item(node, one.condition))
        whole = holder(node.address) if node.item else None
        return whole is not None and is_named(one.node, whole) and _is_about_item(node, one.condition)

    return [*filter(applies, state.record.breaks.breakpoints)]


def is_named(written: str, address: str) -> bool:
    """`fix/review` names that node in each item and each activation of `fix`."""
    (*around, own), (*wanted, last) = address.split("/"), written.split("/")
    for part in (part.partition("@")[0] for part in around):
        if wanted[:1] == [part]:
            del wanted[0]
        elif not part.isdigit():
            return False
    return not wanted and last == own


def _is_about_item(node: RunNode, condition: str) -> bool:
    names = names_at(node.scope.graph, Site((), condition, "condition", node.id)) if condition else ()
    return any(name.kind in ("item", "let") for name in names)


def _ends_step(record: Record, stepping: ev.Stepping, name: Address) -> bool:
    """A step stays in its call or item for as long as that is open, while the other items go on."""
    origin = stepping.node
    if origin is None or stepping.how == "to":
        return True
    if name == origin and record.nodes[name].activations <= stepping.activation:
        return False
    around = [one for one in holders(origin) if one in record.open]
    if stepping.how == "out" and (holder(origin) is None or holder(origin) in around):
        return False
    home = around[0] if around else None
    is_deeper = stepping.how == "into" and (home is None or is_inside(name, home))
    return holder(name) == home or is_deeper


def _asked(record: Record, name: Address, text: str, detail: str = "") -> ev.Asked:
    return ev.Asked(
        id=record.next_question_id, kind="breakpoint", node=name, text=text, choices=[ev.PLAY], detail=detail
    )
