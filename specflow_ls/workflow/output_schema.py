"""Holds a value to a step's `outputSchema`. The library is slow to import, so only a workflow with one pays for it."""

from typing import Any

from specflow_ls.wording import one_line

_MOST_FAULTS = 5


def schema_fault(schema: dict[str, Any]) -> str | None:
    from jsonschema import SchemaError

    try:
        _dialect(schema).check_schema(schema)
    except SchemaError as error:
        return one_line(f"{error.json_path}: {error.message}")
    return None


def misfits(schema: dict[str, Any], value: object) -> list[str]:
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With a registry of its own, it fetches no `$ref` from the network.
        errors = list(_dialect(schema)(schema, registry=Registry()).iter_errors(value))
    except (Unresolvable, RecursionError) as error:
        return [one_line(f'the schema has a "$ref" that cannot be followed: {error}')]
    return [one_line(f"{error.json_path}: {error.message}") for error in errors[:_MOST_FAULTS]]


def _dialect(schema: dict[str, Any]) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema if isinstance(schema.get("$schema"), str) else {}, Draft202012Validator)
