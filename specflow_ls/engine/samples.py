"""A value that is made from a JSON Schema, for a rehearsal."""

import math
from typing import Any

from specflow_ls.workflow.value_types import ValueType

_ITEMS, _DEEPEST, _MOST_VALUES = 2, 6, 2_000


def sample(schema: dict[str, Any], label: str) -> Any:
    return _Sampler().value(ValueType.of(schema), label, 0)


class _Sampler:
    def __init__(self) -> None:
        self._left = _MOST_VALUES  # a schema may refer to itself

    def value(self, wanted: ValueType, label: str, depth: int) -> Any:
        self._left -= 1
        option = next((one for one in wanted.options if one[0].get("type") != "null"), wanted.options[0])
        first, schema = ValueType((option,)), option[0]
        if first.enum:
            return next((value for value in first.enum if value is not None), None)
        if isinstance(examples := schema.get("examples"), list) and examples:
            return examples[0]
        is_full = depth < _DEEPEST and self._left > 0
        match next(iter(sorted(first.kinds - {"null"})), "object" if first.fields or not depth else "string"):
            case "object":
                return {key: self.value(one, key, depth + 1) for key, one in first.fields.items() if is_full}
            case "array":
                count = (
                    int(min(max(_ITEMS, _limit(schema, "minItems", 0)), _limit(schema, "maxItems", 20), 20)) * is_full
                )
                return [self.value(first.item, f"{label} {number}", depth + 1) for number in range(1, count + 1)]
            case "boolean":
                return True
            case "integer" | "number":
                lowest = max(_limit(schema, "minimum", -math.inf), _limit(schema, "exclusiveMinimum", -math.inf) + 1)
                highest = min(_limit(schema, "maximum", math.inf), _limit(schema, "exclusiveMaximum", math.inf) - 1)
                return min(max(1, lowest), highest)
        return f"Rehearsed {label}"[: int(_limit(schema, "maxLength", 200))]


def _limit(schema: dict[str, Any], key: str, otherwise: float) -> float:
    return value if isinstance(value := schema.get(key), int | float) else otherwise
