"""Tokens that nothing gives a value."""

from collections.abc import Collection, Iterator

from specflow_ls.checks.finding import Finding
from specflow_ls.checks.subject import Subject
from specflow_ls.syntax.tree import KeyPath, Span, descend
from specflow_ls.wording import closest
from specflow_ls.workflow.model import Gate, Step
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, delivered_tokens, token_name


def check(subject: Subject) -> Iterator[Finding]:
    graph = subject.graph
    if subject.unread("variables") or subject.unread("edges"):
        return
    # An edge with a misspelt end may be the one that was meant to deliver a token.
    stray = [
        PREFIX + edge.output_tag
        for edge in graph.edges
        if edge.output_tag and not (edge.from_ in graph.nodes and edge.to in graph.nodes)
    ]
    for name, node in graph.nodes.items():
        if isinstance(node, Step):
            yield from _unknown(subject, ("nodes", name, "prompt"), node.prompt, delivered_tokens(graph, name), stray)
        elif isinstance(node, Gate):
            yield from _unknown(subject, ("nodes", name, "decisionCriteria"), node.decision_criteria, [INPUT], ())
    for index, edge in enumerate(graph.edges):
        yield from _unknown(subject, ("edges", index, "handoffPrompt"), edge.handoff_prompt, [INPUT], ())


def _unknown(
    subject: Subject, path: KeyPath, text: str, local: Collection[str], excused: Collection[str]
) -> Iterator[Finding]:
    variables = subject.workflow.variables
    searched_to = 0
    for token in TOKEN.finditer(text):
        name = token_name(token)
        if name in variables or name in local or name == INPUT or name in excused:
            continue
        value = descend(subject.root, path)[1]
        start = subject.text.find(token[0], max(value.start, searched_to), value.end)
        span = Span(start, start + len(token[0])) if start >= 0 else subject.value(*path)
        searched_to = span.end
        message = f"Nothing gives {token[0][:100]} a value here, so it is sent as typed. "
        yield Finding("unknown-token", message + _advice(name, [*variables, *local], path), span)


def _advice(name: str, known: list[str], path: KeyPath) -> str:
    # Without the prefix, which would make every token look like every other.
    tag = name.removeprefix(PREFIX)
    if match := closest(tag, [other.removeprefix(PREFIX) for other in known if other.startswith(PREFIX)]):
        return f"Did you mean <{PREFIX}{match}>?"
    by_edge = f', or deliver it on an edge with "outputTag: {tag[:100]}"' if path[-1] == "prompt" else ""
    return f'Declare it under "variables"{by_edge}.'
