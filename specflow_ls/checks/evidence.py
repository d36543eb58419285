"""Commands, audits, merges, worktrees and output schemas."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.json_text import measure
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import (
    Audit,
    Check,
    Command,
    Merge,
    Repeatable,
    is_container,
    is_for_each,
    named_session,
    output_schema_of,
)
from specflow_ls.workflow.output_schema import SchemaFault, schema_fault
from specflow_ls.workflow.tokens import TOKEN
from specflow_ls.workflow.variables import why_unfit

_SHELL = re.compile(r"(.*[/\\])?((ba|da|z|k|fi)?sh|cmd|powershell|pwsh)(\.exe)?")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c|/c|-command", re.IGNORECASE)
_MOST_SCHEMA_VALUES = 5_000  # the library checks some 2,000 a second


def check(context: CheckContext) -> Iterator[Finding]:
    yield from _schemas(context)
    for name, node in context.special_nodes.items():
        if isinstance(node, Check):
            yield from _check_node(context, name, node)
    graph, workflow = context.graph, context.workflow
    lack = '"workspace: worktree", unless a call gives this workflow a tree'
    yield from _setup(context, (), workflow.setup, None if workflow.workspace == "worktree" else lack)
    lack = '"workspace: worktree" or "workspace: scratch"'
    with_trees = {named_session(node) for name, node in context.special_nodes.items() if graph.own_tree(name)}
    for name, session in workflow.sessions.items():
        has_tree = session.workspace in ("worktree", "scratch") or name in with_trees
        yield from _setup(context, ("sessions", name), session.setup, None if has_tree else lack)
    for name, node in graph.nodes.items():
        if isinstance(node, Repeatable) and node.setup:
            needs = lack if is_container(node) else f'"forEach" and {lack}'
            yield from _setup(context, ("nodes", name), node.setup, None if graph.own_tree(name) else needs)


def _setup(context: CheckContext, holder: KeyPath, line: str | list[str], lack: str | None) -> Iterator[Finding]:
    path = (*holder, "setup")
    if line and lack and not context.has_violation(*holder or ("workspace",)):
        message = f'"setup" has no effect without {lack}.'
        yield Finding("idle-setup", message, context.key(*path), [Fix("Remove setup", Remove(path))])
    yield from _shell_tokens(context, path, line)


def _schemas(context: CheckContext) -> Iterator[Finding]:
    seen: set[str] = set()  # steps often share one
    values = 0
    places: dict[KeyPath, Any] = {
        ("variables", name, "schema"): one.schema_ for name, one in context.workflow.variables.items()
    }
    outputs = ((name, output_schema_of(node)) for name, node in context.workflow.nodes.items())
    places |= {("nodes", name, "outputSchema"): one for name, one in outputs if one is not None}
    for at, schema in places.items():
        if schema is not None:
            if (text := json.dumps(schema)) not in seen:
                if (values := values + measure(schema)[1]) > _MOST_SCHEMA_VALUES:
                    message = f"The workflow's schemas pass the limit of {_MOST_SCHEMA_VALUES:,} values. Shorten them."
                    yield Finding("too-large", message, context.key(*at))
                    return
                seen.add(text)
            if fault := _fault_in(text):
                path = (*at, *fault.path)
                is_located = bool(fault.path and context.written(*path))  # not in JSON that is given as a string
                fixes = [Fix(f"Change to {fault.meant}", Put(path, fault.meant))] if is_located and fault.meant else []
                span = context.value(*path) if is_located else context.key(*path[:3])
                yield Finding("bad-schema", f"This is not a valid JSON Schema. {fault.message}", span, fixes)
            elif at[0] == "variables" and (
                why := why_unfit(variable := context.workflow.variables[str(at[1])], variable.default_value)
            ):
                yield Finding("wrong-type", f'"defaultValue" {why}.', context.value(*at[:2], "defaultValue"))


@lru_cache(maxsize=256)  # an editor checks every schema at every keystroke
def _fault_in(schema: str) -> SchemaFault | None:
    return schema_fault(json.loads(schema))


def _check_node(context: CheckContext, name: str, node: Check) -> Iterator[Finding]:
    known = {node.GOOD, node.BAD, *(branch.when_spent for branch in node.branches.values())}
    for branch in (branch for branch in node.branches if branch not in known):
        path = ("nodes", name, "branches", branch)
        advice, fixes = context.respell(
            path, branch, [node.GOOD, node.BAD], 'Any other is for "whenSpent" to name.', is_key=True
        )
        message = f"{context.name(path[:2])} has no branch {quoted(branch)}. {advice}"
        yield Finding("unknown-branch", message, context.key(*path), fixes)
    match node:
        case Command() if not (node.run and node.run[0] and "".join(node.run).strip()):
            if not context.unread("nodes", name, "run"):
                message = f'Command {quoted(name)} has an empty "run". Name a program.'
                yield Finding("missing-key", message, context.key("nodes", name, "run"))
        case Command():
            yield from _shell_tokens(context, ("nodes", name, "run"), node.run)
            yield from _baseline(context, name, node)
            if node.workspace == "none" and node.session:
                message = f"Command {quoted(name)} cannot both hold no tree and run in that of a session. Remove one."
                fixes = [Fix(f"Remove {key}", Remove(("nodes", name, key))) for key in ("workspace", "session")]
                yield Finding("wrong-type", message, context.key("nodes", name, "workspace"), fixes)
        case Audit() if context.edges_are_sound and context.graph.audited(name) is None:
            message = f"Audit {quoted(name)} checks the report of one step. Give it a single edge, from that step."
            before = (context.graph.edges[index].from_ for index in context.graph.incoming[name])
            if any(is_container(context.graph.nodes[one]) for one in before):
                message += ' A call or a node with "forEach" has no one report, so audit inside a called workflow.'
            yield Finding("audit-without-step", message, context.key("nodes", name))
        case Audit() if (step := context.graph.audited(name)) and context.graph.place(step) == "scratch":
            message = (
                f"Audit {quoted(name)} checks the changes of step {quoted(step)}, but a scratch tree keeps none. "
                'Give its session "workspace: worktree", or remove the audit.'
            )
            fixes = [_giving_worktree(context.graph.tree_owner(step) or "")]
            yield Finding("audit-of-scratch", message, context.key("nodes", name), fixes)
        case Merge() if (session := context.workflow.sessions.get(node.session)) and session.workspace != "worktree":
            if not context.has_violation("sessions", node.session):
                has = (
                    "a scratch tree, which is never merged"
                    if session.workspace == "scratch"
                    else "no worktree to merge"
                )
                message = f'Session {quoted(node.session)} has {has}. Give it "workspace: worktree".'
                fixes = [_giving_worktree(node.session)]
                yield Finding("merge-without-worktree", message, context.value("nodes", name, "session"), fixes)


def _giving_worktree(session: str) -> Fix:
    return Fix(f"Give {session} a worktree", Put(("sessions", session, "workspace"), "worktree"))


def _baseline(context: CheckContext, name: str, node: Command) -> Iterator[Finding]:
    if not node.baseline or context.unread("nodes", node.baseline):
        return
    graph, path = context.graph, ("nodes", name, "baseline")
    earlier, called = graph.nodes.get(node.baseline), f"The baseline {quoted(node.baseline)}"
    if earlier is None:
        commands = [key for key, other in graph.nodes.items() if isinstance(other, Command) and key != name]
        advice, fixes = context.respell(path, node.baseline, commands, 'You can define it under "nodes".')
        yield Finding("unknown-node", f"{called} is not defined. {advice}", context.value(*path), fixes)
    elif is_for_each(node) or is_for_each(earlier):
        message = (
            f'{quoted(name if is_for_each(node) else node.baseline)} has "forEach", and so no one result to compare. '
            "Put both commands into a workflow, and call that for each item."
        )
        yield Finding("bad-baseline", message, context.value(*path), [Fix("Remove baseline", Remove(path))])
    elif not isinstance(earlier, Command) or earlier.run != node.run:
        message = f'{called} must be a command with the same "run", or its failures cannot be compared.'
        yield Finding("bad-baseline", message, context.value(*path))
    elif context.edges_are_sound and (
        name not in graph.downstream(node.baseline) or node.baseline in graph.downstream(name)
    ):
        message = f"{called} must run before {quoted(name)} and never after it, or a new failure would pass for old."
        yield Finding("bad-baseline", message, context.value(*path))


def _shell_tokens(context: CheckContext, path: KeyPath, line: str | list[str]) -> Iterator[Finding]:
    scripts: dict[KeyPath, str] = {path: line} if isinstance(line, str) else {}
    if isinstance(line, list) and line and _SHELL.fullmatch(line[0]):
        after_flag = [place + 1 for place, part in enumerate(line[:-1]) if _SCRIPT_FLAG.fullmatch(part)]
        scripts = {(*path, place): line[place] for place in after_flag[:1]}
    for place, script in scripts.items():
        if token := TOKEN.search(script):
            message = (
                f"A shell would run the value of {token[0][:100]} as code. "
                'Pass it as an item of a list, or through "env" or "stdin".'
            )
            yield Finding("token-in-shell", message, context.value(*place))
