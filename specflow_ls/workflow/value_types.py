"""What a JSON Schema says of a value: its kinds, its fields and its items. Where it does not say, all is allowed."""

import json
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from specflow_ls.text import listed

_MOST_OPTIONS, _DEEPEST = 32, 8
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
_WORDS = {"string": "text", "array": "list"}

_Schema = dict[str, Any]


def kind_of(value: object) -> str:
    return _KINDS.get(type(value), "null")


def as_text(value: object) -> str:
    """As a value goes into a text: text as it is, and all else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True, eq=False)
class ValueType:
    """The value fits one of `options`. Each is a schema without references or choices, with its root."""

    options: tuple[tuple[_Schema, _Schema], ...]

    @classmethod
    def of(cls, schema: object, root: _Schema | None = None) -> "ValueType":
        if isinstance(schema, ValueType):
            return schema
        top = root or (schema if isinstance(schema, dict) else {})
        return cls(tuple((option, top) for option in _flattened(schema, top, 0, [_MOST_OPTIONS * _DEEPEST])))

    def __or__(self, other: "ValueType") -> "ValueType":
        options = self.options + other.options
        return ValueType(options) if len(options) <= _MOST_OPTIONS else ANY

    @cached_property
    def kinds(self) -> frozenset[str]:
        """JSON Schema's words. Empty if the kind is not known."""
        each = [_kinds(option) for option, _ in self.options]
        return frozenset().union(*each) if all(each) else frozenset()

    def may_be(self, *kinds: str) -> bool:
        alike = {"integer", "number"} if {"integer", "number"} & {*kinds} else set()
        return not self.kinds or not self.kinds.isdisjoint({*kinds, *alike})

    @cached_property
    def enum(self) -> list[Any] | None:
        each = [_enum(option) for option, _ in self.options]
        return None if None in each else [value for values in each for value in values or ()]

    @property
    def description(self) -> str:
        return next((str(option["description"]) for option, _ in self.options if option.get("description")), "")

    @cached_property
    def fields(self) -> dict[str, "ValueType"]:
        """Those that are named."""
        found: dict[str, ValueType] = {}
        for option, root in self.options:
            for name, schema in (dict.fromkeys(_listed(option, "required")) | _mapped(option, "properties")).items():
                found[name] = found[name] | ValueType.of(schema, root) if name in found else ValueType.of(schema, root)
        return found

    @cached_property
    def item(self) -> "ValueType":
        lists = [(option, root) for option, root in self.options if "array" in (_kinds(option) or {"array"})]
        each = [ANY if "prefixItems" in option else ValueType.of(option.get("items"), root) for option, root in lists]
        return reduce(ValueType.__or__, each) if each else ANY

    def part(self, key: str | int) -> "ValueType | None":
        """None if there is sure to be no such part."""
        if str(key) in self.fields:
            return self.fields[str(key)]
        if str(key).lstrip("-").isdigit() and self.may_be("array"):
            return self.item
        for option, root in self.options:
            more, is_object = option.get("additionalProperties"), "object" in (_kinds(option) or {"object"})
            is_open = more not in (None, False) or {"patternProperties", "if", "dependentSchemas"} & option.keys()
            if is_object and (is_open or (more is None and not _mapped(option, "properties"))):
                return ValueType.of(None if "patternProperties" in option else more, root)
        return None

    def __str__(self) -> str:
        if self.enum:
            return "one of " + listed([*dict.fromkeys(json.dumps(value, ensure_ascii=False) for value in self.enum)])
        items = f" of {_words(self.item.kinds)}" if self.kinds == {"array"} and self.item.kinds else ""
        return _words(self.kinds) + items


def _words(kinds: frozenset[str]) -> str:
    return " or ".join(_WORDS.get(kind, kind) for kind in sorted(kinds, key=lambda one: (one == "null", one))) or "any"


def list_of(item: ValueType) -> ValueType:
    return ValueType.of({"type": "array", "items": item})


def _listed(schema: _Schema, key: str) -> list[Any]:
    return (
        value if isinstance(value := schema.get(key), list) and (key != "required" or all(map(_is_text, value))) else []
    )


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _mapped(schema: _Schema, key: str) -> _Schema:
    return value if isinstance(value := schema.get(key), dict) else {}


def _enum(option: _Schema) -> list[Any] | None:
    if "const" in option or option.get("type") == "null":
        return [option.get("const")]
    return _listed(option, "enum") or None


def _kinds(option: _Schema) -> frozenset[str]:
    if written := option.get("type"):
        return frozenset(map(str, written if isinstance(written, list) else [written]))
    implied = [kind for key, kind in (("properties", "object"), ("items", "array")) if key in option]
    return frozenset(implied or map(kind_of, _enum(option) or ()))


def _flattened(schema: object, root: _Schema, depth: int, effort: list[int]) -> list[_Schema]:
    effort[0] -= 1
    if not isinstance(schema, dict) or depth > _DEEPEST or effort[0] < 0:
        return [{}]
    options = [{key: part for key, part in schema.items() if key not in ("$ref", "allOf", "anyOf", "oneOf")}]
    groups = [[one] for one in _listed(schema, "allOf")] + [_listed(schema, "anyOf"), _listed(schema, "oneOf")]
    for group in filter(None, [*groups, [_referred(schema["$ref"], root)] if "$ref" in schema else []]):
        choices = [choice for one in group for choice in _flattened(one, root, depth + 1, effort)]
        if len(options := [_both(option, choice) for option in options for choice in choices]) > _MOST_OPTIONS:
            return [{}]
    return options if effort[0] >= 0 else [{}]


def _both(one: _Schema, other: _Schema) -> _Schema:
    properties = _mapped(other, "properties") | _mapped(one, "properties")
    required = _listed(one, "required") + _listed(other, "required")
    return (
        other | one | ({"properties": properties} if properties else {}) | ({"required": required} if required else {})
    )


def _referred(reference: object, root: _Schema) -> object:
    """Only a plain pointer is followed. Any other reference leaves the type unknown."""
    first, *keys = str(reference).split("/")
    found: object = root if first == "#" else None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


ANY, TEXT, BOOLEAN, INTEGER, NUMBER, NULL = (
    ValueType.of({"type": kind} if kind else {}) for kind in ("", "string", "boolean", "integer", "number", "null")
)


def item_name(item: object) -> str:
    """For lists and messages. An object goes by its `name`, if it has one."""
    name = item.get("name") if isinstance(item, dict) else None
    return name if isinstance(name, str) and name.strip() else as_text(item)
