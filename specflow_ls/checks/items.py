"""Nodes with `forEach`, and merges of their items."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Remove
from specflow_ls.workflow.nodes import Command, Step, is_for_each


def check(context: CheckContext) -> Iterator[Finding]:
    for name, node in context.workflow.nodes.items():
        if isinstance(node, Step | Command) and node.workspace in ("worktree", "scratch") and not is_for_each(node):
            path = ("nodes", name, "workspace")
            message = f'{context.name(path)} has no "forEach", so it works where its session does. Put this key there.'
            yield Finding("lost-guard", message, context.key(*path), [Fix("Remove workspace", Remove(path))])
