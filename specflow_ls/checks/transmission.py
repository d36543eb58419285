"""Text that edges carry from one session to another."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.checks.gates import joining_gate
from specflow_ls.syntax.changes import AddText, Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import Call, Command, Gate, Step, is_container
from specflow_ls.workflow.tokens import PREFIX, TOKEN, token_name

TRANSMISSION_KEYS = ("transmit", "outputTag", "handoffPrompt", "carry")


def check(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    deliveries: dict[tuple[str, str], int] = {}
    tags = [(edge.to, edge.output_tag) for edge in graph.edges if edge.transmit]
    is_any_shared = len({*tags}) < len(tags)  # whether two edges may share one depends on the whole graph
    for index, edge in enumerate(graph.edges) if is_any_shared else context.to_check.edges:
        yield from _fields(context, index, edge)
        if not edge.transmit:
            continue
        if reason := graph.why_no_transmission(edge.from_, edge.to, edge.branch) or _why_no_output(context, edge):
            message = f'{reason} Remove "transmit" and its "outputTag".'
            fix = Fix("Remove the transmission", *(Remove(("edges", index, key)) for key in TRANSMISSION_KEYS))
            yield Finding("bad-transmit", message, context.key("edges", index, "transmit"), [fix])
        elif edge.output_tag and edge.to in graph.nodes and edge.from_ in graph.nodes:
            earlier = graph.edges[first := deliveries.setdefault((edge.to, edge.output_tag), index)]
            # Two edges from one node are different branches of a gate, or else reported as duplicates.
            if earlier.from_ != edge.from_ and not _exclude_each_other(context, first, index):
                message = (
                    f"The tag {quoted(edge.output_tag)} already reaches {quoted(edge.to)} from "
                    f"{quoted(earlier.from_)}. Give this edge another tag."
                )
                related = [(context.value("edges", first, "outputTag"), "The other delivery.")]
                fixes = [_tagging(context, index, edge.output_tag)]
                yield Finding("duplicate-tag", message, context.value("edges", index, "outputTag"), fixes, related)


def _why_no_output(context: CheckContext, edge: Edge) -> str | None:
    if (edge.carry == "output" or edge.handoff_prompt) and (join := joining_gate(context.graph, edge.from_)):
        return f"Gate {quoted(join)} joins several edges, so it has no one output. Name the one that is needed."
    return None


def _exclude_each_other(context: CheckContext, one: int, other: int) -> bool:
    """Then they may share a tag, and the target gets the text of the edge that it was last reached by."""
    graph = context.graph
    if not context.edges_are_sound or not all(graph.edges[index].from_ in context.precedence for index in (one, other)):
        return False
    sharing = [
        i for i in graph.incoming[graph.edges[other].to] if graph.edges[i].output_tag == graph.edges[other].output_tag
    ]
    chosen = context.precedence.choices(other)

    def is_apart(index: int) -> bool:
        if (index in graph.loops.closing) != (other in graph.loops.closing):
            return True
        return any(chosen.get(node, way) != way for node, way in context.precedence.choices(index).items())

    return all(is_apart(index) for index in sharing[: sharing.index(other)])


def _fields(context: CheckContext, index: int, edge: Edge) -> Iterator[Finding]:
    graph = context.graph
    if edge.transmit and not edge.output_tag and not context.unread("edges", index, "outputTag"):
        message = '"transmit" needs an "outputTag". Add one, and use it in the target\'s prompt as <specflow_TAG>.'
        fixes = [_tagging(context, index, (graph.source(edge.from_) or "output").replace("-", "_"))]
        yield Finding("missing-tag", message, context.key("edges", index, "transmit"), fixes)
    if not edge.transmit and not context.unread("edges", index, "transmit"):
        for key, value in (
            ("outputTag", edge.output_tag),
            ("handoffPrompt", edge.handoff_prompt),
            ("carry", edge.carry != "output"),
        ):
            if value:
                message = f'"{key}" has no effect without "transmit". Add "transmit: true", or remove it.'
                fixes = [Fix("Add transmit: true", Put(("edges", index, "transmit"), True, before=key))]
                fixes.append(Fix(f"Remove {key}", Remove(("edges", index, key))))
                yield Finding("missing-transmit", message, context.key("edges", index, key), fixes)
    if edge.handoff_prompt and edge.carry != "output":
        message = f'An edge delivers one text. Remove "handoffPrompt" or "carry: {edge.carry}".'
        fixes = [Fix(f"Remove {key}", Remove(("edges", index, key))) for key in ("handoffPrompt", "carry")]
        yield Finding("bad-transmit", message, context.key("edges", index, "carry"), fixes)
    origin = graph.nodes.get(edge.from_)
    by_person = isinstance(origin, Gate) and origin.decider == "human"
    if edge.carry == "answer" and origin and not by_person and not context.has_violation("nodes", edge.from_):
        message = 'Only a gate with "decidedBy: human" has a person\'s words to carry. Remove "carry: answer".'
        fixes = [Fix("Remove carry", Remove(("edges", index, "carry")))]
        yield Finding("bad-transmit", message, context.key("edges", index, "carry"), fixes)
    if edge.handoff_prompt:
        source = graph.nodes.get(graph.source(edge.from_) or "")
        if is_container(source):
            message = (
                f"A step's agent writes the handoff, but {quoted(graph.source(edge.from_) or '')} has no one "
                'conversation. Remove "handoffPrompt", or put a step after it.'
            )
            yield Finding("source-not-step", message, context.key("edges", index, "handoffPrompt"))
        elif source is not None and not isinstance(source, Step):
            message = "A step's agent writes the handoff, but this edge's source is no step. Remove \"handoffPrompt\"."
            yield Finding("source-not-step", message, context.key("edges", index, "handoffPrompt"))


def _tagging(context: CheckContext, index: int, wanted: str) -> Fix:
    """Gives the edge a tag that the target's prompt already waits for, or else a new one that it then uses."""
    graph, target = context.graph, context.graph.edges[index].to
    step = graph.nodes.get(target)
    awaited = (
        token_name(token).removeprefix(PREFIX)
        for token in TOKEN.finditer(step.prompt if isinstance(step, Step) else "")
    )
    tag = next((tag for tag in awaited if tag != "input" and graph.free_tag(target, tag) == tag), None)
    use = (
        []
        if tag or isinstance(step, Command | Call)
        else [AddText(("nodes", target, "prompt"), f"<{PREFIX}{graph.free_tag(target, wanted)}>")]
    )
    tag = tag or graph.free_tag(target, wanted)
    return Fix(f"Tag it as {tag}", Put(("edges", index, "outputTag"), tag, after="transmit"), *use)
