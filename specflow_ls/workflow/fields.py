"""The field types that the models share, and how YAML scalars become them."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from specflow_ls.syntax.json_text import load_json
from specflow_ls.syntax.tree import Bare
from specflow_ls.workflow.edge_lists import MOST_ADDED

ID_PATTERN = "[a-z][a-z0-9-]*"
VARIABLE_PATTERN = "specflow_[A-Za-z0-9_]+"
UNLIMITED = "unlimited"
LET_PATTERN = "[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE_TOKEN = f"<{VARIABLE_PATTERN}>|\\{{\\{{{VARIABLE_PATTERN}\\}}\\}}"
TAG_PATTERN = "[A-Za-z_][A-Za-z0-9_.-]*"


def _boolean(value: object) -> object:
    if isinstance(value, Bare) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    return value


def _unquoted(value: object) -> object:
    """Where a field takes no text, quotes change nothing."""
    return Bare(value) if isinstance(value, str) and re.fullmatch(r"true|false|-?[0-9]+(\.[0-9]+)?", value) else value


def _bound(value: object) -> int | str | None:
    if value is None or (isinstance(value, str) and re.fullmatch(f"{UNLIMITED}|{_VARIABLE_TOKEN}", value)):
        return value and str(value)
    with suppress(ValueError):
        return whole_number(value)
    raise ValueError(f'a whole number, the token of an integer variable, or "{UNLIMITED}"')


def _node_id(value: object) -> str:
    if isinstance(value, str):
        return str(value)
    raise ValueError(f"a node's id, or a list of ids. Lists may stand for up to {MOST_ADDED:,} edges")


def one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


def as_json_text(value: object) -> object:
    """A list or a map, as the JSON that it would be given as on a command line."""
    return json.dumps(as_json(value), ensure_ascii=False) if isinstance(value, dict | list) else value


def _flag(value: object) -> bool:
    if isinstance(flag := _boolean(_unquoted(value)), bool):
        return flag
    raise ValueError("true or false")


def whole_number(value: object) -> int:
    if type(value) is int:
        return value
    if isinstance(value := _unquoted(value), Bare) and len(value) < 20:
        if value.startswith(("0x", "0o")):
            return int(value, 0)
        if isinstance(_boolean(value), str) and float(value).is_integer():
            return int(float(value))
    raise ValueError("a whole number")


def _option(value: object) -> str | bool:
    value = _boolean(value)
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    raise ValueError("text, true or false")


_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|s|m|h|d) ?"


def seconds(value: object) -> float:
    if isinstance(value, str) and re.fullmatch(f"(?:{_DURATION_PART})+", value):
        return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_DURATION_PART, value))
    raise ValueError("a time with its unit, such as 90s, 20m or 1h30m")


def _amount(value: object) -> float:
    if (
        isinstance(value := _unquoted(value), Bare)
        and isinstance(_boolean(value), str)
        and not value.startswith(("0x", "0o"))
    ):
        return float(value)
    raise ValueError("a number")


def _command_line(value: object) -> str | list[str]:
    if isinstance(value, str) or (isinstance(value, list) and all(isinstance(part, str) for part in value)):
        return str(value) if isinstance(value, str) else list(map(str, value))
    raise ValueError("a list of the program and its arguments, or a line for the shell")


def as_json(value: object) -> object:
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    if isinstance(value, Bare) and isinstance(value := _boolean(value), Bare):
        return (
            int(value, 0)
            if value.startswith(("0x", "0o"))
            else int(value)
            if value.lstrip("+-").isdigit()
            else float(value)
        )
    return value


def _argument(value: object) -> object:
    """A scalar stays as it was typed, since only the variable's schema says how to read it."""
    return as_json(value) if isinstance(value, dict | list) else "" if value is None else str(value)


def _items(value: object) -> object:
    if isinstance(value, str | list):
        return _argument(value)
    raise ValueError("an expression that gives a list, or a list")


def _json_schema(value: object) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(schema := load_json(value) if isinstance(value, str) else as_json(value), dict):
            return schema
    raise ValueError("a JSON Schema, as a map or as JSON in a string")


_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Text = Annotated[str, _ANY_SCALAR]
OneOrMore = Annotated[list[Text], BeforeValidator(one_or_more, json_schema_input_type=Text | list[Text])]
Flag = Annotated[bool, BeforeValidator(_flag)]
Whole = Annotated[int, BeforeValidator(whole_number)]
Bound = Annotated[
    int | str | None,
    PlainValidator(_bound),
    WithJsonSchema(
        {"type": ["integer", "string"], "minimum": 1, "pattern": f"^([0-9]+|{UNLIMITED}|{_VARIABLE_TOKEN})$"}
    ),
]
EdgeEnd = Annotated[
    str,
    PlainValidator(_node_id),
    WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1}),
]
Amount = Annotated[float, BeforeValidator(_amount)]
Seconds = Annotated[
    float, BeforeValidator(seconds), WithJsonSchema({"type": "string", "pattern": f"^({_DURATION_PART})+$"})
]
OptionValue = Annotated[str | bool, PlainValidator(_option), _ANY_SCALAR]
CommandLine = Annotated[
    str | list[str],
    PlainValidator(_command_line),
    WithJsonSchema({"type": ["string", "boolean", "array"], "items": {"type": ["string", "number", "boolean"]}}),
]
JsonValue = Annotated[Any, PlainValidator(as_json), WithJsonSchema({})]
Argument = Annotated[Any, PlainValidator(_argument), WithJsonSchema({})]
Items = Annotated[str | list[Any] | None, PlainValidator(_items), WithJsonSchema({"type": ["string", "array"]})]
JsonSchema = Annotated[dict[str, Any], PlainValidator(_json_schema), WithJsonSchema({"type": ["object", "string"]})]

_T = TypeVar("_T")
_GUARD = "guard"
# A field that holds a run back, and whose loss nothing else would show. A misspelling of its key is an error.
Guard = Annotated[_T, _GUARD]


def keyed_by(pattern: str) -> dict[str, Any]:
    """Patterns go to the schema only. The checks hold ids to them, so a bad id hides no other error."""
    return {"propertyNames": {"pattern": f"^{pattern}$"}}


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=to_camel, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: object) -> object:
        if isinstance(data, dict) and None in data.values():
            known = cls.described_keys()
            return {key: value for key, value in data.items() if value is not None or key not in known}
        return {} if data is None else data

    @classmethod
    def described_keys(cls) -> dict[str, str]:
        """Each key as it is written in a file, with its description."""
        return {field.alias or name: field.description or "" for name, field in cls.model_fields.items()}

    @classmethod
    def guard_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items() if _GUARD in field.metadata]
