"""What the graph's edits share, and those that need no form. `forms` has the others."""

import re
from collections import Counter
from collections.abc import Container
from functools import lru_cache

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding
from specflow_ls.ide.edge_lists import written_out
from specflow_ls.ide.migration import migrate
from specflow_ls.ide.refactorings import delete_node, removing
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.anchors import rewrite_alone
from specflow_ls.syntax.changes import Change, Remove
from specflow_ls.syntax.rewriting import Rewritten
from specflow_ls.syntax.style import Style
from specflow_ls.syntax.tree import keys_at
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN
from specflow_ls.workflow.graph import Graph


@lru_cache(maxsize=2)
def editable(source: Source) -> Source:
    """The text that the graph draws and edits: a version 1 workflow is converted, and an empty file is begun."""
    codes = {finding.code for finding in source.analysis.findings}
    if "version-1" in codes:
        return source.edited(migrate(source.text).text)
    if "empty-file" in codes:
        newline, head = Style.of(source.text, None).newline, source.text.rstrip()
        return source.edited(f"{head}{newline * bool(head)}version: 2{newline}")
    return source


def graph_of(source: Source) -> Graph:
    if (graph := source.analysis.graph) is None:
        raise Refusal("Fix the workflow's text first.")
    return graph


def edge_index(graph: Graph, edge_id: str) -> int:
    for index, edge in enumerate(graph.edges):
        if edge.id == edge_id:
            return index
    raise Refusal("The workflow has no such edge. It may have been changed or deleted.", "not-found")


def check_id(name: str, what: str) -> None:
    if not re.fullmatch(ID_PATTERN, name):
        raise Refusal(f'{quoted(name)} cannot name a {what}. Start with a letter, and use a-z, 0-9 and "-".')


def new_node_id(typed: str, taken: Container[str]) -> str:
    """It is empty if nothing was typed."""
    if name := typed.strip():
        check_id(name, "node")
    if name in taken:
        raise Refusal(f"The name {quoted(name)} is already in use.")
    return name


def new_findings(before: Analysis, after: Analysis) -> list[Finding]:
    """They are counted by code, since a message changes with the names in it."""
    added = Counter(one.code for one in after.findings) - Counter(one.code for one in before.findings)
    known, found = {one.message for one in before.findings}, []
    for finding in sorted(after.findings, key=lambda one: one.message in known):
        if added[finding.code]:
            added[finding.code] -= 1
            found.append(finding)
    return found


def remove_node(source: Source, name: str) -> Rewritten:
    """Removing may leave an error behind, or an edge into a gate could never be replaced."""
    if name in (graph := graph_of(source)).nodes:
        return rewrite_alone(source.text, delete_node(graph, name).changes)
    if name not in keys_at(source.root, "nodes"):
        raise Refusal(f"The workflow has no node {quoted(name)}.", "not-found")
    own = [index for index, edge in enumerate(graph.edges) if name in (edge.from_, edge.to)]  # its kind is unknown
    changes, entries = written_out(graph, own)
    return rewrite_alone(source.text, [*changes, *removing(name, (entries[index] for index in own))])


def remove_edge(source: Source, index: int) -> Rewritten:
    if not 0 <= index < len((graph := graph_of(source)).edges):
        raise Refusal("The workflow has no such edge.")
    return rewrite_alone(source.text, removing_edge(graph, index))


def removing_edge(graph: Graph, index: int) -> list[Change]:
    if place := graph.places.get(index):
        others = [one for one in graph.places.values() if one.entry == place.entry and one != place]
        if others and all(one.from_item == place.from_item for one in others) and place.to_item is not None:
            return [Remove(("edges", place.entry, "to", place.to_item), with_comments=True)]
        if others and all(one.to_item == place.to_item for one in others) and place.from_item is not None:
            return [Remove(("edges", place.entry, "from", place.from_item), with_comments=True)]
    changes, entries = written_out(graph, [index])
    return [*changes, Remove(("edges", entries[index]), with_comments=True)]
