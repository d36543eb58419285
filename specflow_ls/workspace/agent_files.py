"""Reads the two agent files. No message made here holds a value from an entry's `env`."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from specflow_ls.checks.subject import KnownAgents
from specflow_ls.refusal import Refusal
from specflow_ls.wording import quoted, suggestion
from specflow_ls.workflow.agent_file import AGENT_TYPES, AgentEntry
from specflow_ls.workspace.layout import Workspace

_SPELLINGS = ("agentServers", "agent_servers")


def read_agents(workspace: Workspace) -> KnownAgents:
    merged: dict[str, Any] = {}
    origins: dict[str, list[str]] = {}
    for path in workspace.agent_files:
        try:
            document = read_agent_file(path)
        except Refusal as refusal:
            return KnownAgents(problem=str(refusal))
        for spelling in _SPELLINGS:
            for name, entry in document.get(spelling, {}).items():
                if isinstance(entry, dict):
                    entry = {to_camel(key) if "_" in key else key: value for key, value in entry.items()}
                merged[name] = _merge(merged.get(name), entry)
                origins.setdefault(name, []).append(path.name)
    entries, broken = {}, {}
    for name, entry in merged.items():
        try:
            entries[name] = _entry(entry)
        except Refusal as refusal:
            broken[name] = f"Agent {quoted(name)} in {' and '.join(origins[name])} {refusal}"
    return KnownAgents(entries, broken)


def add_agents(path: Path, entries: dict[str, dict[str, Any]]) -> None:
    document = read_agent_file(path)
    spelling = next((key for key in _SPELLINGS if key in document), "agent_servers")
    document.setdefault(spelling, {}).update(entries)
    _write(path, document)


def remove_agent(path: Path, name: str) -> bool:
    document = read_agent_file(path)
    holders = [document[spelling] for spelling in _SPELLINGS if name in document.get(spelling, {})]
    for holder in holders:
        del holder[name]
    if holders:
        _write(path, document)
    return bool(holders)


def _write(path: Path, document: dict[str, Any]) -> None:
    """Through a copy, so that a full disk cannot cost the file. The copy takes the file's permissions."""
    path = path.resolve()
    copy = path.with_name(f"{path.name}.new")
    try:
        copy.touch(path.stat().st_mode if path.exists() else 0o666)
        copy.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8")
        copy.replace(path)
    finally:
        copy.unlink(missing_ok=True)


def read_agent_file(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_text("utf-8-sig").rstrip() or "{}")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Refusal(f"{path.name} is not valid JSON at {place}: {error.msg}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{path.name} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, RecursionError, ValueError) as error:
        raise Refusal(f"{path.name} cannot be read: {error}.") from None
    is_map = isinstance(document, dict) and all(isinstance(document.get(key, {}), dict) for key in _SPELLINGS)
    if not is_map or (document.keys() - {"$schema"} and document.keys().isdisjoint(_SPELLINGS)):
        raise Refusal(f'{path.name} must have the form {{"agent_servers": {{"ID": {{…}}}}}}.')
    return dict(document)


def _merge(shared: Any, local: Any) -> Any:
    if isinstance(shared, dict) and isinstance(local, dict):
        return shared | {key: _merge(shared.get(key), value) for key, value in local.items()}
    return local


def _entry(entry: object) -> AgentEntry:
    if not isinstance(entry, dict):
        raise Refusal('must be an object with a "type".')
    kind = str(entry.get("type", ""))
    if kind not in AGENT_TYPES:
        fault = f"the unknown type {quoted(kind)}" if kind else 'no "type"'
        raise Refusal(f"has {fault}. {suggestion(kind, AGENT_TYPES)}")
    wrong, right = ("args", "argsTemplate") if kind == "headless" else ("argsTemplate", "args")
    if kind != "registry" and entry.get(wrong) and right not in entry:
        raise Refusal(f'has "{wrong}", but a {kind} agent takes its arguments from "{right}".')
    try:
        return AGENT_TYPES[kind].model_validate({key: value for key, value in entry.items() if value is not None})
    except ValidationError as invalid:
        faults = (f'"{".".join(map(str, error["loc"]))}": {error["msg"].lower()}' for error in invalid.errors())
        raise Refusal(f"is not valid. {'; '.join(faults)}.") from None
