"""Finds a workflow's names in one of its test files."""

from collections.abc import Iterator, Sequence

from specflow_ls.engine.addresses import outermost
from specflow_ls.ide.error_recovery import mended_tree
from specflow_ls.ide.readings import scalars_at
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.ide.symbols import Kind, Occurrence, Symbol
from specflow_ls.ide.tracing import Tracer
from specflow_ls.ide.written import content
from specflow_ls.syntax.tree import Node, Scalar, Span, child, items_at, keys_at
from specflow_ls.workflow.case_addresses import pattern_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import single_output_type
from specflow_ls.workflow.names import token_meaning
from specflow_ls.workflow.nodes import Branching
from specflow_ls.workflow.tokens import PREFIX, TOKEN, token_name
from specflow_ls.workflow.variables import variable_type

_BY_NODE = (
    ("replies",),
    ("answers",),
    ("handoffs",),
    ("expect", "prompts"),
    ("expect", "notInPrompts"),
    ("expect", "merged"),
)


def in_tests(text: str, graph: Graph, fields: SchemaFields) -> Iterator[Occurrence]:
    def words(found: Sequence[Node | None], kind: Kind, owner: str = "", name: str = "") -> Iterator[Occurrence]:
        for word in found:
            if isinstance(word, Scalar) and (span := content(text, word)):
                yield Occurrence(span, span, Symbol(kind, name or word.text, owner))

    root, declared = mended_tree(text).root, graph.workflow.variables
    for case in (child(root, "cases", name) for name in keys_at(root, "cases")):
        for name, key in keys_at(case, "variables").items():
            yield from words([key], "variable", name=(full := name if name in declared else PREFIX + name))
            if full in declared:
                yield from fields.in_value(text, child(case, "variables", name), variable_type(declared[full]))
        by_node = (key for path in _BY_NODE for key in keys_at(case, *path).values())
        for address in (*by_node, *scalars_at(case, "expect", "path")):
            if span := content(text, address):  # only its first part is a node of this workflow
                first = Span(span.start, span.end - len(address.text) + len(name := outermost(address.text)))
                yield Occurrence(first, first, Symbol("node", name))
        for section, name in ((one, name) for one in ("replies", "answers") for name in keys_at(case, one)):
            replies = (*items_at(case, section, name), child(case, section, name))
            node = outermost(name)
            for reply in replies if len(pattern_of(name).ids) == 1 else ():
                if has_branches := isinstance(graph.nodes.get(node), Branching):
                    yield from words([reply, child(reply, "branch")], "branch", node)
                said = [
                    child(reply, "json"),
                    child(reply, "text"),
                    *[reply] * (isinstance(reply, Scalar) > has_branches),
                ]
                for value in said if section == "replies" and node in graph.nodes else ():
                    yield from fields.in_value(text, value, single_output_type(graph, graph.source(node) or ""))
        for name, key in keys_at(case, "expect", "outputs").items():
            yield from words([key], "output")
            token = TOKEN.fullmatch(graph.workflow.outputs.get(name, "").strip())
            if token and (named := token_meaning(graph, None, token_name(token))):
                value, keys = child(case, "expect", "outputs", name), token_name(token).removeprefix(PREFIX).split(".")
                yield from fields.in_value(text, value, Tracer(graph, None).type_of(keys))
                yield from words([value], "branch", named.root) if named[::2] == ("node", "branch") else ()
