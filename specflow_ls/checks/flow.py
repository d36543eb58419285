"""What a run would never get to, and where it would stop short."""

from collections.abc import Iterator
from itertools import islice

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import AddText, Append, Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.loops import Part
from specflow_ls.workflow.model import Edge, free_name
from specflow_ls.workflow.names import Site, names_at
from specflow_ls.workflow.nodes import (
    Branching,
    Call,
    Check,
    Fallible,
    Gate,
    Step,
    fallback,
    is_for_each,
    lets_of,
    main_text,
    named_session,
    speaking_session,
)
from specflow_ls.workflow.tokens import PREFIX

_MOST_OFFERED = 3
_WORKING = Fallible | Check


def check(context: CheckContext) -> Iterator[Finding]:
    yield from _unused_sessions(context)
    graph = context.graph
    gates = {name: node for name, node in graph.nodes.items() if type(node) is Gate}
    branching = {name: node for name, node in graph.nodes.items() if isinstance(node, Branching)}
    for name, node in branching.items():
        yield from _spent_branches(context, name, node)
    if not context.edges_are_sound or not graph.starts or not all(graph.outgoing[start] for start in graph.starts):
        return
    reachable = set(graph.loops.order)
    ends = [name for name, node in graph.nodes.items() if node.kind == "end"]
    orphans = [name for name in graph.nodes if name not in reachable and not graph.incoming[name]]
    targets = list(dict.fromkeys([*orphans[:_MOST_OFFERED], *ends[:_MOST_OFFERED]]))
    loose_ways = list(islice(_loose_ways(graph), _MOST_OFFERED)) if orphans else []
    for name in graph.nodes:
        if name not in reachable:
            message = f"{context.name(('nodes', name))} never runs, because no path leads to it from a start."
            fixes = [] if graph.incoming[name] else [_new_edge(*way, name) for way in loose_ways]
            span = context.key("nodes", name)
            yield Finding("unreachable-node", f"{message} Add an edge to it, or remove it.", span, fixes)
    if ends:  # with none, a run may stop anywhere
        yield from _dead_ends(context, targets, reachable)
        for name, gate in gates.items():
            yield from _branches_without_edge(context, name, gate, targets)
    for name, node in branching.items():
        for index in graph.outgoing[name]:
            if index in graph.loops.closing or _is_rework_by_a_detour(graph, node, index):
                yield from _silent_rework(context, index)


def _loose_ways(graph: Graph) -> Iterator[tuple[str, str | None]]:
    """Where a run gets to, and no edge leads on."""
    nodes = (name for name in graph.loops.order if graph.nodes[name].kind != "end")
    return ((name, way) for name in nodes for way in graph.ways(name) if not graph.taken(name, way))


def _new_edge(origin: str, branch: str | None, target: str) -> Fix:
    edge = {"from": origin, **({"branch": branch} if branch else {}), "to": target}
    return Fix(f"Add an edge from {origin}{f' ({branch})' if branch else ''} to {target}", Append(("edges",), edge))


def _steps_before(graph: Graph, name: str) -> list[str]:
    """Nearest first."""
    steps: list[str] = []
    for _ in range(2 * _MOST_OFFERED):
        if not (before := [index for index in graph.incoming[name] if index not in graph.loops.closing]):
            break
        name = graph.edges[before[0]].from_
        steps += [name] * isinstance(graph.nodes[name], Fallible)
    return steps[:_MOST_OFFERED]


def _is_rework_by_a_detour(graph: Graph, gate: Branching, index: int) -> bool:
    """A bounded branch to a step that then closes the loop, and that no other edge tells anything."""
    edge = graph.edges[index]
    return (
        bool(gate.branches[edge.branch].max_traversals)
        and graph.leads_back(edge.to, None)
        and not any(graph.edges[other].transmit for other in graph.incoming[edge.to])
    )


