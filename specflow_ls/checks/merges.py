"""What a merge takes, and worktrees that none takes."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Append, Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Merge, is_container, is_for_each, named_session

_MOST_OFFERED = 3


def check(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    merges = {name: node for name, node in context.special_nodes.items() if type(node) is Merge}
    owners = [name for name in context.special_nodes if graph.own_tree(name) == "worktree"]
    faults = [finding for name, merge in merges.items() for finding in _merge(context, name, merge, owners)]
    yield from faults
    if owners and not faults and context.edges_are_sound and not any(context.has_violation("nodes", m) for m in merges):
        taken = {merge.items for merge in merges.values()}
        taken |= {graph.source(edge.from_) or "" for edge in graph.edges if edge.carry == "diff"}
        yield from (_unmerged(context, name) for name in owners if name not in taken)


def _merge(context: CheckContext, name: str, merge: Merge, owners: list[str]) -> Iterator[Finding]:
    at, sessions = ("nodes", name), context.workflow.sessions
    if merge.resolve_with and merge.resolve_with not in sessions and not context.unread("sessions"):
        path = (*at, "resolveWith")
        advice, fixes = context.respell(path, merge.resolve_with, sessions, 'You can define it under "sessions".')
        message = f"Merge {quoted(name)} uses session {quoted(merge.resolve_with)}, which is not defined. {advice}"
        yield Finding("unknown-session", message, context.value(*path), fixes)
    if merge.items and merge.session:
        message = f'Merge {quoted(name)} takes either "session" or "items". Remove one, or use two merges.'
        fixes = [Fix(f"Remove {key}", Remove((*at, key))) for key in ("session", "items")]
        yield Finding("bad-merge", message, context.key(*at, "items"), fixes)
    elif merge.items:
        yield from _items(context, name, merge.items, owners)
    elif merge.session:
        for key in ["where"] * bool(merge.where) + ["discardRest"] * merge.discard_rest:
            message = f'"{key}" picks among "items", but this merge takes the one worktree of a session. Remove it.'
            yield Finding("bad-merge", message, context.key(*at, key), [Fix(f"Remove {key}", Remove((*at, key)))])
    elif not context.unread(*at, "session") and not context.unread(*at, "items"):
        choices = [("items", one) for one in owners]
        choices += [("session", key) for key, one in sessions.items() if one.workspace == "worktree"]
        fixes = [Fix(f"Add {key}: {one}", Put((*at, key), one, after="kind")) for key, one in choices[:_MOST_OFFERED]]
        message = f'Merge {quoted(name)} has no "session" and no "items". Add one, to say whose worktrees it takes.'
        yield Finding("missing-key", message, context.key(*at), fixes)


def _items(context: CheckContext, name: str, source: str, owners: list[str]) -> Iterator[Finding]:
    graph, path = context.graph, ("nodes", name, "items")
    span, called = context.value(*path), context.name(("nodes", source))
    if context.unread("nodes", source) or context.has_violation("nodes", source):
        return
    if (node := graph.nodes.get(source)) is None:
        advice, fixes = context.respell(path, source, owners or graph.nodes)
        yield Finding("unknown-node", f"There is no node {quoted(source)}. {advice}", span, fixes)
    elif not is_container(node):
        fixes = [Fix(f"Change to {one}", Put(path, one)) for one in owners[:_MOST_OFFERED]]
        if graph.place(source) == "worktree":
            session = named_session(node)
            fixes.insert(0, Fix(f"Merge the session {session}", Put((*path[:2], "session"), session), Remove(path)))
        message = f'{called} is no call and has no "forEach", so it has no worktrees. For a session\'s, use "session".'
        yield Finding("merge-without-worktree", message, span, fixes)
    elif source not in owners:
        has = "scratch trees, which are never merged" if graph.own_tree(source) else "no worktrees of its own to merge"
        fix = Fix(f"Give {source} worktrees", Put(("nodes", source, "workspace"), "worktree"))
        yield Finding("merge-without-worktree", f'{called} has {has}. Give it "workspace: worktree".', span, [fix])
    elif context.edges_are_sound and name in context.precedence:
        if (relation := context.precedence.relation(source, name)) == "never":
            yield Finding("name-too-early", f"{called} cannot have finished before {quoted(name)} merges it.", span)
        elif relation == "beside":
            message = f'{called} may be at work beside {quoted(name)}. "items" waits for nothing, so add an edge.'
            fix = Fix(f"Add an edge from {source} to {name}", Append(("edges",), {"from": source, "to": name}))
            yield Finding("name-too-early", message, span, [fix] * context.precedence.is_sure_with(name, source))


def _unmerged(context: CheckContext, name: str) -> Finding:
    path = ("nodes", name, "workspace")
    trees = "worktrees" if is_for_each(context.graph.nodes[name]) else "worktree"
    message = (
        f"No merge takes the {trees} of {quoted(name)}, so the work would be left there. Add a merge with "
        f'"items: {name[:80]}", or use "workspace: scratch" if only the output matters.'
    )
    return Finding("unmerged-worktree", message, context.value(*path), [Fix("Change to scratch", Put(path, "scratch"))])
