"""A form that an agent asks a person to fill in (ACP elicitation), and the reading of an answer to it."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict

from specflow_ls.refusal import Refusal
from specflow_ls.wording import listed, quoted, suggestion

ACCEPT, DECLINE, CANCEL = "accept", "decline", "cancel"
_BOOLEANS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


class FormField(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    type: str  # string, number, integer, boolean, or array for several of the options
    title: str = ""
    description: str = ""
    required: bool = False
    options: list[str] = []
    default: Any = None
    limits: dict[str, float] = {}  # JSON Schema's minimum, maxLength and their kin

    @property
    def hint(self) -> str:
        if self.options:
            return f"{'any' if self.type == 'array' else 'one'} of: {', '.join(self.options)}"
        return {"boolean": "yes or no", "integer": "a whole number", "number": "a number"}.get(self.type, "text")

    @property
    def default_text(self) -> str:
        if isinstance(self.default, list):
            return ", ".join(map(str, self.default))
        return (
            "" if self.default is None else self.default if isinstance(self.default, str) else json.dumps(self.default)
        )

    def read(self, given: object) -> Any:
        """From typed text, or from a JSON value."""
        value = self._convert(given)
        if value is None or (
            self.options and not set(value if isinstance(value, list) else [value]) <= set(self.options)
        ):
            raise Refusal(f"{quoted(self.name)} must be {self.hint}, not {quoted(str(given))}.")
        size = len(value) if isinstance(value, str | list) else value
        for word, limit in self.limits.items():
            if size < limit if word.startswith("min") else size > limit:
                raise Refusal(f"{quoted(self.name)} is outside its {word} of {limit:g}.")
        return value

    def _convert(self, given: object) -> Any:
        if self.type == "array":
            parts = given if isinstance(given, list) else re.split(r"\s*,\s*", str(given).strip())
            return [str(part) for part in parts]
        if self.type == "boolean":
            return _BOOLEANS.get(str(given).strip().lower())
        if self.type not in ("integer", "number"):
            return str(given)
        with suppress(ValueError):
            number = int(str(given)) if self.type == "integer" else float(str(given))
            return number if isinstance(number, int) or math.isfinite(number) else None
        return None


def shortcuts(fields: list[FormField]) -> list[str]:
    """A form of one closed question is answered by its options themselves."""
    if len(fields) != 1 or fields[0].type == "array":
        return []
    options = ["yes", "no"] if fields[0].type == "boolean" else fields[0].options
    return [] if {ACCEPT, DECLINE, CANCEL} & set(options) else options


def read_answer(fields: list[FormField], choice: str, values: Mapping[str, object]) -> tuple[str, dict[str, Any]]:
    """Gives ACP's action and content. `choice` is an action, a JSON object, or the value of the only field."""
    if choice in (DECLINE, CANCEL):
        return choice, {}
    if choice != ACCEPT:
        values = {**values, **_as_values(fields, choice)}
    names = [field.name for field in fields]
    for name in values:
        if name not in names:
            raise Refusal(f"The form has no field {quoted(name)}. {suggestion(name, names)}".strip())
    content = {}
    for field in fields:
        if (given := values.get(field.name)) not in (None, ""):
            content[field.name] = field.read(given)
        elif field.default is not None:
            content[field.name] = field.default
    if missing := [field.name for field in fields if field.required and field.name not in content]:
        raise Refusal(f"The form needs a value for {listed(missing)}.")
    return ACCEPT, content


def _as_values(fields: list[FormField], choice: str) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(choice), dict):
            return parsed
    if len(fields) != 1:
        raise Refusal(f"{quoted(choice)} does not answer this question. Use {ACCEPT}, with its values, or {DECLINE}.")
    return {fields[0].name: choice}