def _unused_sessions(context: CheckContext) -> Iterator[Finding]:
    sessions = context.workflow.sessions
    nodes = context.workflow.nodes.values()
    shared = (outer for node in nodes if type(node) is Call for outer in node.sessions.values())
    used = {*map(named_session, nodes), *map(speaking_session, context.special_nodes.values()), *shared} - {""}
    if (
        used <= sessions.keys()
        and context.nodes_are_read
        and not any(m.path[2:3] in (("session",), ("sessions",), ("resolveWith",)) for m in context.violations)
    ):
        for name in (name for name in sessions if name not in used):
            message = f"No step uses the session {quoted(name)}. Give it a step, or remove it."
            fix = Fix(f"Remove the session {name}", Remove(("sessions", name)))
            yield Finding("unused-session", message, context.key("sessions", name), [fix])


def _spent_branches(context: CheckContext, name: str, gate: Branching) -> Iterator[Finding]:
    for key, branch in gate.branches.items():
        if (bound := branch.max_traversals) is None and not branch.when_spent:
            continue
        if context.has_violation(*(path := ("nodes", name, "branches", key))):
            continue
        if bound is None or (branch.when_spent in gate.branches and not fallback(gate, key)):
            why = (
                "names its own branch" if branch.when_spent == key else "is not taken, since a conflict merges nothing"
            )
            why = why if bound else 'has no effect without "maxTraversals"'
            fix = Fix("Remove whenSpent", Remove((*path, "whenSpent")))
            yield Finding("idle-when-spent", f'"whenSpent" {why}.', context.key(*path, "whenSpent"), [fix])
        elif isinstance(gate, Check) and branch.when_spent == gate.GOOD:
            other = free_name("give-up", gate.branches)
            message = (
                f"When {quoted(key)} is spent, the run goes on as if {quoted(name)} had passed. "
                'Add a branch of its own for "whenSpent" to name, and lead that to a failure end.'
            )
            fixes = [Fix(f"When spent, take {other}", Put((*path[:3], other), {}), Put((*path, "whenSpent"), other))]
            fixes.append(Fix("When spent, ask a person", Remove((*path, "whenSpent"))))
            yield Finding("spent-becomes-pass", message, context.value(*path, "whenSpent"), fixes)
        elif (
            bound != UNLIMITED
            and (isinstance(bound, str) or bound > 0)
            and not branch.when_spent
            and isinstance(gate, Gate)
            and gate.decider != "human"
        ):
            message = (
                f"When {quoted(key)} is spent and the gate picks it again, the run pauses for a person. "
                'Set "whenSpent" to go on unattended.'
            )
            others = [other for other in gate.branches if other != key][:5]
            fixes = [Fix(f"When spent, take {other}", Put((*path, "whenSpent"), other)) for other in others]
            yield Finding("pauses-when-spent", message, context.key(*path, "maxTraversals"), fixes)


def _dead_ends(context: CheckContext, targets: list[str], reachable: set[str]) -> Iterator[Finding]:
    """Only the last step of a dead path is marked, or the entry of a loop with no way out."""
    graph = context.graph
    for name, node in graph.nodes.items():
        if not isinstance(node, _WORKING) or name not in reachable:
            continue
        if not graph.outgoing[name] or (isinstance(node, Fallible) and not graph.taken(name, None)):
            fixes = [_new_edge(name, None, target) for target in targets]
            leaves = f"{node.kind} {quoted(name)}" + " when it succeeds" * bool(graph.outgoing[name])
            message = f"No edge leaves {leaves}. A run that stops here, and reaches no end, is an error."
            yield Finding("leads-to-no-end", message, context.key("nodes", name), fixes)
    for loop in graph.loops.bodies[None]:
        if loop.is_loop and loop not in graph.loops.successors and not _has_open_branch(context, loop):
            message = f"No edge leaves the loop that begins at {quoted(loop.node)}. Give one of its gates a way out."
            yield Finding("leads-to-no-end", message, context.key("nodes", loop.node))


