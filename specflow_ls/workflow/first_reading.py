"""The keys that meant nothing when a run of journal format 1 was stored. Such a run goes on without them."""

from typing import Any

_LATER_KEYS = {
    "variables": ("schema",),
    "sessions": ("fallback", "deny", "restore"),
    "edges": ("when", "restore"),
    "nodes": ("let", "promptFile", "saveAs", "idleTimeout", "message", "exitCode", "workspace", "restore"),
}
_FOR_ITEMS = ("forEach", "maxParallel", "continueOnError", "setup", "agent", "model")
_FOR_MERGES = ("items", "where", "discardRest", "resolveWith")
_OF_KIND = {"step": "branches", "command": "outputSchema"}


def drop_later_keys(data: dict[str, Any]) -> None:
    _drop(data, "description", "let", "outputs")
    _drop(data.get("budget"), "time", "whenSpent")
    for node in _entries(data, "nodes"):
        _drop(node, *_FOR_ITEMS, *_FOR_MERGES)
    for section, keys in _LATER_KEYS.items():
        for entry in _entries(data, section):
            _drop(entry, *keys, _OF_KIND.get(str(entry.get("kind")), ""))
            for branch in _entries(entry, "branches"):
                _drop(branch, "when")


def _entries(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    entries = section.values() if isinstance(section := holder.get(key), dict) else section
    return [entry for entry in entries or () if isinstance(entry, dict)] if isinstance(section, dict | list) else []


def _drop(holder: object, *keys: str) -> None:
    if isinstance(holder, dict):
        for key in keys:
            holder.pop(key, None)
