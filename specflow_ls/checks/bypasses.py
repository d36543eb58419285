"""Edges that were drawn to carry a text, and that then run a node, or leave it without the text."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Change, Edit, Remove
from specflow_ls.syntax.tree import KeyPath, Span, descend
from specflow_ls.text import quoted
from specflow_ls.workflow.nodes import Branching, Call, Command, Step
from specflow_ls.workflow.tokens import PREFIX, TOKEN, texts_of, token_name


def check(context: CheckContext) -> Iterator[Finding]:
    graph = context.graph
    for name, incoming in graph.incoming.items() if context.edges_are_sound else ():
        if len(incoming) < 2 or not (carrying := [index for index in incoming if graph.edges[index].transmit]):
            continue
        forward = [index for index in incoming if index not in graph.loops.closing]
        for index in (index for index in carrying if index in forward and len(forward) > 1):
            yield from _bypass(context, index, forward) if name in context.precedence else ()
        if isinstance(node := graph.nodes[name], Command | Call) and name in context.precedence:
            yield from _absent_tags(context, name, node, carrying)


def _bypass(context: CheckContext, index: int, forward: list[int]) -> Iterator[Finding]:
    graph, precedence = context.graph, context.precedence
    edge, own = graph.edges[index], precedence.choices(index)
    chosen = {item for other in forward if other != index for item in precedence.choices(other).items()}
    for decider, way in sorted(chosen):
        if decider in own or not isinstance(graph.nodes[decider], Branching) or edge.from_ not in precedence:
            continue
        others = [one for one in graph.ways(decider) if one != way and not graph.leads_back(decider, one)]
        reached = {one: {graph.edges[taken].to for taken in graph.taken(decider, one)} for one in others}
        away = [
            one for one in others if not any(to == edge.to or precedence.is_before(to, edge.to) for to in reached[one])
        ]
        if away and precedence.is_before(edge.from_, decider):
            message = (
                f"This edge also makes {quoted(edge.to)} run when {quoted(decider)} takes {quoted(away[0] or '')}. "
                f"To pass only the text, remove the edge, and use <{PREFIX}{edge.from_}.output>."
            )
            related = [(context.key("nodes", decider), "Its choice is bypassed.")]
            yield Finding(
                "edge-bypasses-branch", message, context.value("edges", index, "to"), _by_name(context, index), related
            )
            return


def _by_name(context: CheckContext, index: int) -> list[Fix]:
    edge = context.graph.edges[index]
    target, named = context.graph.nodes[edge.to], f"<{PREFIX}{edge.from_}.output>"
    sharing = [one for one in context.graph.incoming[edge.to] if context.graph.edges[one].output_tag == edge.output_tag]
    if (
        len(sharing) > 1
        or edge.carry != "output"
        or edge.handoff_prompt
        or (isinstance(target, Step) and target.prompt_file)
    ):
        return []
    named = f"<{edge.output_tag}>{named}</{edge.output_tag}>" if isinstance(target, Step) else named
    paths: list[KeyPath] = [("nodes", edge.to, *path) for path in texts_of(target)]
    values = {(value.start, value.end) for value in (descend(context.root, path)[1] for path in paths)}
    tokens = (token for start, end in values for token in TOKEN.finditer(context.text, start, end))
    spans = {Span(*token.span()) for token in tokens if token_name(token) == PREFIX + edge.output_tag}
    changes: list[Change] = [Edit(span, named) for span in sorted(spans, reverse=True)]
    return [Fix(f"Read {edge.from_}.output by name", *changes, Remove(("edges", index)))]


def _absent_tags(context: CheckContext, name: str, node: Command | Call, carrying: list[int]) -> Iterator[Finding]:
    edges, precedence = context.graph.edges, context.precedence
    cure = 'Pass it through "stdin", or name the output.' if isinstance(node, Command) else "Name the output instead."
    forward = [index for index in context.graph.incoming[name] if index not in context.graph.loops.closing]
    for path, text in ((path, text) for path, text in texts_of(node).items() if path != ("stdin",)):
        for token in TOKEN.finditer(text):
            bringing = [index for index in carrying if PREFIX + edges[index].output_tag == token_name(token)]
            if not bringing or {*forward} <= {*bringing} or token_name(token) in context.workflow.variables:
                continue
            if not any(
                edges[index].from_ in precedence and precedence.is_sure_to_be_taken(index) for index in bringing
            ):
                message = (
                    f"{quoted(name)} can run without the edge from {quoted(edges[bringing[0]].from_)}, and then "
                    f"{token[0][:100]} is empty. {cure}"
                )
                yield context.spot(("nodes", name, *path), text, Span(*token.span())).finding(
                    "may-be-absent", message, []
                )
