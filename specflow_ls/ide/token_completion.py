"""Completion of tokens, in a workflow or a prompt file."""

import re
from collections.abc import Callable, Iterator

from specflow_ls.ide.offers import fields_of, parts_of, roots
from specflow_ls.ide.readings import Reading
from specflow_ls.ide.suggestion import Completion, merged
from specflow_ls.ide.tracing import Tracer
from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import field_type
from specflow_ls.workflow.tokens import INPUT, PREFIX, delivered_tokens

_OPENING = re.compile(r"(<|\{\{)$")
_IN_A_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_NODES_WITH_FIELDS = 12  # the nearest ones have their fields in the first list, which saves two further lists


def complete_token(
    text: str, offset: int, word: Span, readings: list[Reading], read_graph: Callable[[], Graph]
) -> list[Completion]:
    """`word` is around the cursor, with its dots. The graph is read only if a token is being typed."""
    opening, typed = _OPENING.search(text[max(0, word.start - 2) : word.start]), text[word.start : offset]
    is_begun = opening or len(typed) > len("spec") or (typed == "" and word.end == offset)
    if not is_begun or not PREFIX.startswith(typed[: len(PREFIX)]):
        return []
    left, right = ("{{", "}}") if opening and opening[0] == "{{" else ("<", ">")
    # Without its closing mark, what follows the cursor is the user's own text.
    is_closed, graph = bool(opening) and text.startswith(right, word.end), read_graph()
    *keys, begun = typed.removeprefix(PREFIX).split(".")

    def whole(reading: Reading) -> Iterator[Completion]:
        span = Span(word.start - len(left) * bool(opening), word.end + len(right) if is_closed else offset)
        for name, about, documentation in tokens_at(graph, reading):
            yield Completion(token := f"{left}{PREFIX}{name}{right}", "token", span, token, about, documentation)

    def next_part(reading: Reading) -> Iterator[Completion]:
        rest = text[offset : word.end].partition(".")[0] if is_closed else ""
        span, closing = Span(offset - len(begun), offset + len(rest)), "" if is_closed else right
        for part in parts_of(graph, reading, keys):
            if _IN_A_TOKEN.fullmatch(part.name):
                back = len(closing) * part.has_parts
                yield Completion(part.name, "field", span, part.name + closing, part.detail, part.about, back=back)

    return merged([(one.node or "", [*(next_part if keys and opening else whole)(one)]) for one in readings])


def tokens_at(graph: Graph, reading: Reading) -> Iterator[tuple[str, str, str]]:
    """Those that can have a value, each with where that comes from."""
    if reading.use == "judgement":
        yield INPUT.removeprefix(PREFIX), "the source step's output", ""
    for token in delivered_tokens(graph, reading.node or "") if reading.use == "work" else ():
        edges = (graph.edges[index] for index in graph.incoming[reading.node or ""])
        origins = dict.fromkeys(edge.from_ for edge in edges if PREFIX + edge.output_tag == token)
        yield token.removeprefix(PREFIX), f"from {' or '.join(origins)}", ""
    nodes = 0
    for kind, root in roots(graph, reading):
        if reading.use == "bound":
            if kind == "variable" and Tracer(graph, None).type_of([root.name]).kinds == {"integer"}:
                yield root.name, root.detail, root.about
        elif kind == "run":
            yield from ((f"run.{one.name}", one.detail, one.about) for one in parts_of(graph, reading, ["run"]))
        elif kind != "node":
            yield root.name, root.detail, root.about
            for one in parts_of(graph, reading, [root.name]) if kind == "item" else ():
                if _IN_A_TOKEN.fullmatch(one.name):
                    yield f"{root.name}.{one.name}", one.detail, one.about
        elif graph.nodes[root.name].TRAITS.tree or graph.nodes[root.name].kind == "call":
            output, nodes = field_type(graph, root.name, "output"), nodes + 1
            yield f"{root.name}.output", f"{output} · {root.detail}", root.about
            for one in fields_of(output) if nodes <= _NODES_WITH_FIELDS and output.fields else ():
                if _IN_A_TOKEN.fullmatch(one.name):
                    yield f"{root.name}.output.{one.name}", one.detail, one.about
        else:
            yield f"{root.name}.{'branch' if graph.nodes[root.name].kind == 'gate' else 'status'}", root.detail, ""
