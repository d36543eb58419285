"""Finds the names of called workflows in a test file, where an address such as `fix/2/review` leads to them."""

import re
from collections.abc import Iterator, Sequence

from specflow_ls.ide.called import Called
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.readings import scalars_at
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.ide.written import content
from specflow_ls.syntax.tree import Node, Scalar, Span, child, items_at, keys_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import single_output_type
from specflow_ls.workflow.nodes import Branching

_ID = re.compile(r"(?<![^/])[^/@0-9][^/@]*")  # a part of an address that is no item's number
_SCRIPTS = ("replies", "answers", "handoffs")
_EXPECTATIONS = ("prompts", "notInPrompts", "merged")


def in_addresses(text: str, graph: Graph, fields: SchemaFields, called: Sequence[Called]) -> Iterator[Occurrence]:
    homes = {id(one.graph.workflow): one.file.path for one in called if one.graph}

    def inside(address: Scalar, replies: Node | None = None) -> Iterator[Occurrence]:
        span, owner, node = content(text, address), graph, None
        if span is None or text[slice(*span)] != address.text:
            return
        for part in _ID.finditer(address.text):
            if node is not None:
                if (callee := owner.callee(node)) is None:
                    return
                owner, at = callee, Span(span.start + part.start(), span.start + part.end())
                yield Occurrence(at, at, Symbol("node", part[0], home=homes.get(id(owner.workflow), "")))
            node = part[0]
        if owner is not graph and node in owner.nodes:
            for reply in (*items_at(replies), replies):
                yield from _in_reply(text, reply, owner, node, homes.get(id(owner.workflow), ""), fields)

    root = mended_tree(text).root if homes and "/" in text else None
    for case in (child(root, "cases", name) for name in keys_at(root, "cases")):
        for section in _SCRIPTS:
            for name, key in keys_at(case, section).items():
                yield from inside(key, None if section == "handoffs" else child(case, section, name))
        expected = (key for section in _EXPECTATIONS for key in keys_at(case, "expect", section).values())
        for address in (*expected, *scalars_at(case, "expect", "path")):
            yield from inside(address)


def _in_reply(
    text: str, reply: Node | None, graph: Graph, node: str, home: str, fields: SchemaFields
) -> Iterator[Occurrence]:
    has_branches = isinstance(graph.nodes[node], Branching)
    for word in (reply, child(reply, "branch")) if has_branches else ():
        if isinstance(word, Scalar) and (span := content(text, word)):
            yield Occurrence(span, span, Symbol("branch", word.text, node, home))
    bare = [reply] if isinstance(reply, Scalar) and not has_branches else []
    for value in (child(reply, "json"), child(reply, "text"), *bare):
        yield from fields.in_value(text, value, single_output_type(graph, graph.source(node) or ""))
