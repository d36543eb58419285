"""All that a tool call would do, for the person who is to allow it. Nothing is left out, and secrets are masked."""

import difflib
import json
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.masking import Secrets
from specflow_ls.workflow.question_parts import Part

_COMMAND_KEYS = ("command", "cmd")
_MOST_COMPARED = 20_000  # lines. Comparing more could take minutes
_CONTEXT = 3
_HUNK_START = re.compile(r"(?<= [-+])\d+")


def parts_of_call(call: dict[str, Any], secrets: Secrets) -> list[Part]:
    given, content = call.get("rawInput"), secrets.mask_all(items(call, "content"))
    arguments = dict(given) if isinstance(given, dict) else {"input": given} if given else {}
    parts = []
    for key in _COMMAND_KEYS:
        if command := _command(arguments.get(key), secrets):
            parts.append(Part(kind="command", title="Command", text=command))
            del arguments[key]
    parts += filter(None, map(_content_part, content))
    # An argument is left out only if it repeats a text that is shown above it.
    diffs = [one for one in content if one.get("type") == "diff"]
    shown = {part.text for part in parts} | {
        text for one in diffs for key in ("path", "oldText", "newText") if isinstance(text := one.get(key), str)
    }
    lines = [
        _argument(key, value, secrets)
        for key, value in arguments.items()
        if not (isinstance(value, str) and secrets.mask(value) in shown)
    ]
    if lines:
        parts.append(Part(kind="text", title="Arguments", text="\n".join(lines)))
    places = (secrets.mask(str(place["path"])) for place in items(call, "locations") if place.get("path"))
    if unnamed := [path for path in dict.fromkeys(places) if all(path not in part.title + part.text for part in parts)]:
        parts.append(Part(kind="text", title="Files", text="\n".join(unnamed)))
    return [part.model_copy(update={"text": secrets.mask_lines(part.text)}) for part in parts]


def _command(value: object, secrets: Secrets) -> str:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        value = shlex.join(map(secrets.mask, value))  # quoting would change how a secret is spelt
    return secrets.mask(value) if isinstance(value, str) else ""


def _argument(key: str, value: object, secrets: Secrets) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return secrets.mask(f"{key}: {text}").replace("\n", "\n  ")


def _content_part(content: dict[str, Any]) -> Part | None:
    if content.get("type") == "diff":
        old, new = (str(content.get(key) or "") for key in ("oldText", "newText"))
        return Part(kind="diff", title=str(content.get("path")), text="\n".join(_hunks(old, new)))
    if isinstance(text := field(content, "content", "text"), str):
        return Part(kind="text", text=text) if text.strip() else None
    if content.get("type") == "terminal":  # only the id of where the output will go
        return None
    return Part(kind="text", text=json.dumps(content, ensure_ascii=False, indent=2))


def _hunks(before: str, after: str) -> Iterator[str]:
    if before == after:
        yield "\\ No line changes"
        return
    if all(text.count("\n") == text.count("\r\n") for text in (before, after)):  # or the line ends are a change
        before, after = before.replace("\r\n", "\n"), after.replace("\r\n", "\n")
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    if old == new:
        yield f"\\ Only the line break at the end is {'added' if len(after) > len(before) else 'removed'}"
        return
    same = _common(old, new)
    start, end = max(0, same - _CONTEXT), max(0, _common(old[same:][::-1], new[same:][::-1]) - _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) + len(new) > _MOST_COMPARED:
        yield f"@@ -{start + bool(old)},{len(old)} +{start + bool(new)},{len(new)} @@"
        yield from (f"{sign}{line}" for sign, lines in (("-", old), ("+", new)) for line in lines)
        return
    for line in list(difflib.unified_diff(old, new, lineterm="", n=_CONTEXT))[2:]:
        yield _HUNK_START.sub(lambda found: str(int(found[0]) + start), line) if line.startswith("@@") else line


def _common(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
