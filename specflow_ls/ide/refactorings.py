"""Changes to the graph's shape: insert a step on an edge, delete a node, wrap a step in a review loop."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from specflow_ls.checks.context import KnownAgents
from specflow_ls.checks.finding import Fix
from specflow_ls.checks.transmission import TRANSMISSION_KEYS
from specflow_ls.ide.edge_lists import splitting, written_edge, written_out
from specflow_ls.ide.review_loop import ReviewLoop
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Append, Change, Put, Remove
from specflow_ls.syntax.tree import child, entries_around
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.agent_file import HeadlessAgent
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, free_name
from specflow_ls.workflow.names import names_at, sites
from specflow_ls.workflow.nodes import ERROR, Audit, Branching, Gate, Merge, Step, is_for_each
from specflow_ls.workflow.tokens import PREFIX

_MOST_OF_A_LIST = 6


def refactorings(source: Source, offset: int) -> Iterator[Fix]:
    graph, root = source.analysis.graph, source.analysis.tree.root
    if graph is None or root is None:
        return
    match [path for path, _, _ in entries_around(root, offset)][1:2]:
        case [("edges", int(entry))]:
            for index in [index for index in range(len(graph.edges)) if graph.entry(index) == entry][:_MOST_OF_A_LIST]:
                if index in graph.outgoing.get(graph.edges[index].from_, ()):
                    yield from insert_step(graph, index)
        case [("nodes", str(name))] if name in graph.nodes:
            prompt = child(root, "nodes", name, "prompt")
            if not (prompt and prompt.start in source.analysis.tree.anchored):  # or its aliases would change too
                yield from wrap_in_review(graph, name, source.facts.agents)
            with suppress(Refusal):
                yield delete_node(graph, name)


def insert_step(graph: Graph, index: int) -> Iterator[Fix]:
    """What the edge transmits stays with its target, which now gets the new step's output."""
    edge, name = graph.edges[index], free_name("new-step", graph.nodes)
    sessions = (graph.session(edge.from_), graph.session(edge.to), *graph.workflow.sessions)
    target = graph.session(edge.to) if edge.transmit else None
    if session := next((one for one in sessions if one and one != target), None):
        step = Put(("nodes", name), {"kind": "step", "session": session, "prompt": ""}, after=edge.from_)
        yield Fix(f"Insert a step between {edge.from_} and {edge.to}", step, *splitting(graph, index, name)[0])


def delete_node(graph: Graph, name: str) -> Fix:
    """Its comments go with it. Each edge into it is joined to each that leads on, under the conditions of both.

    Of a gate, one branch leads on, and a step's error edges do not.
    """
    edges, incoming, onward = graph.edges, graph.incoming[name], graph.taken(name, None)
    if isinstance(node := graph.nodes[name], Branching):
        default = [node.default_branch] if isinstance(node, Gate) and node.decider == "conditions" else []
        ways_on = (graph.taken(name, way) for way in (*default, *graph.ways(name)) if not graph.leads_back(name, way))
        onward = next(filter(None, ways_on), [])
    _check_unnamed(graph, name, onward if incoming else [])
    present = {edge.key: edge.when.strip() for edge in edges}
    appended: list[Change] = []
    removed = {*incoming, *graph.outgoing[name]}
    changes, entries = written_out(graph, removed)
    for after in onward:
        tag_is_taken, at = False, ("edges", entries[after])
        for before in incoming:
            origin, branch, target = edges[before].from_, edges[before].branch, edges[after].to
            if name in (origin, target) or origin == target:
                continue
            conditions = [*filter(None, [edges[before].when.strip(), edges[after].when.strip()])]
            when = " and ".join(f"({one})" for one in conditions) if conditions[1:] else "".join(conditions)
            if (origin, branch, target) in present:
                if present[origin, branch, target] not in ("", when):
                    raise Refusal(f'An edge from {quoted(origin)} to {quoted(target)} is there, with another "when".')
                continue
            present[origin, branch, target] = when
            drop = tag_is_taken or graph.why_no_transmission(origin, target, branch)
            tag_is_taken |= not drop
            if after in removed:  # changed where it stands, with its comments
                removed.remove(after)
                changes.append(Put((*at, "from"), origin))
                changes.append(Put((*at, "branch"), branch, after="from") if branch else Remove((*at, "branch")))
                changes += [Put((*at, "when"), when)] * bool(edges[before].when)
                changes += [Put((*at, "restore"), True)] * edges[before].restore
                changes += [Remove((*at, key)) for key in TRANSMISSION_KEYS if drop]
            else:
                joined = (Edge.model_construct(from_=origin, to=target) if drop else edges[after]).model_copy(
                    update={"from_": origin, "branch": branch, "when": when, "restore": edges[before].restore}
                )
                appended.append(Append(("edges",), written_edge(joined)))
    changes += [*appended, *removing(name, (entries[index] for index in removed))]
    return Fix(f"Delete {name}{' and rejoin its neighbours' if incoming and onward else ''}", *changes)


