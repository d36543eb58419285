"""Where a run begins and ends."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.wording import quoted
from specflow_ls.workflow.model import End, Start, Step


def check(subject: Subject) -> Iterator[Finding]:
    graph = subject.graph
    unread = [misfit.path for misfit in subject.misfits if misfit.kind != "extra_forbidden"]
    if not graph.starts and not any(path[0] == "nodes" and len(path) <= 2 for path in unread):
        message = 'The workflow has no start node. Add a node with "kind: start", and an edge to the first step.'
        yield Finding("no-start", message, subject.key("nodes"))
    origins = {edge.from_ for edge in graph.edges}
    if origins <= graph.nodes.keys() and not subject.unread("edges"):
        for start in graph.starts:
            if start not in origins:
                message = f"Start {quoted(start)} has no edge. Add one from it to the first step."
                yield Finding("start-without-edge", message, subject.key("nodes", start))
    first_steps: dict[str, str] = {}
    for index, edge in enumerate(graph.edges):
        origin, target = graph.nodes.get(edge.from_), graph.nodes.get(edge.to)
        if isinstance(origin, End):
            message = f"No edge may leave the end {quoted(edge.from_)}. Remove this edge, or lead it from a step."
            yield Finding("edge-from-end", message, subject.value("edges", index, "from"))
        if isinstance(target, Start):
            message = f"No edge may lead into the start {quoted(edge.to)}. Lead it to a step."
            yield Finding("edge-into-start", message, subject.value("edges", index, "to"))
        elif not isinstance(origin, Start) or target is None:
            continue
        elif not isinstance(target, Step):
            message = f"A start must lead to a step, not to the {target.kind} {quoted(edge.to)}. Put a step between."
            yield Finding("start-target", message, subject.value("edges", index, "to"))
        elif target.session and (other := first_steps.setdefault(target.session, edge.to)) != edge.to:
            message = (
                f"Steps {quoted(other)} and {quoted(edge.to)} both start in session {quoted(target.session)}. "
                "Give one its own session, or put one after the other."
            )
            yield Finding("start-session", message, subject.value("edges", index, "to"))
