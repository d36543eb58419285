"""Values as the protocol's trees, which a client opens one level at a time."""

import json
from typing import Any, NamedTuple

from specflow_ls.dap.connection import Body
from specflow_ls.engine.evaluation import Absent
from specflow_ls.refusal import Refusal
from specflow_ls.text import counted, inert, one_line
from specflow_ls.workflow.value_types import kind_of

_WIDEST = 2_000  # characters in a row. A longer text opens into pieces
_MOST_AT_ONCE = 200  # of a list's items, above which a client asks for pages


class _Entry(NamedTuple):
    value: Any
    expression: str | None  # empty for a scope, whose keys are names themselves


class VariableTree:
    """References hold until the run goes on."""

    def __init__(self) -> None:
        self._entries = list[_Entry]()

    def scope(self, name: str, values: dict[str, Any]) -> Body:
        return {"name": name, "variablesReference": self._refer(values, ""), "expensive": False}

    def children(self, reference: int, only: str | None, start: int, count: int) -> list[Body]:
        if not 0 < reference <= len(self._entries):
            raise Refusal("The run has gone on since that value was shown.", "outdated")
        value, expression = self._entries[reference - 1]
        if only == ("indexed" if isinstance(value, dict) else "named"):
            return []
        if isinstance(value, str):
            rows = [{"name": name, "value": piece, "variablesReference": 0} for name, piece in _pieces(value)]
            return rows[start : start + count if count else None]
        parts = [*(value.items() if isinstance(value, dict) else enumerate(value))]
        return [
            {"name": one_line(str(key)), **self._row(part, _expression_of(expression, key))}
            for key, part in parts[start : start + count if count else None]
        ]

    def result(self, value: Any, expression: str, *, is_whole: bool) -> Body:
        """`is_whole`: for the console and the clipboard, where a text is not cut to one row."""
        row = self._row(value, f"({expression})")
        row.pop("evaluateName", None)
        shown = row.pop("value")
        if is_whole and isinstance(value, str):
            return {"result": inert(value), "type": "string", "variablesReference": 0}
        return {"result": shown, **row}

    def _row(self, value: Any, expression: str | None) -> Body:
        if isinstance(value, Absent):
            return {"value": f"({one_line(value.why, _WIDEST)})", "variablesReference": 0}
        size = len(_pieces(value)) if isinstance(value, str) else len(value) if isinstance(value, list | dict) else 0
        opens = size > isinstance(value, str)
        return {
            "value": _summary(value),
            "type": kind_of(value),
            "variablesReference": self._refer(value, expression) if opens else 0,
            **({"indexedVariables": size} if size > _MOST_AT_ONCE and not isinstance(value, dict) else {}),
            **({"evaluateName": expression} if expression else {}),
        }

    def _refer(self, value: Any, expression: str | None) -> int:
        self._entries.append(_Entry(value, expression))
        return len(self._entries)


def _summary(value: Any) -> str:
    if isinstance(value, list) and len(value) > _MOST_AT_ONCE:
        return counted(len(value), "item")
    whole = inert(json.dumps(value[: _WIDEST + 1] if isinstance(value, str) else value, ensure_ascii=False))
    return whole if len(whole) <= _WIDEST else whole[:_WIDEST] + "…"


def _pieces(text: str) -> list[tuple[str, str]]:
    """Its lines by number, so that a prompt can be read in the tree."""
    return [
        (str(number) + "+" * bool(start), line[start : start + _WIDEST])
        for number, line in enumerate(inert(text).rstrip("\n").split("\n"), 1)
        for start in range(0, len(line) or 1, _WIDEST)
    ]


def _expression_of(whole: str | None, key: str | int) -> str | None:
    if isinstance(key, str) and key.isidentifier():
        return None if whole is None else f"{whole}.{key}" if whole else key
    return f"{whole}[{json.dumps(key)}]" if whole else None