def _has_open_branch(context: CheckContext, loop: Part) -> bool:
    graph = context.graph
    gates = ((name, graph.nodes[name]) for name in graph.loops.nodes_of(loop))
    return any(not graph.taken(name, key) for name, node in gates if isinstance(node, Gate) for key in node.branches)


def _branches_without_edge(context: CheckContext, name: str, gate: Gate, targets: list[str]) -> Iterator[Finding]:
    graph = context.graph
    used = {graph.edges[index].branch for index in graph.outgoing[name]}
    for key in (key for key in gate.branches if key not in used):
        loop = next(graph.loops.enclosing(name), None)
        exits = graph.loops.successors.get(Part(loop, True), []) if loop else []
        if any(isinstance(graph.nodes[graph.edges[index].from_], Fallible) for index, _ in exits):
            return  # the branch ends the loop, and a step's edge leads on from there
        back = _steps_before(graph, name) if gate.branches[key].max_traversals else []
        fixes = [_new_edge(name, key, target) for target in (*back, *targets)]
        message = f"No edge takes branch {quoted(key)}. A run that stops here, and reaches no end, is an error."
        yield Finding("branch-without-edge", message, context.key("nodes", name, "branches", key), fixes)


def _reads_findings(context: CheckContext, edge: Edge) -> bool:
    """By name, or from the run's folder. A gate with conditions may rest on any node."""
    graph, origin = context.graph, context.graph.nodes[edge.from_]
    step = graph.nodes[edge.to]
    texts = [Site((), text, "let", edge.to) for text in lets_of(step).values()] + [
        Site((), main_text(step), "prose", edge.to)
    ]
    if isinstance(source := getattr(step, "for_each", None), str):
        texts.append(Site((), source, "list", edge.to))
    names = [name for site in texts for name in names_at(graph, site)]
    named = {graph.source(name.root) for name in names if name.kind == "node" and name.field in ("output", "error")}
    rests_on_any = isinstance(origin, Gate) and origin.decider == "conditions"
    return (
        graph.source(edge.from_) in named
        or any(name.field == "dir" for name in names)
        or (rests_on_any and bool(named))
    )


def _silent_rework(context: CheckContext, index: int) -> Iterator[Finding]:
    graph = context.graph
    edge = graph.edges[index]
    if (
        edge.transmit
        or edge.output_tag
        or not isinstance(origin := graph.nodes[edge.from_], Branching)
        or (isinstance(origin, Check) and edge.branch == origin.GOOD)
        or context.has_violation("edges", index)
    ):
        return
    source, judge, target = graph.source(edge.from_), graph.session(edge.from_), graph.nodes[edge.to]
    sessions = context.workflow.sessions
    if (
        not isinstance(target, Step)
        or (judge not in sessions and isinstance(origin, Gate))
        or target.session not in sessions
    ):
        return
    if judge == target.session and not (sessions[target.session].fresh or is_for_each(target)):
        return
    if context.lacks_prompt(edge.to) or _reads_findings(context, edge):
        return
    tag = graph.free_tag(edge.to, "findings")
    message = (
        f"Step {quoted(edge.to)} gets the rework, but its session is not told what {quoted(source or '')} found. "
        'Add "transmit" and an "outputTag", and use the token in its prompt.'
    )
    changes = Put(("edges", index, "transmit"), True), Put(("edges", index, "outputTag"), tag)
    use = [] if f"{PREFIX}{tag}" in target.prompt else [AddText(("nodes", edge.to, "prompt"), f"<{PREFIX}{tag}>")]
    related = [(context.key("nodes", source or edge.from_), "Its output holds the findings.")]
    fix = Fix(f"Transmit the findings to {edge.to}", *changes, *use)
    yield Finding("rework-without-findings", message, context.value("edges", index, "to"), [fix], related)
