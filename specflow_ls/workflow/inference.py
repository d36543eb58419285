"""The types of names and expressions, and what is wrong with them. Nothing is evaluated."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from specflow_ls.syntax.tree import Span
from specflow_ls.text import closest, listed, one_line, quoted
from specflow_ls.workflow.expressions import COMPARISONS, Key, Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import NODE_FIELDS, RUN_FIELDS, item_names_at, lets_at, meaning, token_meaning
from specflow_ls.workflow.nodes import Call, Merge, branches_of, is_for_each, output_schema_of
from specflow_ls.workflow.tokens import PREFIX, TOKEN, token_name
from specflow_ls.workflow.value_types import ANY, BOOLEAN, INTEGER, NULL, NUMBER, TEXT, ValueType, kind_of, list_of
from specflow_ls.workflow.variables import variable_type

_MOST_CHOICES = 4
_MOST_LISTED = 40  # a union of more types than this is unknown anyway
_STATUS = ValueType.of({"enum": ["success", "error", "skipped", "pending"]})
_ITEM_STATUS = ValueType.of({"enum": ["success", "error", "skipped"]})
_KNOWN = WeakKeyDictionary[Graph, dict[tuple[str, str], ValueType]]()
_SIZED, _NUMBERS = ("string", "array", "object"), ("number",)
_KEEPS_ITEMS = ("select", "reject", "selectattr", "rejectattr", "sort", "unique")
_TAKES = {
    **dict.fromkeys(("length", "count", "list"), _SIZED),
    **dict.fromkeys(("first", "last", "reverse"), ("string", "array")),
    **dict.fromkeys(("abs", "round", "even", "odd"), _NUMBERS),
    **dict.fromkeys(("int", "float"), ("string", "number", "boolean")),
    **dict.fromkeys(
        ("lower", "upper", "trim", "replace", "split", "from_json", "startingwith", "endingwith"), ("string",)
    ),
    **dict.fromkeys((*_KEEPS_ITEMS, "join", "map", "max", "min", "sum"), ("array", "object")),
    "slice": ("array",),
}
_GIVES = {
    **dict.fromkeys(("length", "count", "int"), INTEGER),
    **dict.fromkeys(("abs", "round", "float", "sum"), NUMBER),
    **dict.fromkeys(("join", "lower", "upper", "trim", "replace", "string", "tojson"), TEXT),
    "split": list_of(TEXT),
}


class TypeFault(NamedTuple):
    code: str
    message: str
    span: Span
    replacements: Sequence[str] = ()  # for the text at `span`


class Inference:
    """At one node, or with None at the workflow's outputs."""

    def __init__(
        self, graph: Graph, node: str | None, nearest: Callable[[str, Collection[str]], str | None] = closest
    ) -> None:
        self.faults: list[TypeFault] = []
        self._graph, self._node, self._nearest = graph, node, nearest
        self._text, self._is_condition = "", False
        self._lets: dict[str, ValueType] = {}
        self.let_faults: dict[str, list[TypeFault]] = {}
        for key, text in lets_at(graph, node).items():
            self._lets[key], self.let_faults[key], self.faults = self.of_expression(text), self.faults, []

    @property
    def roots(self) -> list[str]:
        """Every word that a name can begin with, as an expression spells it."""
        variables = (name.removeprefix(PREFIX) for name in self._graph.workflow.variables)
        nodes = (name.replace("-", "_") for name in self._graph.nodes)
        return [*self._lets, *item_names_at(self._graph, self._node), *variables, *nodes, "run"]

    def of_expression(self, text: str, *, is_condition: bool = False) -> ValueType:
        if not isinstance(term := read_expression(text), Term):
            return ANY
        self._text, self._is_condition, found = text, is_condition, len(self.faults)
        result = self._type(term)
        if is_condition and not result.may_be("boolean") and len(self.faults) == found:
            tests = {
                "array": "| length > 0",
                "string": "!= ''",
                "integer": "> 0",
                "number": "> 0",
                "null": "is not none",
            }
            is_simple = term.op in ("name", "filter")
            fixes = [f"{text.strip()} {tests[kind]}" for kind in sorted(result.kinds) if kind in tests and is_simple]
            self._fault(
                "not-a-condition",
                f"A condition must be true or false, but this is {result}.",
                Span(0, len(text)),
                fixes,
            )
        return result

    def of_name(self, keys: Sequence[Key], text: str = "") -> ValueType:
        """`text` is the token that they are from, if they are from no expression."""
        self._text = text or self._text
        name = meaning(self._graph, self._node, [key.value for key in keys])
        if name is None or (name.kind == "let" and name.root not in self._lets):
            return self._unknown_root(keys, is_later_let=name is not None)
        if name.kind == "item":
            found = item_name_type(self._graph, self._node or "", name.root)
        elif name.kind in ("variable", "let"):
            found = (
                self._lets[name.root]
                if name.kind == "let"
                else variable_type(self._graph.workflow.variables[name.root])
            )
        elif name.field not in (fields := RUN_FIELDS if name.kind == "run" else NODE_FIELDS):
            return self._unknown_field_of(name.root if name.kind == "node" else None, keys, fields)
        else:
            found = TEXT if name.kind == "run" else field_type(self._graph, name.root, name.field)
        for place in range(len(keys) - len(name.path), len(keys)):
            found = self._part(found, keys[place], ".".join(str(key.value) for key in keys[:place]))
        return found

    def of_text(self, text: str) -> ValueType:
        """A text that is exactly one token has its value's type."""
        if not (only := TOKEN.fullmatch(text.strip())):
            return TEXT
        keys = [Key(part, Span(0, 0)) for part in token_name(only).removeprefix(PREFIX).split(".")]
        return self.of_name(keys, only[0]) if token_meaning(self._graph, self._node, token_name(only)) else TEXT

    def of_written(self, value: object) -> ValueType:
        """Of a value in `with` or in a `forEach` list, whose texts take tokens."""
        if isinstance(value, dict):
            return _object_of({key: self.of_written(part) for key, part in value.items()})
        if isinstance(value, list):
            return list_of(reduce(ValueType.__or__, map(self.of_written, value[:_MOST_LISTED])) if value else ANY)
        return self.of_text(value) if isinstance(value, str) else ValueType.of({"type": kind_of(value)})

    def _fault(self, code: str, message: str, span: Span, replacements: Sequence[str] = ()) -> ValueType:
        self.faults.append(TypeFault(code, message.strip(), span, replacements))
        return ANY

    def _choices(self, word: str, names: Collection[str]) -> tuple[str, list[str]]:
        if meant := self._nearest(word, names):
            return f"Did you mean {quoted(meant)}?", [meant]
        return f"Use one of: {listed(names)}." * bool(names), [*names] if len(names) <= _MOST_CHOICES else []

    def _unknown_root(self, keys: Sequence[Key], *, is_later_let: bool) -> ValueType:
        word, span = str(keys[0].value), keys[0].span
        if is_later_let:
            return self._fault(
                "unknown-name", f'{quoted(word)} is not computed yet. A "let" reads only those above it.', span
            )
        meant = self._nearest(word.removeprefix(PREFIX), self.roots)
        advice = (
            f"Did you mean {quoted(meant)}?"
            if meant
            else 'It is no variable, node or key of "let". A text needs quotes.'
        )
        as_text = [f"'{word}'"] * (len(keys) == 1)
        return self._fault(
            "unknown-name", f"There is no name {quoted(word)}. {advice}", span, [*filter(None, [meant]), *as_text]
        )

    def _unknown_field_of(self, node: str | None, keys: Sequence[Key], fields: Collection[str]) -> ValueType:
        called = f"Node {quoted(node)}" if node else "The run"
        if len(keys) == 1:
            wanted = f"{keys[0].value}.{next(iter(fields))}"
            return self._fault(
                "unknown-field", f"{called} is no value. Name a field of it, such as {wanted}.", keys[0].span, [wanted]
            )
        word = str(keys[1].value)
        advice, fixes = self._choices(word, fields)
        if node and word in field_type(self._graph, node, "output").fields:
            advice, fixes = f'Did you mean "output.{word}"?', [f"output.{word}"]
        return self._fault("unknown-field", f"{called} has no field {quoted(word)}. {advice}", keys[1].span, fixes)

    def _part(self, whole: ValueType, key: Key, called: str) -> ValueType:
        if (found := whole.part(key.value)) is not None:
            return found
        word, span = str(key.value), key.span
        if not whole.may_be("object"):
            advice = ' Give its node an "outputSchema".' * (called.endswith(".output") and whole.kinds == {"string"})
            return self._fault("unknown-field", f"{called} is {whole}, so it has no {quoted(word)}.{advice}", span)
        is_bare = not self._text.startswith(("<", "{{")) and self._text[span.start] not in "'\""
        if is_bare and (
            written := re.compile(r"[\w-]+").match(self._text, span.start)
        ):  # or it is read as a subtraction
            word, span = (written[0], Span(*written.span())) if written[0] in whole.fields else (word, span)
        advice, fixes = self._choices(word, whole.fields)
        if is_bare and fixes and not fixes[0].isidentifier() and self._text[span.start - 1] == ".":
            advice, span, fixes = f"Write [{fixes[0]!r}].", Span(span.start - 1, span.end), [f"[{fixes[0]!r}]"]
        elif not is_bare and not self._text.startswith(("<", "{{")):
            fixes = [*map(repr, fixes)]
        return self._fault("unknown-field", f"{called} has no field {quoted(word)}. {advice}", span, fixes)

    def _type(self, term: Term | None) -> ValueType:
        if term is None:
            return ANY
        if term.op == "const":
            return _of_kind(kind_of(term.value))
        if term.op == "name":
            return self.of_name(term.keys)
        found = len(self.faults)
        types = [self._type(one) for one in term.args[: 1 if term.op == "-" else None]]
        if term.op == "-" and len(self.faults) == found:  # or the rest of a name with a hyphen is no news
            types.append(self._type(term.args[1]))
        for operand in term.args[: 1 if term.op == "if" else 2] if term.op in ("and", "or", "not", "if") else ():
            self._check_truth(operand)
        match term.op:
            case "filter" | "test":
                return self._applied(term, types[0], types[1:])
            case "and" | "or" | "if":
                return types[-2] | types[-1] if len(self.faults) == found else ANY
            case "list":
                return list_of(reduce(ValueType.__or__, types) if types else ANY)
            case "get":
                return types[0].item if types[0].kinds == {"array"} else ANY
            case "not" | "~" | "dict":
                return {"not": BOOLEAN, "~": TEXT, "dict": ValueType.of({"type": "object"})}[term.op]
        if len(types) < 2 or (
            term.op == "+" and any(all(one.may_be(kind) for one in types) for kind in ("string", "array"))
        ):
            return types[0] if len(types) == 2 and types[0].kinds == types[1].kinds else ANY
        if not all(one.may_be("number") for one in types):
            advice = ' To join texts, use "~".' * (term.op == "+")
            return self._fault(
                "unlike-types",
                f"{quoted(term.op)} takes numbers, not {types[0]} and {types[1]}.{advice}",
                Span(0, len(self._text)),
            )
        return NUMBER

    def _check_truth(self, term: Term | None) -> None:
        """Any text counts as true, also "false"."""
        name = meaning(self._graph, self._node, [key.value for key in term.keys]) if term and term.keys else None
        variable = self._graph.workflow.variables[name.root] if name and name.kind == "variable" else None
        if term and variable and variable.schema_ is None and variable.default_value.lower() in ("true", "false"):
            word = self._text[slice(*term.span)]
            message = f'{word} is text, and any text counts as true. Give the variable "schema: {{type: boolean}}".'
            self._fault("not-a-condition", message, term.span, [f"({word} == 'true')"])
        elif term and term.op == "const" and isinstance(term.value, str) and self._is_condition:
            self._fault(
                "not-a-condition", 'This text is not compared with anything. For several values, use "in".', term.span
            )

    def _applied(self, term: Term, subject: ValueType, args: list[ValueType]) -> ValueType:
        name = term.value
        if name in _TAKES and not subject.may_be(*_TAKES[name]):
            return self._fault("unlike-types", f"{quoted(name)} cannot take {subject}.", term.span)
        if term.op == "test":
            if name in COMPARISONS and (other := term.args[1]):
                self._compare(term, subject, other, args[0])
            return BOOLEAN
        item = subject.item if subject.kinds == {"array"} else ANY
        attribute = term.args[-1] if name in (*_KEEPS_ITEMS, "join", "map", "sum") and term.args[1:] else None
        part = item
        if attribute and attribute.op == "const":
            is_one = "." not in str(attribute.value)
            part = self._part(item, Key(attribute.value, attribute.span), "An item") if is_one else ANY
        elif attribute:
            part = ANY
        if term.inner:
            part = self._applied(term.inner, part, [self._type(one) for one in term.inner.args[1:]])
        if name in (*_KEEPS_ITEMS, "list", "map"):
            return list_of(part if name == "map" else item)
        if name == "slice":
            if (count := term.args[1]) and not args[0].may_be("number"):
                return self._fault("unlike-types", f'"slice" takes a whole number, not {args[0]}.', count.span)
            return list_of(list_of(item))
        by_subject = {"reverse": subject, "default": subject | args[0] if args else ANY}
        return by_subject.get(name) or (item if name in ("first", "last", "max", "min") else _GIVES.get(name, ANY))

    def _compare(self, term: Term, left: ValueType, right_term: Term, right: ValueType) -> None:
        left_term = term.args[0]
        if term.value == "in":
            if not right.may_be(*_SIZED):
                self._fault(
                    "unlike-types", f'"in" looks into a list, a text or an object, not {right}.', right_term.span
                )
            elif right_term.op == "list":
                for one in filter(None, right_term.args):
                    self._alike(left_term, left, one, self._type(one) if one.op == "const" else ANY)
            elif right.kinds and "array" not in right.kinds and not left.may_be("string"):
                self._unlike(left_term, left, right_term, TEXT)
            elif right.kinds == {"array"} and left_term:
                self._alike(right_term, right.item, left_term, left)
        elif term.value in ("eq", "ne"):
            if right_term.op != "const" and left_term:
                self._alike(right_term, right, left_term, left)
            else:
                self._alike(left_term, left, right_term, right)
        elif not any(left.may_be(kind) and right.may_be(kind) for kind in ("number", "string")):
            self._unlike(left_term, left, right_term, right)

    def _alike(self, term: Term | None, one: ValueType, other_term: Term, other: ValueType) -> None:
        if other_term.op == "const" and other_term.value is None:
            return
        if other.kinds and not one.may_be(*other.kinds):
            self._unlike(term, one, other_term, other)
        elif other_term.op == "const" and one.enum and other_term.value not in one.enum:
            values = {str(value): value for value in one.enum if value is not None}
            advice, likely = self._choices(str(other_term.value), values)
            mark = '"' if self._text[other_term.span.start] == '"' else "'"
            fixes = [
                f"{mark}{key}{mark}" if isinstance(values[key], str) else json.dumps(values[key]) for key in likely
            ]
            what = one_line(self._text[slice(*term.span)], 80) if term and term.op == "name" else "The value"
            self._fault(
                "not-in-enum",
                f"{what} is never {json.dumps(other_term.value, ensure_ascii=False)[:80]}. {advice}",
                other_term.span,
                fixes,
            )

    def _unlike(self, term: Term | None, one: ValueType, other_term: Term, other: ValueType) -> None:
        span, fixes, value = other_term.span, [], other_term.value if other_term.op == "const" else None
        if isinstance(value, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?|true|false", value):
            fixes = [value]
        elif term and term.op == "name" and other.kinds and other.may_be("number") and one.may_be("array", "string"):
            span, fixes = term.span, [f"{self._text[slice(*term.span)]} | {'length' if one.may_be('array') else 'int'}"]
        elif value is not None and one.may_be("string"):
            fixes = [f"'{self._text[slice(*span)]}'"]
        self._fault("unlike-types", f"This compares {one} with {other}.", span, fixes)


def field_type(graph: Graph, node: str, field: str) -> ValueType:
    match field:
        case "output" if is_for_each(graph.nodes.get(source := graph.source(node) or "")):
            output = single_output_type(graph, source)
            fields = {"item": item_type(graph, source), "status": _ITEM_STATUS, "output": output, "error": TEXT | NULL}
            return list_of(_object_of(fields))
        case "output":
            return single_output_type(graph, graph.source(node) or "")
        case "branch":
            return ValueType.of({"enum": [*branches_of(graph.nodes[node]), None]})
    return {"status": _STATUS, "error": TEXT | NULL, "exitCode": INTEGER | NULL}.get(field, INTEGER)


def single_output_type(graph: Graph, node: str) -> ValueType:
    """With `forEach`, that of one item."""
    if isinstance(model := graph.nodes.get(node), Call):
        return outputs_type(callee) if (callee := graph.callee(node)) else ANY
    schema = output_schema_of(model) if model else None
    return TEXT if schema is None else _schema_type(_Same(schema))


@dataclass(frozen=True)
class _Same:
    """A schema as a key. An equal one will not do, since an editor finds a field's place by its schema's identity."""

    schema: dict[str, Any]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.schema is self.schema

    def __hash__(self) -> int:
        return id(self.schema)


@lru_cache(maxsize=2048)  # a node that an edit has left alone keeps its schema
def _schema_type(key: _Same) -> ValueType:
    return ValueType.of(key.schema)


@cache
def _of_kind(kind: str) -> ValueType:
    return ValueType.of({"type": kind})


def outputs_type(graph: Graph) -> ValueType:
    """Of a whole workflow's `outputs`."""

    def found() -> ValueType:
        inference = Inference(graph, None, lambda *_: None)
        fields = {key: inference.of_text(text) for key, text in graph.workflow.outputs.items()}
        return _object_of(fields or {"result": TEXT})

    return _once(graph, ("outputs", ""), found)


def item_type(graph: Graph, node: str) -> ValueType:
    def found() -> ValueType:
        source, inference = getattr(graph.nodes.get(node), "for_each", None), Inference(graph, "", lambda *_: None)
        if isinstance(source, str):
            return inference.of_expression(source).item
        return reduce(ValueType.__or__, map(inference.of_written, source[:_MOST_LISTED])) if source else ANY

    return _once(graph, ("item", node), found)


def item_name_type(graph: Graph, node: str, name: str) -> ValueType:
    """Of one of ITEM_NAMES, at a for-each node or a merge of items."""
    source = model.items if isinstance(model := graph.nodes.get(node), Merge) else node
    if name == "index" or source not in graph.nodes:
        return INTEGER if name == "index" else ANY
    return item_type(graph, source) if name == "item" else single_output_type(graph, source)


def _once(graph: Graph, key: tuple[str, str], find: Callable[[], ValueType]) -> ValueType:
    if key not in (known := _KNOWN.setdefault(graph, {})):
        known[key] = ANY  # for a list that is made of its own node's output
        known[key] = find()
    return known[key]


def _object_of(fields: dict[str, ValueType]) -> ValueType:
    return ValueType.of({"type": "object", "properties": fields, "additionalProperties": False})
