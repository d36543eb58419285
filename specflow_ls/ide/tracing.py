"""Infers types as the checks do, and keeps what each word turned out to be."""

from collections.abc import Sequence

from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.expressions import Key, Term
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import Inference
from specflow_ls.workflow.value_types import ValueType


class Tracer(Inference):
    def __init__(self, graph: Graph, node: str | None) -> None:
        self.parts: dict[Key, tuple[ValueType, ValueType]] = {}  # the value that each key looks into, and the part
        self.compared: list[tuple[Term, Term]] = []  # a name, and a text that it is compared with
        super().__init__(graph, node, lambda word, names: None)

    def trace(self, expression: str) -> ValueType:
        self.parts, self.compared, self.faults = {}, [], []
        return self.of_expression(expression)

    def trace_token(self, keys: Sequence[Key]) -> ValueType:
        self.parts, self.faults = {}, []
        return self.of_name(keys, "<")

    def type_of(self, keys: Sequence[str | int]) -> ValueType:
        return self.trace_token([Key(key, Span(0, 0)) for key in keys])

    def _part(self, whole: ValueType, key: Key, called: str) -> ValueType:
        if (part := whole.part(key.value)) is not None:
            self.parts[key] = whole, part
        return super()._part(whole, key, called)

    def _type(self, term: Term | None) -> ValueType:
        """Also follows `(list | first).field`, of which the checks say nothing."""
        if term and term.op == "get" and (key := term.args[1]) and type(key.value) in (str, int) and key.op == "const":
            return self._part(self._type(term.args[0]), Key(key.value, key.span), "")
        return super()._type(term)

    def _alike(self, term: Term | None, one: ValueType, other_term: Term, other: ValueType) -> None:
        if term and term.op == "name" and other_term.op == "const" and isinstance(other_term.value, str):
            self.compared.append((term, other_term))
