"""Findings in an agent file itself."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from specflow_ls.checks.finding import Finding, at_most
from specflow_ls.syntax.jsonc import Jsonc, Member
from specflow_ls.syntax.tree import Span
from specflow_ls.text import closest, quoted
from specflow_ls.workflow.agent_file import AGENT_TYPES, USER_FILE
from specflow_ls.workflow.agent_reading import (
    SPELLINGS,
    Fault,
    camel,
    merged_entries,
    parse_agent_file,
    read_entry,
    type_of,
    written_agents,
)

_ONLY_FOR_ZED = ("favoriteModels", "favoriteConfigOptionValues", "ignoreSystemVersion")
_KEYS = {kind: [field.alias or "" for field in model.model_fields.values()] for kind, model in AGENT_TYPES.items()}
_ALL_KEYS = list(dict.fromkeys(key for keys in _KEYS.values() for key in keys))


def check_agent_file(texts: Sequence[str], which: int, of_user: Container[str] = ()) -> list[Finding]:
    """An entry is judged as `texts`, which are merged, make it together. `of_user` has the ids that they would hide."""
    text = texts[which]
    try:
        file = parse_agent_file(text)
    except Fault as fault:
        start = max(0, min(fault.offset, len(text.rstrip()) - 1))
        return [Finding("broken-agent-file", f"This file {fault.what}", Span(start, min(start + 1, len(text))))]
    return sorted(at_most(_findings(file, texts, of_user)), key=lambda finding: finding.span)


def _findings(file: Jsonc, texts: Sequence[str], of_user: Container[str]) -> Iterator[Finding]:
    yield from _duplicates(file, None, 0)
    for member in file.members():
        if member.name not in (*SPELLINGS, "$schema"):
            message = f'The key {quoted(member.name)} is ignored. An agent file holds only "agent_servers".'
            yield Finding("unknown-key", message, member.key)
    try:
        merged = merged_entries(map(parse_agent_file, texts))
    except Fault:
        return  # with the other file broken, nothing is sure
    for agent in (agent for agent in written_agents(file) if agent.name in merged):
        yield from _check_entry(file, agent, merged[agent.name], USER_FILE if agent.name in of_user else "")


def _duplicates(file: Jsonc, holder: Member | None, depth: int) -> Iterator[Finding]:
    """`depth` is 1 among the agents, 2 in an entry, and 3 in its `env` or options."""
    seen: dict[str, Member] = {}
    for member in file.members(holder):
        if earlier := seen.get(name := camel(member.name) if depth == 2 else member.name):
            message = f"The key {quoted(member.name)} is written twice, so the earlier one is ignored. Remove one."
            yield Finding("duplicate-key", message, member.key, related=[(earlier.key, "The earlier one.")])
        seen[name] = member
        if depth in (1, 2) or (depth == 0 and member.name in SPELLINGS):
            yield from _duplicates(file, member, depth + 1)


def _check_entry(file: Jsonc, agent: Member, entry: Any, hides: str) -> Iterator[Finding]:
    members, at_fault = list(file.members(agent)), None
    try:
        read_entry(agent.name, entry, hides=hides)
    except Fault as fault:
        at_fault = next((member for member in members if camel(member.name) == fault.key), None)
        yield Finding("broken-agent-file", f"Agent {quoted(agent.name)} {fault.what}", (at_fault or agent).key)
    kind = type_of(agent.name, entry) if isinstance(entry, dict) else ""
    for member in members:
        if camel(member.name) not in _KEYS.get(kind, _ALL_KEYS) and member is not at_fault:
            yield Finding("unknown-key", f"Agent {quoted(agent.name)} {_ignored(member.name, kind)}", member.key)


def _ignored(key: str, kind: str) -> str:
    if camel(key) in _ONLY_FOR_ZED:
        return f"has the key {quoted(key)}, which is ignored. Only Zed uses it."
    if camel(key) in _ALL_KEYS:
        return f"has the key {quoted(key)}, which is ignored. A {kind} agent does not use it."
    known = _KEYS.get(kind, _ALL_KEYS)
    meant = next((one for one in known if one.lower() == f"default{key.lower()}"), None) or closest(camel(key), known)
    meant = meant or closest(f"default{key}", [one for one in known if "default" in one])
    advice = f"Did you mean {quoted(meant)}?" if meant else f"The keys here are: {', '.join(known)}."
    return f"has the unknown key {quoted(key)}, which is ignored. {advice}"
