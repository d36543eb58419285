"""`restore: true`, which replaces files without asking anybody."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Step, is_container
from specflow_ls.workflow.restores import is_in_place, restores


def check(context: CheckContext) -> Iterator[Finding]:
    workflow = context.workflow
    for holder, name in restores(context.graph):
        span, removal = context.key(*holder, "restore"), Fix("Remove restore", Remove((*holder, "restore")))
        edge = context.graph.edges[int(holder[1])] if holder[0] == "edges" else None
        if edge and is_container(workflow.nodes[edge.from_]):
            message = (
                f'"restore" on an edge takes back one step, and not all of {quoted(edge.from_)}. '
                'Give that "workspace: worktree", and merge it only when it has succeeded.'
            )
            yield Finding("lost-guard", message, span, [removal])
            continue
        if name is None:
            message = (
                '"restore" takes back the changes of a failed step, so it belongs on its edge with "branch: error".'
            )
            yield Finding("idle-restore", message, span, [removal])
            continue
        if (session := workflow.sessions.get(name)) is None or context.has_violation("sessions", name):
            continue
        step = workflow.nodes[str(holder[1])] if holder[0] == "nodes" else None
        if holder[0] != "edges" and not (session.fallback or (isinstance(step, Step) and step.retries)):
            needs = '"retries", or a "fallback" in its session' if step else '"fallback"'
            if not context.has_violation(*holder):
                yield Finding("idle-restore", f'"restore" has no effect without {needs}.', span, [removal])
        elif is_in_place(context.graph, holder, name) and workflow.workspace != "worktree":
            message = (
                f'Session {quoted(name)} works in your checkout, where "restore" could take back what you have saved '
                'meanwhile. Give the session or the whole workflow "workspace: worktree".'
            )
            own_branch = Fix("Run on a branch of its own", Put(("workspace",), "worktree"))
            yield Finding("restore-in-checkout", message, span, [own_branch, removal])
