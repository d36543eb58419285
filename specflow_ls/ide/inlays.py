"""Inlay hints: a gate's loop count, and what a step's last activation took."""

from collections.abc import Iterator

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record
from specflow_ls.ide.source import Source
from specflow_ls.syntax.tree import keys_at
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Branch, Gate, bound_variable, branches_of
from specflow_ls.workflow.tokens import PREFIX


def inlays(source: Source, last_run: Record | None) -> Iterator[tuple[int, str]]:
    """Each with its offset, which is just after the colon of the node's key."""
    for name, key in keys_at(source.root, "nodes").items():
        node = source.graph.nodes.get(name) if source.graph else None
        ran = last_run.nodes.get(Address(name)) if last_run else None
        notes = []
        for branch, about in branches_of(node).items() if node else ():
            if about.max_traversals and source.graph:
                bound = _bound(source.graph, name, branch, about, last_run if ran else None)
                if last_run and ran:
                    notes.append(f"{branch} {last_run.traversals[Address(name), branch]} of {bound}")
                else:
                    notes.append(f"{branch} {bound if bound == UNLIMITED else f'up to {bound}'}")
        if not isinstance(node, Gate) and last_run and ran and not last_run.header.rehearsal and ran.last_usage.seconds:
            notes.append(str(ran.last_usage))
        if notes:
            yield key.end + source.text.startswith(":", key.end), ", ".join(notes)


def _bound(graph: Graph, node: str, key: str, branch: Branch, run: Record | None) -> str:
    """A variable has the run's value, or else its default."""
    if (variable := bound_variable(branch)) is None:
        return str(branch.max_traversals)
    declared, values = graph.workflow.variables.get(variable), run.header.variables if run else {}
    name, has_value = variable.removeprefix(PREFIX), declared and values.get(variable, declared.default_value).strip()
    return f"{graph.bound(node, key, values)} ({name})" if has_value else name
