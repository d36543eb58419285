"""A form that an agent asks a person to fill in (ACP elicitation), and the reading of an answer to it."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict

from specflow_ls.refusal import Refusal
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workflow.value_types import as_text

ACCEPT, DECLINE, CANCEL = "accept", "decline", "cancel"
_BOOLEANS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


class FormField(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str
    type: str  # string, number, integer, boolean, or array for several of the options
    title: str = ""
    description: str = ""
    required: bool = False
    options: list[str] = []  # the values that the agent gets
    titles: dict[str, str] = {}  # of the options that have one
    descriptions: dict[str, str] = {}
    default: Any = None
    limits: dict[str, float] = {}  # JSON Schema's minimum, maxLength and their kin

    def name_of(self, option: str) -> str:
        """What a person sees and types: the option's title, unless that could mean another option."""
        title = self.titles.get(option, "").strip()
        return title if title and self._option_called(title) == option else option

    @property
    def option_lines(self) -> list[str]:
        """Of the options that have a title or a description."""
        about = {one: filter(None, [self.titles.get(one), self.descriptions.get(one)]) for one in self.options}
        return [f"{option}: {said}" for option, parts in about.items() if (said := " - ".join(parts))]

    @property
    def hint(self) -> str:
        if self.options:
            return f"{'any' if self.type == 'array' else 'one'} of: {self._as_list(self.options)}"
        return {"boolean": "yes or no", "integer": "a whole number", "number": "a number"}.get(self.type, "text")

    @property
    def default_text(self) -> str:
        if isinstance(self.default, list):
            return self._as_list(map(as_text, self.default))
        return "" if self.default is None else self.name_of(as_text(self.default))

    def read(self, given: object) -> Any:
        """From typed text, or from a JSON value. An option is given by its value or its title."""
        value = self._items(given) if self.type == "array" else self._single(given)
        if value is None:
            raise Refusal(f"{quoted(self.name)} must be {self.hint}, not {quoted(str(given))}.", "invalid-input")
        size = len(value) if isinstance(value, str | list) else value
        for word, limit in self.limits.items():
            if size < limit if word.startswith("min") else size > limit:
                raise Refusal(f"{quoted(self.name)} is outside its {word} of {limit:g}.", "invalid-input")
        return value

    def _as_list(self, options: Iterable[str]) -> str:
        return ", ".join(f'"{name}"' if "," in name else name for name in map(self.name_of, options))

    def _option_called(self, typed: str) -> str | None:
        if typed in self.options:
            return typed
        for names in ({one: one for one in self.options}, self.titles):
            if found := [option for option, name in names.items() if _loosely(name) == _loosely(typed)]:
                return found[0] if len(found) == 1 else None
        return None

    def _items(self, given: object) -> list[str] | None:
        with suppress(ValueError):
            given = json.loads(given) if isinstance(given, str) and given.lstrip().startswith("[") else given
        if not self.options:
            return list(map(as_text, given)) if isinstance(given, list) else re.split(r"\s*,\s*", str(given).strip())
        if isinstance(given, list):
            found = [self._option_called(as_text(one)) for one in given]
        else:
            found = list(self._options_in(str(given).strip(", ").split(",")))
        return None if None in found else [option for option in dict.fromkeys(found) if option is not None]

    def _options_in(self, parts: list[str]) -> Iterator[str | None]:
        """An option may have commas of its own, so the longest run of parts that names one is taken."""
        longest = max(name.count(",") for name in [*self.options, *self.titles.values()]) + 1
        while parts:
            runs = ((size, self._option_called(",".join(parts[:size]))) for size in range(longest, 0, -1))
            size, option = next((run for run in runs if run[1] is not None), (len(parts), None))
            yield option
            parts = parts[size:]

    def _single(self, given: object) -> Any:
        if self.options and (given := self._option_called(as_text(given))) is None:
            return None
        if self.type == "boolean":
            return _BOOLEANS.get(str(given).strip().lower())
        if self.type not in ("integer", "number"):
            return str(given)
        with suppress(ValueError):
            number = int(str(given)) if self.type == "integer" else float(str(given))
            return number if isinstance(number, int) or math.isfinite(number) else None
        return None


def _loosely(name: str) -> str:
    return " ".join(name.replace(",", ", ").split()).strip('"').casefold()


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
            raise Refusal(f"The form has no field {quoted(name)}. {suggestion(name, names)}".strip(), "invalid-input")
    content = {}
    for field in fields:
        if (given := values.get(field.name)) not in (None, ""):
            content[field.name] = field.read(given)
        elif field.default is not None:
            content[field.name] = field.default
    if missing := [field.name for field in fields if field.required and field.name not in content]:
        raise Refusal(f"The form needs a value for {listed(missing)}.", "invalid-input")
    return ACCEPT, content


def _as_values(fields: list[FormField], choice: str) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(parsed := json.loads(choice), dict):
            return parsed
    if len(fields) != 1:
        raise Refusal(
            f"{quoted(choice)} does not answer this question. Use {ACCEPT}, with its values, or {DECLINE}.",
            "invalid-input",
        )
    return {fields[0].name: choice}
