"""Where a workflow asks for a tree that only git can give."""

from collections.abc import Iterator

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import is_container


def needs_of_git(graph: Graph) -> Iterator[tuple[KeyPath, str]]:
    """The key that asks, and who that is. What a called workflow asks for counts as its call's."""
    for name, session in graph.workflow.sessions.items():
        if session.workspace == "worktree":
            yield ("sessions", name, "workspace"), f"Session {quoted(name)}"
    for name, node in graph.nodes.items():
        if is_container(node) and getattr(node, "workspace", "") in ("worktree", "scratch"):
            yield ("nodes", name, "workspace"), f"{node.kind.capitalize()} {quoted(name)}"
        elif (callee := graph.callee(name)) and any(needs_of_git(callee)):
            yield ("nodes", name, "workflow"), f"Call {quoted(name)}"
