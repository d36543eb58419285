"""Version 1 to 2, as edits, so that comments and prompts stay byte for byte."""

import re
from collections.abc import Iterator

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Append, Change, Edit, Move, Put, Remove, RenameKey
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import Rewritten, rewrite
from specflow_ls.syntax.tree import Mapping, Node, Scalar, Span, child, items_at, keys_at, text_at
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Variable, free_name
from specflow_ls.workflow.nodes import Gate
from specflow_ls.workflow.tokens import PREFIX


def migrate(text: str) -> Rewritten:
    """A version 2 text is given back as it is."""
    tree = parse(text)
    if tree.problems:
        raise Refusal(f"It is not valid YAML: {tree.problems[0].message}")
    version = child(tree.root, "version")
    if not isinstance(tree.root, Mapping) or not isinstance(version, Scalar) or version.text not in ("1", "2"):
        raise Refusal('It is no workflow with "version: 1".')
    if version.text == "2":
        return Rewritten(text, [])
    root = tree.root
    inputs = [name for name in keys_at(root, "nodes") if text_at(root, "nodes", name, "kind") == "input"]
    changes: list[Change] = [*_aliases(text, root), Put(("version",), 2), *_bounds(root), *_edges(root, inputs)]
    changes += [*_start(root, inputs), *_variables(root, inputs)]
    return rewrite(text, [*changes, *_bounds_before_closing_steps(rewrite(text, changes).text, root)])


def _aliases(text: str, root: Mapping) -> list[Edit]:
    """From the last to the first, so that no offset moves. These are most of the edits, and need no parsing."""
    nodes = (keys_at(root, "nodes", name) for name in keys_at(root, "nodes"))
    spans = {Span(keys["num"].start, keys["num"].end) for keys in nodes if "num" in keys and "alias" not in keys}
    return [Edit(span, text[slice(*span)].replace("num", "alias")) for span in sorted(spans, reverse=True)]


def _closes(edge: Node) -> bool:
    return (text_at(edge, "loopback") or "").lower() == "true"


def _bound(edge: Node) -> int | None:
    written = text_at(edge, "maxTraversals") or ""
    return int(written) if re.fullmatch("[0-9]{1,9}", written) else 1 if _closes(edge) else None


def _bounds(root: Mapping) -> Iterator[Change]:
    bounds: dict[tuple[str, str], int] = {}
    for edge in items_at(root, "edges"):
        gate, branch = text_at(edge, "from") or "", text_at(edge, "branch") or ""
        if branch in keys_at(root, "nodes", gate, "branches") and (bound := _bound(edge)) is not None:
            bounds[gate, branch] = min(bound, bounds.get((gate, branch), bound))
    return (Put(("nodes", gate, "branches", key, "maxTraversals"), bound) for (gate, key), bound in bounds.items())


def _edges(root: Mapping, inputs: list[str]) -> Iterator[Change]:
    for index, edge in reversed(list(enumerate(items_at(root, "edges")))):
        if text_at(edge, "from") in inputs:
            yield Remove(("edges", index))
        else:
            yield from (Remove(("edges", index, key)) for key in ("loopback", "maxTraversals") if child(edge, key))


def _start(root: Mapping, inputs: list[str]) -> Iterator[Change]:
    nodes = keys_at(root, "nodes")
    led_to = {
        text_at(edge, "to")
        for edge in items_at(root, "edges")
        if text_at(edge, "from") not in inputs and not _closes(edge)
    }
    firsts = [name for name in nodes if text_at(root, "nodes", name, "kind") == "step" and name not in led_to]
    start = free_name("start", nodes)
    yield Put(("nodes", start), {"kind": "start"}, before=next((name for name in nodes if name not in inputs), None))
    for first in reversed(firsts):
        yield Append(("edges",), {"from": start, "to": first}, after=-1)


def _variables(root: Mapping, inputs: list[str]) -> Iterator[Change]:
    taken = set(keys_at(root, "variables"))
    if inputs and not taken:
        yield Remove(("variables",))
    for name in inputs:
        variable = text_at(root, "nodes", name, "variableName") or PREFIX + re.sub(r"\W", "_", name)
        if variable in taken:
            raise Refusal(f"The variable {quoted(variable)} is defined twice. Remove one definition first.")
        taken.add(variable)
        written = ["alias" if key == "num" else key for key in keys_at(root, "nodes", name)]
        yield from (Remove(("nodes", name, key)) for key in written if key not in Variable.described_keys())
        yield RenameKey(("nodes", name), variable)
        yield Move(("nodes", variable), "variables", before="sessions")


def _bounds_before_closing_steps(text: str, root: Mapping) -> Iterator[Change]:
    """Where a step's edge closes a loop, its bound goes to the branch that leads there."""
    by_step = {text_at(edge, "from"): _bound(edge) for edge in items_at(root, "edges") if _closes(edge)}
    if not any(text_at(root, "nodes", name or "", "kind") == "step" for name in by_step):
        return
    for _ in by_step:
        analysis = analyse(text, Facts())
        fixes = (fix for finding in analysis.findings if finding.code == "unbounded-loop" for fix in finding.fixes)
        if (fix := next(fixes, None)) is None or analysis.graph is None or not isinstance(put := fix.changes[0], Put):
            break
        change = Put(put.path, _bound_ahead(analysis.graph, str(put.path[1]), str(put.path[3]), by_step) or 1)
        text = rewrite(text, [change], analysis.tree).text
        yield change
    graph = analyse(text, Facts()).graph
    for name, node in graph.nodes.items() if graph else ():
        for key in node.branches if isinstance(node, Gate) else ():
            if graph and (bound := _bound_ahead(graph, name, key, by_step)) and bound < (graph.bound(name, key) or 0):
                yield Put(("nodes", name, "branches", key, "maxTraversals"), bound)


def _bound_ahead(graph: Graph, gate: str, branch: str, by_step: dict[str | None, int | None]) -> int | None:
    """That of the first closing edge which the branch leads to, by way of steps alone."""
    todo = [graph.edges[index].to for index in graph.taken(gate, branch) if index not in graph.loops.closing]
    for step in (name for name in todo if graph.nodes[name].kind == "step"):
        if step in by_step:
            return by_step[step]
        todo += [to for index in graph.outgoing[step] if (to := graph.edges[index].to) not in todo]
    return None
