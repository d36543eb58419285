"""Writes new YAML in the style of the text around it."""

import json
import re
from dataclasses import dataclass

from specflow_ls.syntax.changes import Verbatim
from specflow_ls.syntax.lines import line_start
from specflow_ls.syntax.tree import Bare, Mapping, Node, Scalar, to_data

_SAFE_ANYWHERE = re.compile(r"[\w<][\w<>./ ()-]*(?<! )")
_SAFE_IN_A_BLOCK = re.compile(r"(?!.*(: | #))[\w<][^\x00-\x1f\x7f-\x9f]*(?<![: ])")


@dataclass(frozen=True)
class Style:
    newline: str
    indent: int
    is_json: bool

    @classmethod
    def of(cls, text: str, root: Node | None) -> "Style":
        newline = found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
        if not isinstance(root, Mapping):
            return cls(newline, 2, False)
        widths = (
            column(text, next(iter(value.keys.values())).start) - column(text, root.keys[name].start)
            for name, value in root.values.items()
            if isinstance(value, Mapping) and value.keys and not value.flow
        )
        is_json = root.flow and all(text[key.start] == '"' for key in root.keys.values())
        return cls(newline, next((width for width in widths if width > 0), 2), is_json)

    def flow(self, value: object, *, in_brackets: bool = True) -> str:
        if isinstance(value, Verbatim):
            return value.text
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.flow(key)}: {self.flow(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.flow, value)) + "]"
        if isinstance(value, str) and not self.is_json and is_plain(value, in_brackets=in_brackets):
            return value
        return json.dumps({} if value is None else value, ensure_ascii=False)

    def entry(self, key: str, value: object, at: int) -> list[str]:
        head = f"{' ' * at}{self.flow(key)}:"
        inner = at + self.indent
        if value is None or value == {}:
            return [head]
        if isinstance(value, dict):
            return [head, *(line for name, item in value.items() for line in self.entry(name, item, inner))]
        if isinstance(value, list) and value:
            return [head, *(line for item in value for line in self.item(item, inner, inner + 2))]
        if isinstance(value, str) and re.fullmatch(r"(\S.*\n)+", value):
            return [f"{head} |", *(" " * inner + line for line in value.splitlines())]
        return [f"{head} {self.flow(value, in_brackets=False)}"]

    def item(self, value: object, dash: int, at: int) -> list[str]:
        if isinstance(value, dict) and value:
            first, *rest = [line for name, item in value.items() for line in self.entry(name, item, at)]
        else:
            first, rest = " " * at + self.flow(value, in_brackets=False), []
        return [f"{first[:dash]}-{first[dash + 1 :]}", *rest]


def exactly(data: object) -> object:
    """What `to_data` gave, in a form that is written back with the same numbers, nulls and empty maps."""
    if isinstance(data, dict):
        return {key: exactly(value) for key, value in data.items()} or Verbatim("{}")
    if isinstance(data, list):
        return [*map(exactly, data)]
    return Verbatim(data or "null") if data is None or isinstance(data, Bare) else data


def is_plain(text: str, *, in_brackets: bool) -> bool:
    """Whether `text` means itself without quotes."""
    safe = (_SAFE_ANYWHERE if in_brackets else _SAFE_IN_A_BLOCK).fullmatch(text)
    return bool(safe) and type(to_data(Scalar(0, 0, text, True))) is str and text != "<<"


def column(text: str, offset: int) -> int:
    return offset - line_start(text, offset)
