"""Hover on the parts of a name, and on the other words of an expression."""

import json
from collections.abc import Callable, Iterator

from specflow_ls.engine.evaluation import Absent
from specflow_ls.engine.events import Condition
from specflow_ls.ide.last_run import LastRun
from specflow_ls.ide.markdown import block, code, plain
from specflow_ls.ide.readings import readings_at
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence
from specflow_ls.ide.tracing import Tracer
from specflow_ls.ide.vocabulary import ABOUT_FILTERS, ABOUT_TESTS
from specflow_ls.ide.written import locator
from specflow_ls.syntax.tree import KeyPath, Scalar, Span
from specflow_ls.workflow.expressions import Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.names import ITEM_NAMES, NODE_FIELDS, RUN_FIELDS, lets_at, meaning
from specflow_ls.workflow.nodes import branches_of

ReadRun = Callable[[], LastRun | None]
_MOST_EDGES = 8


def describe_name(graph: Graph, found: Occurrence, last_run: ReadRun) -> Iterator[str]:
    symbol, reader, keys = found.symbol, found.reader, found.keys
    if symbol.kind == "let":
        reader, keys = symbol.owner or None, (symbol.name,)
    if symbol.kind == "run":
        yield f"**run**: this run, with {' and '.join(map(code, RUN_FIELDS))}"
        return
    kind = found.value_type or (Tracer(graph, reader).type_of(keys) if keys else None)
    what = {"let": "let", "output": "output", "item": "name"}.get(symbol.kind, "field")
    yield f"**{what}** {code('.'.join(map(str, keys)) or symbol.name)}{f': {plain(str(kind))}' if kind else ''}"
    if symbol.kind == "let":
        yield block(lets_at(graph, reader).get(symbol.name, ""))
    elif symbol.kind == "item":
        yield ITEM_NAMES[symbol.name]
    elif symbol.kind == "fact":
        yield (NODE_FIELDS if symbol.owner else RUN_FIELDS)[symbol.name]
    yield plain(kind.description) if kind else ""
    yield f"Fields: {', '.join(map(code, [*kind.fields][:30]))}" if kind and kind.fields else ""
    if keys and (name := meaning(graph, reader, keys)) and (run := last_run()):
        yield from shown_value(run, run.value(name, reader))


def shown_value(run: LastRun, value: object) -> Iterator[str]:
    if not isinstance(value, Absent):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        yield f"In {run.called}:\n{block(text)}"
    elif value.why:
        yield f"It had no value in {run.called}: {plain(value.why)}."


def word_of_expression(source: Source, path: KeyPath, value: Scalar, offset: int) -> tuple[Span, str] | None:
    """A filter or a test."""
    if any(one.use == "expression" for one in readings_at(source.root, path)):
        whole, locate = read_expression(value.text), locator(source.text, value)
        for term in whole.walk() if isinstance(whole, Term) else ():
            about = {"filter": ABOUT_FILTERS, "test": ABOUT_TESTS}.get(term.op)
            is_spelt_out = about and value.text[slice(*term.span)].strip("'\"") == term.value
            if about and is_spelt_out and (span := locate(term.span)) and span.start <= offset <= span.end:
                return span, f"**{term.op}** {code(term.value)}\n\n{plain(about[term.value])}"
    return None


def describe_condition(graph: Graph, path: KeyPath, last_run: ReadRun) -> Iterator[str]:
    """What the `when` at `path` came to."""
    match path:
        case ("nodes", str(gate), "branches", str(key), "when") if gate in graph.nodes and (run := last_run()):
            if branch := branches_of(graph.nodes[gate]).get(key):
                yield _result(run, run.of_branch(gate, key, branch.when))
        case ("edges", int(entry), "when") if run := last_run():
            edges = [edge for index, edge in enumerate(graph.edges) if graph.entry(index) == entry]
            for origin, edge in [*{edge.from_: edge for edge in edges}.items()][:_MOST_EDGES]:
                yield _result(run, run.of_edge(edge), f", from {code(origin)}" * (len(edges) > 1))


def _result(run: LastRun, condition: Condition | None, where: str = "") -> str:
    if condition is None:
        return f"It was not evaluated in {run.called}{where}."
    said = f"In {run.called}{where}: **{str(condition.holds).lower()}**"
    return f"{said}\n{block(condition.why)}" if condition.why else said