def removing(name: str, edge_entries: Iterable[int]) -> Iterator[Remove]:
    yield from (Remove(("edges", entry), with_comments=True) for entry in sorted(edge_entries, reverse=True))
    yield Remove(("nodes", name), with_comments=True)


def _check_unnamed(graph: Graph, name: str, kept: list[int]) -> None:
    """A token that names no node is sent as typed, with only a warning. `kept` are the node's edges that stay."""
    readers = {other: None for other, node in graph.nodes.items() if isinstance(node, Merge) and node.items == name}
    for site in sites(graph):
        stays = site.node != name or (site.path[0] == "edges" and site.path[1] in kept)
        for one in names_at(graph, site) if stays else ():
            if one[:2] == ("node", name) or (one.kind == "let" and site.node == name):
                readers[f"an edge from {site.node}" if site.is_after else site.node or "the outputs"] = None
    if readers:
        raise Refusal(f"Node {quoted(name)} is read by name in: {listed(readers)}. Change those texts first.")


def wrap_in_review(graph: Graph, name: str, agents: KnownAgents | None) -> Iterator[Fix]:
    """Not for a for-each step, one that a gate already judges, or one whose prompt is in a file that others may share.

    A gate passes on the review, not the work. So if the step transmits, its session is asked for the approved result.
    """
    step, onward = graph.nodes[name], [index for index in graph.outgoing[name] if graph.edges[index].branch != ERROR]
    leaving = [graph.edges[index] for index in onward]
    if (
        not isinstance(step, Step)
        or step.prompt_file
        or is_for_each(step)
        or step.session not in graph.workflow.sessions
    ):
        return
    if any(isinstance(graph.nodes[edge.to], Gate | Audit) for edge in leaving):
        return
    loop = ReviewLoop.around(name, graph.nodes, graph.workflow.sessions, step.session, graph.free_tag(name, "findings"))
    session, nodes, added = graph.workflow.sessions[step.session], loop.nodes(), loop.edges()
    agent, result = session.agent_server_id, free_name(f"{name}-result", graph.nodes)
    if transmits := any(edge.transmit for edge in leaving):
        if session.fresh or isinstance(agents and agents.entries.get(agent), HeadlessAgent):
            return  # it would not remember the work
        if step.output_schema is not None:
            return  # the result would not be held to it
        prompt = "The review has passed. Give your final result in full, and change nothing."
        nodes[result] = {"kind": "step", "session": step.session, "prompt": prompt}
        added.append({"from": loop.gate, "branch": "pass", "to": result})
    changes, entries = written_out(graph, onward)
    if loop.reviewer not in graph.workflow.sessions:
        changes.append(Put(("sessions", loop.reviewer), {"agentServerId": agent}))
    changes += [Put(("nodes", key), node, after=name) for key, node in reversed(nodes.items())]
    changes.append(AddText(("nodes", name, "prompt"), f"<{PREFIX}{loop.tag}>"))
    for index in map(entries.__getitem__, onward):
        changes.append(Put(("edges", index, "from"), result if transmits else loop.gate))
        changes += [] if transmits else [Put(("edges", index, "branch"), "pass", after="from")]
    place = min(map(entries.__getitem__, onward), default=len({*entries.values()})) - 1
    yield Fix(
        f"Wrap {name} in a review loop", *changes, *(Append(("edges",), edge, after=place) for edge in reversed(added))
    )
