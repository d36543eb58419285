"""The breakpoints that a person asks for, held against the workflow."""

from collections.abc import Sequence

from specflow_ls.engine import events as ev
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.snapshot import read_state
from specflow_ls.service import control
from specflow_ls.text import quoted, suggestion
from specflow_ls.workflow.expressions import Unreadable, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import NODE_FIELDS, RUN_FIELDS, has_known_field, meaning
from specflow_ls.workflow.nodes import is_for_each


def with_breakpoints(breaks: ev.BreakpointsSet, graph: Graph, nodes: Sequence[str] | None) -> ev.BreakpointsSet:
    """`nodes` take the place of those that were named before. None leaves those."""
    if nodes is None:
        return breaks
    for node in nodes:
        find_node(graph, node)
    if not (nodes and breaks.has_debugger):  # what a debugger has left goes too, with its step and its filter
        breaks = ev.BreakpointsSet(has_debugger=breaks.has_debugger)
    kept = [one for one in breaks.breakpoints if one.by_debugger]
    named = (ev.Breakpoint(node=one) for one in dict.fromkeys(nodes))
    return breaks.model_copy(update={"breakpoints": [*named, *kept]})


def with_debugger(breaks: ev.BreakpointsSet, debugger: ev.BreakpointsSet | None) -> ev.BreakpointsSet:
    """Of an earlier debugger nothing stays, but those that a person has named do."""
    named, debugger = [one for one in breaks.breakpoints if not one.by_debugger], debugger or ev.BreakpointsSet()
    return debugger.model_copy(update={"breakpoints": [*named, *debugger.breakpoints]})


def play_to(run: Run, nodes: Sequence[str] | None) -> None:
    """Play, with other breakpoints."""
    if nodes is None:
        return control.play(run)
    breaks = with_breakpoints(run.record.breaks, read_state(run.folder).graph, nodes)
    return control.set_breakpoints(run, breaks, and_play=True)


def find_node(graph: Graph, written: str) -> tuple[Graph, str]:
    """The file that has the node, and its id there. An item's number may follow a for-each node."""
    parts, name = written.split("/"), ""
    for place, part in enumerate(parts):
        if name and parts[place - 1] == name and is_for_each(graph.nodes[name]) and _is_number(part):
            continue
        inner = graph.callee(name) if name else graph
        if inner is None or part not in inner.nodes:
            advice = suggestion(part, inner.nodes) if inner else f"{quoted(name)} calls no workflow."
            raise Refusal(f"There is no node {quoted(written)} to pause before. {advice}".strip(), "not-found")
        graph, name = inner, part
    return graph, name


def check_condition(graph: Graph, node: str, condition: str) -> None:
    if isinstance(term := read_expression(condition), Unreadable):
        raise Refusal(f"The condition cannot be read. {term.message}", "invalid-input")
    for keys in ([key.value for key in part.keys] for part in term.walk() if part.op == "name"):
        if (name := meaning(graph, node, keys)) is None:
            raise Refusal(f"There is no name {quoted(str(keys[0]))} at {quoted(node)}.", "invalid-input")
        if not has_known_field(name):
            advice = suggestion(name.field, NODE_FIELDS if name.kind == "node" else RUN_FIELDS)
            raise Refusal(f"{quoted(str(keys[0]))} has no {quoted(name.field)}. {advice}", "invalid-input")


def _is_number(part: str) -> bool:
    return part.isascii() and part.isdigit() and (part == "0" or not part.startswith("0"))
