"""Keys and types: the places where the text does not fit the models."""

import json
import re
from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.guards import lost_guard
from specflow_ls.checks.versions import old_form
from specflow_ls.syntax.changes import Put, Remove, RenameKey
from specflow_ls.syntax.tree import KeyPath, Mapping, Node, Scalar, Span, descend, keys_at
from specflow_ls.text import closest, listed, quoted
from specflow_ls.workflow.model import Session, model_at
from specflow_ls.workflow.nodes import NODE_KINDS
from specflow_ls.workflow.reading import SchemaViolation

EXPECTED = {
    "string_type": "text",
    "list_type": 'a list, with "- " before each item',
    "dict_type": "a map of keys and values",
    "model_type": "a map of keys and values",
    "model_attributes_type": "a map of keys and values",
}
_FLAGS = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}
_HOW_TO_ADD = {
    "version": 'Add "version: 2".',
    "agentServerId": "Add it, with the id of an agent from agent-servers.json.",
    "run": "Add it, with the program and its arguments.",
    "session": 'Add it, with the id of one of the "sessions".',
    "workflow": "Add it, with the id or the path of the workflow to run.",
}
# What other tools call these keys.
_OTHER_WORDS = {
    "workflow": ("uses", "call", "flow", "file"),
    "with": ("inputs", "input", "args", "arguments", "params", "variables"),
    "variables": ("inputs",),
    "forEach": ("each", "for", "items", "matrix", "loop", "over"),
    "maxParallel": ("concurrency", "parallel", "maxConcurrent"),
}


def check(context: CheckContext) -> Iterator[Finding]:
    for violation in context.violations:
        if finding := old_form(context, violation.path) or _explain(context, violation):
            yield finding


def _explain(context: CheckContext, violation: SchemaViolation) -> Finding | None:
    path = violation.path
    if violation.kind == "extra_forbidden":
        return _unknown_key(context, path)
    if violation.kind == "missing" and path[0] == "edges" and _is_empty(context, path[:2]):
        dash = context.text.rfind("-", 0, context.key(*path).start)
        return Finding("missing-key", 'This edge is empty. Give it "from" and "to".', Span(max(dash, 0), dash + 1))
    if violation.kind == "missing":
        advice = _HOW_TO_ADD.get(str(path[-1]), "Add it.")
        place = f"{context.name(path)} has" if len(path) <= 3 else f"An item of {quoted(str(path[2]))} has"
        return Finding(
            "missing-key", f"{place} no {quoted(str(path[-1]))}. {advice}", context.key(*path), _fill(context, path)
        )
    if violation.kind.startswith("union_tag") or (path[0] == "nodes" and len(path) == 2 and _is_empty(context, path)):
        return _bad_kind(context, path)
    value = descend(context.root, path)[1]
    expected = EXPECTED.get(violation.kind) or violation.expected.replace("'", '"')
    if isinstance(value, Scalar):
        found = quoted(value.text) if value.text else "empty"
    else:
        found = "a map" if isinstance(value, Mapping) else "a list"
    advice = " If it is text, put it in quotes." if violation.kind == "string_type" and found != "empty" else ""
    what = f"An item of {quoted(str(path[-2]))}" if isinstance(path[-1], int) else quoted(path[-1])
    return Finding(
        "wrong-type",
        f"{what} must be {expected}, but it is {found}.{advice}",
        context.value(*path),
        _retype(violation, value),
    )


def _fill(context: CheckContext, path: KeyPath) -> list[Fix]:
    if path == ("version",):
        return [Fix("Add version: 2", Put(path, 2, before=next(iter(context.root.keys), None)))]
    agents = context.facts.agents.entries if context.facts.agents else {}
    names = {"session": list(context.workflow.sessions), "agentServerId": list(agents)}.get(str(path[-1]), [])
    return [Fix(f"Add {path[-1]}: {name}", Put(path, name, after="kind")) for name in names[:4]]


def _retype(violation: SchemaViolation, value: Node) -> list[Fix]:
    if not isinstance(value, Scalar) or (isinstance(violation.path[-1], int) and violation.kind != "literal_error"):
        return []
    meant: object = None
    if violation.kind == "literal_error":
        meant = closest(value.text, re.findall("'([^']*)'", violation.expected))
    elif violation.kind == "list_type" and violation.path[-1] == "paths":
        meant = [value.text]
    elif violation.expected.startswith("true or false"):
        meant = _FLAGS.get(value.text.lower())
    return (
        [] if meant is None else [Fix(f"Change to {json.dumps(meant, ensure_ascii=False)}", Put(violation.path, meant))]
    )


def _is_empty(context: CheckContext, path: KeyPath) -> bool:
    return context.written(*path) == ""


def _bad_kind(context: CheckContext, path: KeyPath) -> Finding:
    if kind := context.written(*path, "kind"):
        advice, fixes = context.respell((*path, "kind"), kind, NODE_KINDS)
        message = f"{context.name(path)} has the unknown kind {quoted(kind)}. {advice}"
        return Finding("unknown-kind", message, context.value(*path, "kind"), fixes)
    keys = keys_at(context.root, *path)
    fitting = [kind for kind, model in NODE_KINDS.items() if keys.keys() <= model.described_keys().keys()]
    fixes = [Fix(f"Add kind: {kind}", Put((*path, "kind"), kind, before=next(iter(keys), None))) for kind in fitting]
    misspelt = (key for key in keys if context.written(*path, key) in NODE_KINDS and closest(key, ["kind"]))
    fixes += [Fix("Change to kind", RenameKey((*path, key), "kind")) for key in misspelt]
    message = f'{context.name(path)} has no "kind". Add one of: {listed(NODE_KINDS)}.'
    return Finding("missing-key", message, context.key(*path), fixes)


def _unknown_key(context: CheckContext, path: KeyPath) -> Finding | None:
    key, kind = str(path[-1]), context.written(*path[:2], "kind")
    if key.startswith("x-"):
        return None
    if len(path) == 3 and path[0] == "nodes" and (kind, key) == ("gate", "modeId"):
        message = f'{context.name(path)} cannot have "modeId": it decides in the mode of the step before it. Remove it.'
        return Finding("gate-mode", message, context.key(*path), [Fix("Remove modeId", Remove(path))])
    model = model_at(path[:-1], kind)
    if model and (lost := lost_guard(context, path, model)):
        return lost
    keys = [known for known in (model.described_keys() if model else ()) if (model, known) != (Session, "agent")]
    match = next((ours for ours, words in _OTHER_WORDS.items() if key in words and ours in keys), None)
    match = match or closest(key, keys)
    if not match and len(path) == 1 and descend(context.root, path)[1].start in context.anchored:
        return None  # a place to keep anchors
    advice = f"Did you mean {quoted(match)}?" if match else f"The keys here are: {', '.join(keys)}."
    if key in ("uses", "workflow", "with") and len(path) == 3 and path[0] == "nodes" and kind != "call":
        match, advice = None, 'To run another workflow, use "kind: call" with "workflow" and "with".'
    message = f"{context.name(path)} has the unknown key {quoted(key)}, which is ignored. {advice}"
    fix = Fix(f"Change to {match}", RenameKey(path, match)) if match else Fix(f"Remove {key}", Remove(path))
    if len(path) == 1 and match in ("sessions", "nodes", "edges") and match not in context.root.keys:
        # An error, since the checks that would follow from the section's absence are silent.
        message = f"The workflow has no {quoted(match)}. Did you mean that by {quoted(key)}?"
        return Finding("missing-key", message, context.key(*path), [fix])
    return Finding("unknown-key", message, context.key(*path), [fix])
