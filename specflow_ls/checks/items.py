"""Nodes with `forEach`, and the keys that need it."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.syntax.tree import KeyPath, keys_at
from specflow_ls.text import quoted
from specflow_ls.workflow.expressions import Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import Inference
from specflow_ls.workflow.item_lists import why_no_list
from specflow_ls.workflow.names import item_names_at
from specflow_ls.workflow.nodes import Call, Command, Merge, Step, is_for_each, lets_of, named_session
from specflow_ls.workflow.tokens import PREFIX, delivered_tokens

_INSTEAD = {
    "maxParallel": "",
    "continueOnError": " To go on after a failure, add an edge for it.",
    "agent": ' Otherwise the agent is its session\'s "agentServerId".',
    "model": ' Otherwise set it under "configOptions".',
}


def check(context: CheckContext) -> Iterator[Finding]:
    for name, node in context.special_nodes.items():
        if isinstance(node, Step | Call | Command) and is_for_each(node):
            yield from _list(context, name, node.for_each)
            yield from _trees(context, name, node)
            yield from _shadows(context, name)
        elif type(node) is Merge and node.where:
            yield from _shadows(context, name)
    for name, node in context.to_check.nodes:
        if isinstance(node, Step | Call | Command) and not is_for_each(node):
            yield from _without_list(context, name, node)


def _without_list(context: CheckContext, name: str, node: Step | Call | Command) -> Iterator[Finding]:
    at, idle = ("nodes", name), {"maxParallel": bool(node.max_parallel), "continueOnError": node.continue_on_error}
    idle |= {"agent": bool(node.agent), "model": bool(node.model)} if isinstance(node, Step) else {}
    if context.may_have_lost_list(name):
        return
    if "forEach" in keys_at(context.root, *at):
        message = '"forEach" is empty. Give it a list, or an expression that gives one.'
        yield Finding("not-a-list", message, context.key(*at, "forEach"), [_removal(*at, "forEach")])
        return
    if not isinstance(node, Call) and node.workspace in ("worktree", "scratch"):
        message = f'{context.name(at)} has no "forEach", so it works where its session does. Put this key there.'
        yield Finding("lost-guard", message, context.key(*at, "workspace"), [_removal(*at, "workspace")])
    for key in (key for key, is_set in idle.items() if is_set):
        message = f'"{key}" has no effect without "forEach".{_INSTEAD[key]}'
        yield Finding("needs-for-each", message, context.key(*at, key), [_removal(*at, key)])


def _removal(*path: str) -> Fix:
    return Fix(f"Remove {path[-1]}", Remove(path))


def _list(context: CheckContext, name: str, source: object) -> Iterator[Finding]:
    path = ("nodes", name, "forEach")
    if not isinstance(source, str):
        if why := why_no_list(source):
            yield Finding("too-large", f'"forEach" {why}', context.key(*path))
        return
    inference = Inference(context.graph, name, lambda *_: None)
    found, term = inference.of_expression(source), read_expression(source)
    # A schema that was left out as a violation may say that it is a list.
    if found.may_be("array") or inference.faults or context.violations or not isinstance(term, Term):
        return
    whole = source.strip() if term.op in ("name", "filter") else f"({source.strip()})"
    lists = [key for key, part in found.fields.items() if part.kinds == {"array"} and key.isidentifier()]
    choices, advice = [f"{whole}.{key}" for key in lists[:3] if term.op == "name"], ""
    if found.may_be("string"):
        choices = [f"{whole} | split('\\n')", f"{whole} | from_json"]
        advice = ' Split it into lines, read it as JSON, or give its source a schema with "type: array".'
    elif choices:
        advice = f" Did you mean {quoted(choices[0])}?"
    fixes = [Fix(f"Change to {choice}", Put(path, choice)) for choice in choices]
    yield Finding(
        "not-a-list", f'"forEach" must give a list, but this is {found}.{advice}', context.value(*path), fixes
    )


def _trees(context: CheckContext, name: str, node: Step | Call | Command) -> Iterator[Finding]:
    graph, at = context.graph, ("nodes", name)
    if graph.own_tree(name) and graph.place(name) == "read-only":
        message = (
            f"Session {quoted(named_session(node))} is read-only, but in a tree of its own an item may write. "
            'Remove "workspace": read-only items work side by side without it.'
        )
        yield Finding("lost-guard", message, context.key(*at, "workspace"), [_removal(*at, "workspace")])
    session = named_session(node)
    if graph.own_tree(name) and graph.place(name) == "worktree" and _works_there(graph, session):
        message = (
            f"An item's tree is a copy of the main tree, and would lack the work in the worktree of {quoted(session)}. "
            'Remove "workspace" to work there, or merge that session first and leave it out here.'
        )
        yield Finding("lost-guard", message, context.key(*at, "workspace"), [_removal(*at, "workspace")])
    shares_worktree = graph.holds_tree(name) and graph.place(name) == "worktree" and not graph.own_tree(name)
    is_sure = not context.has_violation(*at) and not context.has_violation("sessions", named_session(node))
    if is_sure and (node.max_parallel or 1) > 1 and (shares_worktree or graph.writes_in_place(name)):
        only_reads = 'set "workspace: none"' if isinstance(node, Command) else "use read-only sessions"
        message = (
            f"The items of {quoted(name)} may write in one tree, so they run one at a time. "
            f'Give each its own with "workspace: worktree", or {only_reads} if they change nothing.'
        )
        fix = Fix("Give each item a worktree", Put((*at, "workspace"), "worktree"))
        yield Finding("items-take-turns", message, context.key(*at, "maxParallel"), [fix])


def _works_there(graph: Graph, session: str) -> bool:
    """Whether any node works in the session's own tree."""
    return any(
        session in node.sessions.values()
        if isinstance(node, Call)
        else graph.tree_owner(name) == session and not graph.own_tree(graph.source(name) or name)
        for name, node in graph.nodes.items()
    )


def _shadows(context: CheckContext, name: str) -> Iterator[Finding]:
    graph, node = context.graph, context.graph.nodes[name]
    for word in item_names_at(graph, name):
        path: KeyPath
        if PREFIX + word in graph.workflow.variables:
            path, what = ("variables", PREFIX + word), "variable"
        elif word in lets_of(node):
            path, what = ("nodes", name, "let", word), 'key of "let"'
        elif (index := delivered_tokens(graph, name).get(PREFIX + word)) is not None:
            path, what = ("edges", index, "outputTag"), "tag"
        else:
            continue
        message = f"In {quoted(name)} this {what} hides the name {quoted(word)}, which each item has. Rename it."
        span = context.value(*path) if what == "tag" else context.key(*path)
        yield Finding("shadowed-item", message, span, [], [(context.key("nodes", name), "It is hidden here.")])
