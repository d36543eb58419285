"""The lists and arguments that follow from a run's variables alone, so that a bad one is refused before any work."""

from collections.abc import Iterator, Mapping

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.evaluation import EvaluationError
from specflow_ls.engine.nodes.call import checked_arguments
from specflow_ls.engine.nodes.items import listed_items
from specflow_ls.engine.state import State, header_without_run
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import names_at, sites
from specflow_ls.workflow.nodes import Call, Check, Command, Step, is_container, is_for_each
from specflow_ls.workflow.tokens import TOKEN


def foreseen_faults(graph: Graph, values: Mapping[str, str], prefix: str = "") -> Iterator[str]:
    """Only of nodes that no gate or condition keeps from running, since those may be there to guard them."""
    if not (due := [name for name in _unguarded(graph) if is_container(graph.nodes[name])]):
        return
    state, unknown = State(graph, header_without_run(graph, values)), set[tuple[object, ...]]()
    for site in (site for site in sites(graph) if site.node in due):
        named, tokens = names_at(graph, site), [] if site.is_expression else TOKEN.findall(site.text)
        if len(named) < len(tokens) or any(name.kind != "variable" for name in named):
            unknown.add(site.path[1:3])
    for name, node in ((Address(name), graph.nodes[name]) for name in due):
        try:
            if isinstance(node, Step | Call | Command) and is_for_each(node):
                if (name, "forEach") not in unknown:
                    listed_items(state, name, node)
            elif (callee := graph.callee(name)) and (name, "with") not in unknown:
                yield from foreseen_faults(callee, checked_arguments(state, name, callee.workflow), f"{prefix}{name}/")
        except EvaluationError as error:
            yield f"{node.kind.capitalize()} {quoted(prefix + name)} would fail: {error}"


def _unguarded(graph: Graph) -> list[str]:
    found, todo = {*graph.starts}, [*graph.starts]
    for name in todo:  # which grows
        node = graph.nodes[name]
        edges = (graph.edges[index] for index in graph.taken(name, node.GOOD if isinstance(node, Check) else None))
        is_guard = isinstance(node, Check) and len(graph.ways(name)) > 1
        for target in (edge.to for edge in edges if not (edge.when or is_guard) and edge.to not in found):
            found.add(target)
            todo.append(target)
    return todo
