"""Where a `when` may stand, bounds that are no plain number, and the keys of failure ends, waits and saved outputs."""

import re
from collections.abc import Collection, Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import LET_PATTERN, UNLIMITED, seconds
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import free_name
from specflow_ls.workflow.names import lets_at
from specflow_ls.workflow.nodes import Branch, End, Gate, Step, Wait, bound_variable, lets_of
from specflow_ls.workflow.tokens import PREFIX, TOKEN, delivered_tokens
from specflow_ls.workflow.variables import variable_type

_FILE_NAME = re.compile(r"\w[\w .+@=-]*(?:/\w[\w .+@=-]*)*")
_RESERVED = ("run", "input", "true", "false", "none", "null", "and", "or", "not", "in", "is", "if", "else")


def check(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    yield from _lets(context, None)
    for name, node in graph.nodes.items():
        if lets_of(node):
            yield from _lets(context, name)
        for key, branch in getattr(node, "branches", {}).items():
            if branch.when and type(node) is not Gate:
                message = f'Only a gate\'s branch takes "when". Put it on the edge that leaves {quoted(name)}.'
                yield _removable(context, "bad-condition", message, ("nodes", name, "branches", key, "when"))
            if isinstance(branch.max_traversals, str):
                yield from _bound(context, name, key, branch)
        if type(node) is Gate and node.decider == "conditions":
            yield from _gate(context, name, node)
        elif type(node) is End and node.outcome == "success" and not context.has_violation("nodes", name):
            for key in ["message"] * bool(node.message) + ["exitCode"] * bool(node.exit_code):
                fixes = [Fix("Add outcome: failure", Put(("nodes", name, "outcome"), "failure", after="kind"))]
                message = (
                    f'"{key}" belongs to a failure, but a run that gets here is a success. Add "outcome: failure".'
                )
                yield Finding("end-without-failure", message, context.key("nodes", name, key), fixes)
        elif type(node) is Wait and node.duration and not TOKEN.search(node.duration):
            try:
                seconds(node.duration)
            except ValueError as error:
                message = f'"duration" must be {error}, but it is {quoted(node.duration)}.'
                yield Finding("wrong-type", message, context.value("nodes", name, "duration"))
        elif type(node) is Step and node.save_as and not _FILE_NAME.fullmatch(node.save_as):
            message = '"saveAs" must be a plain name of a file inside run.dir, such as plan.md or reviews/api.md.'
            yield Finding("wrong-type", message, context.value("nodes", name, "saveAs"))
    for index in (index for index in graph.loops.closing if graph.edges[index].when):
        message = 'This edge closes a loop, so it takes no "when". Put the condition on a bounded branch of a gate.'
        yield Finding("bad-condition", message, context.key("edges", index, "when"))


def _removable(context: CheckContext, code: str, message: str, path: KeyPath) -> Finding:
    return Finding(code, message, context.key(*path), [Fix(f"Remove {path[-1]}", Remove(path))])


def _lets(context: CheckContext, node: str | None) -> Iterator[Finding]:
    for key in lets_at(context.graph, node):
        span = context.key(*(("nodes", node) if node else ()), "let", key)
        if not re.fullmatch(LET_PATTERN, key) or key in _RESERVED:
            yield Finding(
                "bad-id", f'{quoted(key)} cannot be a name. Use letters, digits and "_", and no reserved word.', span
            )
        elif PREFIX + key in context.workflow.variables or (
            node and PREFIX + key in delivered_tokens(context.graph, node)
        ):
            yield Finding("bad-id", f"<{PREFIX}{key}> is a variable or a tag here. Give this value another name.", span)


def _gate(context: CheckContext, name: str, gate: Gate) -> Iterator[Finding]:
    at, keys, default = ("nodes", name, "branches"), [*gate.branches], gate.default_branch
    if gate.decided_by == "human":
        message = f'Gate {quoted(name)} has conditions, so no person is asked. Remove "decidedBy", or the conditions.'
        yield _removable(context, "bad-condition", message, ("nodes", name, "decidedBy"))
    if context.has_violation(*at):
        return
    if default is None:
        other = free_name("otherwise", keys)
        fixes = [
            Fix(f"Make {keys[-1]} the default", Remove((*at, keys[-1], "when"))),
            Fix(f"Add the branch {other}", Put((*at, other), {})),
        ]
        message = f'Gate {quoted(name)} needs a last branch without "when", to take if no condition is true.'
        yield Finding("bad-condition", message, context.key(*at, keys[-1], "when"), fixes)
        return
    stand_ins = {branch.when_spent for branch in gate.branches.values()}
    for key, branch in gate.branches.items():
        is_followed = any(gate.branches[later].when for later in keys[keys.index(key) :]) if key == default else False
        if not branch.when and (is_followed or (key != default and key not in stand_ins)):
            message = f'Branch {quoted(key)} has no "when". Only the last branch, which is the default, goes without.'
            yield Finding("bad-condition", message, context.key(*at, key))


def _bound(context: CheckContext, name: str, key: str, branch: Branch) -> Iterator[Finding]:
    path, graph, variables = (
        ("nodes", name, "branches", key, "maxTraversals"),
        context.graph,
        context.workflow.variables,
    )
    if branch.max_traversals == UNLIMITED:
        budget, kinds = context.workflow.budget, ("gate", "command", "audit", "merge", "wait")
        is_held = budget and (
            (budget.time and not _goes_round(graph, name, key, ["gate"]))
            or (budget.turns and not _goes_round(graph, name, key, kinds))
        )
        if not is_held and not context.has_violation("budget"):
            message = 'Only a budget can end this loop. Set "budget.time", or "budget.turns" if each pass has a step.'
            yield Finding(
                "unbounded-loop",
                message,
                context.value(*path),
                [Fix("Add a budget of 1h", Put(("budget", "time"), "1h"))],
            )
    elif (variable := bound_variable(branch) or "") not in variables:
        if not context.unread("variables"):
            advice, fixes = context.respell(path, f"<{variable}>", [f"<{one}>" for one in variables])
            fixes.append(
                Fix(
                    f"Declare the variable {variable}",
                    Put(("variables", variable), {"schema": {"type": "integer"}, "defaultValue": 2}, before="sessions"),
                )
            )
            yield Finding(
                "bad-bound", f"There is no variable {quoted(variable)}. {advice}".strip(), context.value(*path), fixes
            )
    elif variable_type(variables[variable]).kinds != {"integer"} and not context.has_violation("variables", variable):
        fix = Fix(f"Make {variable} an integer", Put(("variables", variable, "schema"), {"type": "integer"}))
        message = f'A bound needs an integer variable. Give {quoted(variable)} "schema: {{type: integer}}".'
        yield Finding("bad-bound", message, context.value(*path), [fix])


def _goes_round(graph: Graph, name: str, key: str, kinds: Collection[str]) -> bool:
    """Whether a branch can lead back to its node through nodes of these kinds alone."""
    seen, todo = set[str](), [graph.edges[index].to for index in graph.taken(name, key)]
    while todo:
        if (node := todo.pop()) not in seen and _kinds_in(graph, node).issubset(kinds):
            seen.add(node)
            todo += [graph.edges[index].to for index in graph.outgoing[node]]
    return name in seen


def _kinds_in(graph: Graph, name: str) -> set[str]:
    """A call stands for the nodes that work in it."""
    if (callee := graph.callee(name)) is None:
        return {graph.nodes[name].kind}
    return {str(node.kind) for one in callee.with_callees() for node in one.nodes.values()} - {"start", "end", "call"}
