"""The fields that a workflow's schemas name. Parts of a schema that describe the same object share their fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.ide.written import unpacked
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, child, items_at, keys_at
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import outputs_type
from specflow_ls.workflow.nodes import output_schema_of
from specflow_ls.workflow.value_types import ValueType

_ON_THE_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_ON_OTHER_VALUES = ("additionalProperties", "prefixItems")
_MAPS_OF_SCHEMAS = ("$defs", "definitions", "patternProperties", "dependentSchemas")


def owner_of(field: Symbol) -> tuple[str, str]:
    """The section and the key of the node or variable whose schema has it."""
    section, name, *_ = field.owner.split("/")
    return section, name


class SchemaFields:
    def __init__(self, graph: Graph, called: Sequence[tuple[str, Graph]] = ()) -> None:
        """`called` has each graph that it calls, with its file's path. Their outputs count as fields too."""
        self._called = [(home, SchemaFields(one)) for home, one in called]
        self._outputs = {  # by the identity of `properties`
            id(outputs_type(one).options[0][0]["properties"]): home for home, one in called if one.workflow.outputs
        }
        self._schemas: dict[KeyPath, list[tuple[KeyPath, dict[str, Any]]]] = defaultdict(list)
        self._holders: dict[int, str] = {}  # by the identity of `properties`, of each one of them, and of `required`
        self._parts: defaultdict[str, dict[str | None, str]] = defaultdict(dict)  # None stands for the items
        self._same: list[tuple[str, str]] = []
        self._merged: dict[str, str] = {}
        for name, node in graph.nodes.items():
            self._walk(("nodes", name, "outputSchema"), (), output_schema_of(node))
        for name, variable in graph.workflow.variables.items():
            self._walk(("variables", name, "schema"), (), variable.schema_)
        self._unify()

    def symbol(self, whole: ValueType, key: str | int) -> Symbol | None:
        if key not in whole.fields:
            return None
        for option, _ in whole.options if self._outputs else ():
            if (home := self._outputs.get(id(option.get("properties")))) and key in option["properties"]:
                return Symbol("output", str(key), home=home)
        foreign = (one._replace(home=home) for home, fields in self._called if (one := fields.symbol(whole, key)))
        return self._own_symbol(whole, key) or next(foreign, None)

    def _own_symbol(self, whole: ValueType, key: str | int) -> Symbol | None:
        for option, _ in whole.options:
            named = properties.get(key) if isinstance(properties := option.get("properties"), dict) else None
            others = properties.values() if isinstance(properties, dict) else ()
            if key in ValueType(((option, {}),)).fields:
                for mark in (named, properties, option.get("required"), *others):
                    if holder := self._holders.get(id(mark)):
                        return Symbol("field", str(key), self._object(holder))
        return None

    def in_schemas(self, text: str, root: Node | None) -> Iterator[Occurrence]:
        for owner, parts in self._schemas.items():
            top, locate = unpacked(text, child(root, *owner))
            for path, schema in parts:
                written, holder = child(top, *path), self._object(_pointer(*owner, *path))
                fields = ValueType.of(schema, parts[0][1]).fields if "properties" in schema else {}
                others = [*items_at(written, "required"), *keys_at(written, "dependentSchemas").values()]
                for name, key in keys_at(written, "dependentRequired").items():
                    others += [key, *items_at(written, "dependentRequired", name)]
                for place, word in enumerate([*others, *keys_at(written, "properties").values()]):
                    if isinstance(word, Scalar) and (span := locate(word)):
                        symbol, defines = Symbol("field", word.text, holder), place >= len(others)
                        yield Occurrence(span, span, symbol, defines, value_type=fields.get(word.text))

    def in_value(self, text: str, value: Node | None, whole: ValueType) -> Iterator[Occurrence]:
        """The keys of a value of that type, such as a default or a scripted reply."""
        top, locate = unpacked(text, value)
        todo = [(top, whole)]
        while todo:
            node, whole = todo.pop()
            todo += [(item, whole.item) for item in items_at(node)]
            for name, key in node.keys.items() if isinstance(node, Mapping) else ():
                if part := whole.part(name):
                    todo.append((child(node, name), part))
                    if (symbol := self.symbol(whole, name)) and (span := locate(key)):
                        yield Occurrence(span, span, symbol, value_type=part)

    def is_within(self, field: Symbol, whole: ValueType, depth: int = 6) -> bool:
        """Whether a value of that type may hold the field."""
        parts = [*whole.fields.values(), *([whole.item] if "array" in whole.kinds else [])] if depth else []
        return self.symbol(whole, field.name) == field or any(self.is_within(field, one, depth - 1) for one in parts)

    def _walk(self, owner: KeyPath, path: KeyPath, schema: object) -> None:
        if not isinstance(schema, dict):
            return
        here = _pointer(*owner, *path)
        self._schemas[owner].append((path, schema))
        properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
        marks = (schema.get("properties"), schema.get("required"), *properties.values())
        self._holders |= {id(mark): here for mark in marks if isinstance(mark, dict | list)}
        self._parts[here] = {None: f"{here}/items"} if "items" in schema else {}
        self._parts[here] |= {name: f"{here}/properties/{name}" for name in properties}
        if str(schema.get("$ref")).startswith("#"):
            self._same.append((here, _pointer(*owner) + schema["$ref"][1:]))
        for key, value in schema.items():
            inner: dict[KeyPath, object] = {}
            if key in ("properties", *_MAPS_OF_SCHEMAS) and isinstance(value, dict):
                inner = {(key, name): one for name, one in value.items()}
            elif key in ("items", "contains", *_ON_THE_SAME_VALUE, *_ON_OTHER_VALUES):
                is_list = isinstance(value, list)
                inner = {(key, place): one for place, one in enumerate(value)} if is_list else {(key,): value}
            for steps, one in inner.items():
                self._walk(owner, (*path, *steps), one)
                if key in (*_ON_THE_SAME_VALUE, "dependentSchemas"):
                    self._same.append((here, _pointer(here, *steps)))
                elif key == "contains":
                    self._same.append((f"{here}/items", f"{here}/contains"))

    def _unify(self) -> None:
        """If two parts describe one object, so do their fields of the same name."""
        while self._same:
            one, other = map(self._object, self._same.pop())
            if one != other:
                self._merged[other] = one
                for key, part in self._parts.pop(other, {}).items():
                    self._same.append((self._parts[one].setdefault(key, part), part))

    def _object(self, pointer: str) -> str:
        while pointer in self._merged:
            pointer = self._merged[pointer]
        return pointer


def _pointer(*path: str | int) -> str:
    return "/".join(map(str, path))
