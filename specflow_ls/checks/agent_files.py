"""Findings in an agent file itself."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from specflow_ls.checks.finding import Finding
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import Node, Span, keys_at
from specflow_ls.wording import closest, quoted
from specflow_ls.workflow.agent_file import AGENT_TYPES
from specflow_ls.workflow.agent_reading import SPELLINGS, Fault, camel, merged_entries, parse_agent_file, read_entry


def check_agent_file(texts: tuple[str, str], which: int) -> list[Finding]:
    """`texts` are the shared file's and the local one's. An entry is judged as the two make it together."""
    text = texts[which]
    try:
        parse_agent_file(text)
    except Fault as fault:
        start = max(0, min(fault.offset, len(text.rstrip()) - 1))
        return [Finding("broken-agent-file", f"This file {fault.what}", Span(start, min(start + 1, len(text))))]
    tree = parse(text)  # JSON is YAML, so this gives its ranges
    findings = [Finding(one.code, one.message, one.span) for one in tree.problems if one.code == "duplicate-key"]
    with suppress(Fault):  # with the other file broken, nothing is sure
        merged = merged_entries(map(parse_agent_file, texts))
        for spelling in SPELLINGS:
            for name in keys_at(tree.root, spelling).keys() & merged.keys():
                findings += _check_entry(tree.root, spelling, name, merged[name])
    return sorted(findings, key=lambda finding: finding.span)


def _check_entry(root: Node | None, spelling: str, name: str, entry: Any) -> Iterator[Finding]:
    keys = keys_at(root, spelling, name)
    at_fault = None
    try:
        read_entry(entry)
    except Fault as fault:
        at_fault = next((key for written, key in keys.items() if camel(written) == fault.key), None)
        key = at_fault or keys_at(root, spelling)[name]
        yield Finding("broken-agent-file", f"Agent {quoted(name)} {fault.what}", Span(key.start, key.end))
    if model := AGENT_TYPES.get(str(entry.get("type")) if isinstance(entry, dict) else ""):
        known = [field.alias or "" for field in model.model_fields.values()]
        for written, key in keys.items():
            if camel(written) not in known and key is not at_fault:
                meant = closest(written, known)
                advice = f"Did you mean {quoted(meant)}?" if meant else f"The keys here are: {', '.join(known)}."
                message = f"Agent {quoted(name)} has the unknown key {quoted(written)}, which is ignored. {advice}"
                yield Finding("unknown-key", message, Span(key.start, key.end))
