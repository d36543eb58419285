"""The names that can have a value at one place, and what may follow each. Tokens and expressions share them."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from specflow_ls.ide.readings import Reading
from specflow_ls.ide.tracing import Tracer
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import field_type
from specflow_ls.workflow.names import ITEM_NAMES, NODE_FIELDS, RUN_FIELDS, item_names_at, lets_at, meaning
from specflow_ls.workflow.nodes import Command
from specflow_ls.workflow.precedence import Precedence
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workflow.value_types import ValueType
from specflow_ls.workflow.variables import variable_type

_NOTES = {"sure": "", "maybe": "may have been skipped or have failed", "last-pass": "from an earlier pass"}


class Offer(NamedTuple):
    name: str
    detail: str
    about: str = ""
    has_parts: bool = False


def roots(graph: Graph, reading: Reading) -> Iterator[tuple[Literal["item", "let", "variable", "node", "run"], Offer]]:
    """The nearest nodes come first."""
    tracer = Tracer(graph, reading.node)
    for word in () if reading.is_list or reading.is_after else item_names_at(graph, reading.node):
        yield "item", _offer(word, tracer.type_of([word]), ITEM_NAMES[word])
    for key, expression in lets_at(graph, reading.node).items():
        if key == reading.let or reading.is_list:
            break  # it reads only those above it
        yield "let", Offer(key, f"{tracer.type_of([key])} · let", expression)
    for name, variable in graph.workflow.variables.items():
        if name.startswith(PREFIX):
            what = ": ".join(filter(None, ["variable", variable.title]))
            detail = f"{variable_type(variable)} · {what}" if variable.schema_ else what
            yield "variable", Offer(name.removeprefix(PREFIX), detail, variable.description)
    for name, note in _earlier(graph, reading):
        node = graph.nodes[name]
        if node.kind != "start" and (node.kind != "end" or reading.node is None):
            yield "node", Offer(name, ", ".join(filter(None, [node.kind, note])), node.title)
    yield "run", Offer("run", "the run")


def _earlier(graph: Graph, reading: Reading) -> Iterator[tuple[str, str]]:
    precedence, reader = Precedence(graph), reading.node
    if reader is None or reader not in precedence:  # then any node may yet come before it
        yield from ((name, "") for name in reversed(graph.nodes) if name != reader or reading.is_after)
        return
    place = (order := graph.loops.order).index(reader) + reading.is_after
    for name in (*reversed(order[:place]), *order[place:]):
        relation = "sure" if name == reader and reading.is_after else precedence.relation(name, reader)
        if relation in _NOTES:
            yield name, _NOTES[relation]


def parts_of(graph: Graph, reading: Reading, keys: Sequence[str | int]) -> Iterator[Offer]:
    """What may follow a name and a dot."""
    name = meaning(graph, reading.node, keys)
    if name and name.kind in ("variable", "let", "item"):
        yield from fields_of(Tracer(graph, reading.node).type_of(keys))
    if keys[1:]:
        yield from fields_of(Tracer(graph, reading.node).type_of(keys)) if name and name.kind == "node" else ()
        return
    # A variable, a node and the run may share a word.
    if (node := str(keys[0]).replace("_", "-")) in graph.nodes:
        for field, about in NODE_FIELDS.items():
            if field != "exitCode" or isinstance(graph.nodes[node], Command):
                yield _offer(field, field_type(graph, node, field), about)
    if keys[0] == "run":
        yield from (Offer(field, "text", about) for field, about in RUN_FIELDS.items())


def fields_of(whole: ValueType) -> Iterator[Offer]:
    yield from (_offer(name, part) for name, part in whole.fields.items())
    if "array" in whole.kinds:
        yield _offer("0", whole.item, "The first item.")


def _offer(name: str, part: ValueType, about: str = "") -> Offer:
    return Offer(name, str(part), part.description or about, bool(part.fields) or "array" in part.kinds)
