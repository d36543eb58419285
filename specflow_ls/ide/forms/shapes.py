"""What a form shows of a model. It is derived from the model's JSON Schema, so a new field needs nothing here."""

import re
from functools import cache
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import BaseModel

# These stand in the open, in this order. Any other field is folded away until it has a value.
_COMMON = (
    "name", "title", "from", "branch", "to", "session", "prompt", "workflow", "with", "run", "decidedBy",
    "decisionCriteria", "duration", "outcome", "items", "tasks", "when", "maxTraversals", "transmit", "outputTag",
    "description", "defaultValue", "agentServerId", "sessions", "variables", "outputs", "command", "url", "value",
)  # fmt: skip
_COMMON_IN = {"Gate": ("branches",), "Budget": ("turns", "costUsd", "time")}
_FIRST_FOLDED = ("forEach", "promptFile", "outputSchema", "workspace", "branches")
_RARE_IN = {"Call": ("sessions",), "Command": ("session",), "Branch": ("description",)}
_LONG = ("prompt", "decisionCriteria", "handoffPrompt", "stdin", "message")
_LABELS = {"agentServerId": "Agent", "costUsd": "Cost in USD", "mcpServers": "MCP servers", "url": "URL"}

_Schema = dict[str, Any]


class ShapeOption(TypedDict):
    value: str
    label: str


class Shape(TypedDict):
    """`blank` is its value where the file has none. See `values` for what each kind holds."""

    kind: Literal["text", "flag", "choice", "json", "list", "map", "group", "either"]
    blank: Any
    isBare: NotRequired[bool]  # a text that is written without quotes if it is a number
    options: NotRequired[list[ShapeOption]]
    item: NotRequired["Shape"]  # of a list or a map
    keyStart: NotRequired[str]  # what every key of a map begins with
    fields: NotRequired[list["FieldShape"]]
    forms: NotRequired[list["Shape"]]  # of an `either`, each of another kind


class FieldShape(TypedDict):
    """A key that begins with "@" is the form's own, and no key of the file."""

    key: str
    label: str
    help: str
    example: str
    isRequired: bool
    isCommon: bool
    isLong: bool
    shape: Shape


TEXT: Shape = {"kind": "text", "blank": ""}
JSON: Shape = {"kind": "json", "blank": {"json": ""}}
_NUMBER: Shape = {"kind": "text", "blank": "", "isBare": True}


def flag(blank: bool) -> Shape:
    return {"kind": "flag", "blank": blank}


def choice(labels: dict[str, str], blank: str = "") -> Shape:
    return {"kind": "choice", "blank": blank, "options": [{"value": key, "label": one} for key, one in labels.items()]}


def group(*fields: FieldShape) -> Shape:
    return {"kind": "group", "blank": {one["key"]: one["shape"]["blank"] for one in fields}, "fields": [*fields]}


def field(key: str, label: str, shape: Shape, about: str = "", *, is_required: bool = False) -> FieldShape:
    return {
        "key": key,
        "label": label,
        "help": about,
        "example": "",
        "isRequired": is_required,
        "isCommon": True,
        "isLong": key in _LONG,
        "shape": shape,
    }


@cache
def fields_of(model: type[BaseModel]) -> list[FieldShape]:
    """Not those that can have only one value, such as `kind`."""
    schema = model.model_json_schema()
    return _fields(schema, schema.get("$defs", {}))


def _fields(model: _Schema, known: _Schema) -> list[FieldShape]:
    name, required = model.get("title", ""), model.get("required", ())
    common = [key for key in (*_COMMON, *_COMMON_IN.get(name, ()), *required) if key not in _RARE_IN.get(name, ())]
    fields = []
    for key, schema in model["properties"].items():
        if "const" not in schema and not schema.get("deprecated"):
            words = re.sub("[A-Z]", r" \g<0>", key).capitalize()
            one = field(key, _LABELS.get(key, words), _shape(schema, known), schema.get("description", ""))
            example = next(iter(schema.get("examples", ())), schema.get("default"))
            one["example"] = str(example) if type(example) in (str, int, float) else ""
            one["isRequired"], one["isCommon"] = key in required, key in common
            fields.append(one)
    order = [*common, *_FIRST_FOLDED]
    return sorted(fields, key=lambda one: order.index(one["key"]) if one["key"] in order else len(order))


def _shape(schema: _Schema, known: _Schema) -> Shape:
    forms = {one["kind"]: one for one in _forms(schema, known)}
    if "json" in forms and not forms.get("text", TEXT).get("isBare"):
        forms.pop("text", None)  # which is the same JSON in a string
    if "choice" in forms and "list" in forms:
        del forms["choice"]  # which is a list of one
    first, *others = forms.values()
    return {"kind": "either", "blank": first["blank"], "forms": [first, *others]} if others else first


def _forms(schema: _Schema, known: _Schema) -> list[Shape]:
    if "$ref" in schema:  # a model that holds itself goes on as JSON
        name = schema["$ref"].rpartition("/")[2]
        return _forms(known[name], known | {name: {"type": "object"}})
    if "discriminator" in schema:
        return [JSON]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [form for one in options for form in _forms({"default": schema.get("default")} | one, known)]
    if "enum" in schema:
        default = schema["default"] if schema.get("default") in schema["enum"] else ""
        return [choice({str(one): str(one) for one in (default, *schema["enum"])}, str(default))]
    if "type" not in schema:
        return [_NUMBER, JSON]
    types = {*schema["type"]} if isinstance(schema["type"], list) else {schema["type"]}
    forms = list[Shape]()
    if (scalars := types - {"array", "object", "null"}) == {"boolean"}:
        forms.append(flag(schema.get("default") is True))
    elif scalars:
        forms.append(_NUMBER if "integer" in scalars or "string" not in scalars else TEXT)
    if "array" in types:
        forms.append({"kind": "list", "blank": [], "item": _shape(schema.get("items", {}), known)})
    if "properties" in schema:
        forms.append(group(*_fields(schema, known)))
    elif values := schema.get("additionalProperties"):
        start = re.match(r"\^(\w*)", schema.get("propertyNames", {}).get("pattern", ""))
        item = _shape(values if isinstance(values, dict) else {}, known)
        forms.append({"kind": "map", "blank": {"rows": []}, "item": item, "keyStart": start[1] if start else ""})
    elif "object" in types:
        forms.append(JSON)
    return forms
