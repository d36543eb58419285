"""Finds the JSON in an agent's reply."""

import json
import re
from contextlib import suppress
from typing import Any

from specflow_ls.workflow.output_schema import misfits

# Each failed attempt to decode costs a pass over the text, so only so many are made.
_MOST_ATTEMPTS = 200
_STARTS = {"object": re.compile(r'\{\s*["}]'), "array": re.compile(r'\[\s*[-\d"{\[\]tfn]')}
_DECODER = json.JSONDecoder()


def last_json(reply: str, kind: str = "object") -> tuple[str, Any] | None:
    """The last such value, fenced or not, and its text. If it is faulty, no earlier or inner one stands in."""
    with suppress(ValueError, RecursionError):
        return reply.strip(), json.loads(reply)
    found, at, failures = None, 0, 0
    while (start := _STARTS[kind].search(reply, at)) and failures < _MOST_ATTEMPTS:
        try:
            value, at = _DECODER.raw_decode(reply, start.start())
            found = reply[start.start() : at], value
        except (ValueError, RecursionError):
            found, at, failures = None, _end_of_brackets(reply, start.start()), failures + 1
    return found


def _end_of_brackets(reply: str, start: int) -> int:
    depth = 0
    for mark in re.compile(r"[][{}]|```").finditer(reply, start):
        if (depth := depth + (1 if mark[0] in "[{" else -1)) == 0 or mark[0] == "```":
            return mark.end()
    return len(reply)


def read_output(reply: str, schema: dict[str, Any]) -> tuple[str, list[str]]:
    """The reply's JSON, and what is wrong with it."""
    if (found := last_json(reply, "array" if schema.get("type") == "array" else "object")) is None:
        return "", ["it ends with no valid JSON"]
    return found[0], misfits(schema, found[1])
