"""Text that edges carry from one session to another."""

from collections.abc import Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.wording import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, End, Gate, Start, Step


def check(subject: Subject) -> Iterator[Finding]:
    graph = subject.graph
    deliveries: dict[tuple[str, str], Edge] = {}
    for index, edge in enumerate(graph.edges):
        yield from _fields(subject, index, edge)
        if not edge.transmit:
            continue
        if reason := _why_not(graph, edge):
            message = f'{reason} Remove "transmit" and its "outputTag".'
            yield Finding("bad-transmit", message, subject.key("edges", index, "transmit"))
        elif edge.output_tag and edge.to in graph.nodes and edge.from_ in graph.nodes:
            earlier = deliveries.setdefault((edge.to, edge.output_tag), edge)
            # Two edges from one node are different branches of a gate, or else reported as duplicates.
            if earlier.from_ != edge.from_:
                message = (
                    f"The tag {quoted(edge.output_tag)} already reaches {quoted(edge.to)} from "
                    f"{quoted(earlier.from_)}. Give this edge another tag."
                )
                yield Finding("duplicate-tag", message, subject.value("edges", index, "outputTag"))


def _fields(subject: Subject, index: int, edge: Edge) -> Iterator[Finding]:
    graph = subject.graph
    if edge.transmit and not edge.output_tag and not subject.unread("edges", index, "outputTag"):
        message = '"transmit" needs an "outputTag". Add one, and use it in the target\'s prompt as <specflow_TAG>.'
        yield Finding("missing-tag", message, subject.key("edges", index, "transmit"))
    if not edge.transmit and not subject.unread("edges", index, "transmit"):
        for key, value in (("outputTag", edge.output_tag), ("handoffPrompt", edge.handoff_prompt)):
            if value:
                message = f'"{key}" has no effect without "transmit". Add "transmit: true", or remove it.'
                yield Finding("missing-transmit", message, subject.key("edges", index, key))
    if edge.handoff_prompt:
        source = graph.nodes.get(graph.source(edge.from_) or "")
        if source is not None and not isinstance(source, Step):
            message = "A step's agent writes the handoff, but this edge's source is no step. Remove \"handoffPrompt\"."
            yield Finding("source-not-step", message, subject.key("edges", index, "handoffPrompt"))


def _why_not(graph: Graph, edge: Edge) -> str | None:
    match graph.nodes.get(edge.from_), graph.nodes.get(edge.to):
        case Start(), _:
            return f"The start {quoted(edge.from_)} has no output to transmit."
        case _, Gate():
            return f"Gate {quoted(edge.to)} always gets the output of the step before it."
        case _, End():
            return f"The end {quoted(edge.to)} reads no text."
        case Step(session=first), Step(session=second) if first and first == second:
            if first in graph.workflow.sessions and graph.workflow.sessions[first].fresh:
                return None
            return f"Both steps are in session {quoted(first)}, so the agent already has this text."
    return None
