"""The names that cannot be renamed, because something out of the editor's reach knows them too."""

import re
from collections.abc import Iterator

from specflow_ls.ide.schema_fields import owner_of
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Symbol
from specflow_ls.ide.tracing import Tracer
from specflow_ls.refusal import Refusal
from specflow_ls.text import one_line, quoted
from specflow_ls.workflow.calls import calls_of, variable_of
from specflow_ls.workflow.expressions import Key, Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import field_type
from specflow_ls.workflow.names import lets_at, names_at, sites, token_meaning
from specflow_ls.workflow.nodes import Call, Check, Command, Fallible, Step, main_text
from specflow_ls.workflow.tokens import PREFIX, TOKEN, texts_in, texts_of, token_name
from specflow_ls.workflow.value_types import ANY, ValueType
from specflow_ls.workflow.variables import variable_type


def check_renamable(source: Source, symbol: Symbol) -> None:
    assert source.graph, "a text with names has a graph"
    if symbol.kind == "part":
        raise Refusal(f"For another node, {quoted(symbol.name)} is a part that no schema names.")
    if symbol.kind in ("fact", "run", "input", "agent", "item", "workflow"):
        raise Refusal(f"For another node, {quoted(symbol.name)} is a name that this workflow does not define.")
    reasons = {"branch": _of_branch, "field": _of_field, "output": _of_field if symbol.home else None}.get(symbol.kind)
    for why in reasons(source, source.graph, symbol) if reasons else ():
        raise Refusal(f"{quoted(symbol.name)} cannot be renamed safely. {why}")


def _of_branch(source: Source, graph: Graph, branch: Symbol) -> Iterator[str]:
    node = graph.nodes.get(branch.owner)
    if isinstance(node, Fallible) or (isinstance(node, Check) and branch.name in (node.GOOD, node.BAD)):
        yield f"Every {node.kind} has this branch."
    for site in sites(graph):
        is_given = isinstance(graph.nodes.get(site.node or ""), Command) and not (site.is_expression or site.is_after)
        if is_given and any(name[:3] == ("node", branch.owner, "branch") for name in names_at(graph, site)):
            yield f"The program of {quoted(site.node or '')} is given the branch's name."


def _of_field(source: Source, graph: Graph, field: Symbol) -> Iterator[str]:
    section, owner = ("", "") if field.home else owner_of(field)
    if section == "nodes" and isinstance(graph.nodes.get(owner), Command):
        yield f"The program of {quoted(owner)} prints it."
    for name, node in graph.nodes.items():
        if isinstance(node, Command) and any(source.fields.is_within(field, one) for one in _given(graph, name)):
            yield f"The program of {quoted(name)} is given JSON that has it."
    for name, call in calls_of(graph.workflow).items():
        if any(source.fields.is_within(field, one) for one in _passed(graph, name, call)):
            yield f"The call {quoted(name)} passes a whole value that has it, and each workflow names it on its own."
    for site in (site for site in sites(graph) if site.is_expression and field.name in site.text):
        if isinstance(term := read_expression(site.text), Term):
            (tracer := Tracer(graph, site.node)).trace(site.text)
            lost = (key for key in _keys_in(term) if key not in tracer.parts or not tracer.parts[key][0].fields)
            if any(field.name in str(key.value).split(".") for key in lost):
                yield f"This expression may read it in a way that cannot be followed: {one_line(site.text, 100)}"


def _passed(graph: Graph, name: str, call: Call) -> Iterator[ValueType]:
    """For each token in `with`, the type that it gives and the type that the called workflow expects there."""
    tracer = Tracer(graph, name)
    for (key, *path), text in texts_in(call.with_):
        if TOKEN.fullmatch(text.strip()):
            yield tracer.of_text(text)
            variable = call.callee.variables.get(variable_of(str(key), call.callee)) if call.callee else None
            wanted = variable_type(variable) if variable else ANY
            for step in path:
                wanted = wanted.part(step) or ANY
            yield wanted


def _given(graph: Graph, command: str) -> Iterator[ValueType]:
    for token in map(token_name, TOKEN.finditer(" ".join(texts_of(graph.nodes[command]).values()))):
        if token_meaning(graph, command, token):
            yield Tracer(graph, command).type_of(token.removeprefix(PREFIX).split("."))
    for expression in lets_at(graph, command).values():  # JSON that is made text has lost its type
        if re.search(r"tojson|string|join|~", expression) and isinstance(whole := read_expression(expression), Term):
            names = ([key.value for key in term.keys] for term in whole.walk() if term.keys)
            yield from map(Tracer(graph, command).type_of, names)
    node = graph.nodes[command]
    words = " ".join([main_text(node), *texts_of(node).values()])
    for name, step in graph.nodes.items():
        if isinstance(step, Step) and step.save_as and step.save_as in words:
            yield field_type(graph, name, "output")
    for edge in (graph.edges[index] for index in graph.incoming[command]):
        if edge.transmit and edge.carry == "output" and not edge.handoff_prompt:
            yield field_type(graph, edge.from_, "output")


def _keys_in(whole: Term) -> Iterator[Key]:
    """The words that may pick a field, other than what every node has, such as its `status`."""
    for term in whole.walk():
        yield from term.keys[2:]
        picks = term.op == "get" or (
            term.op == "filter" and term.value in ("selectattr", "rejectattr", "map", "sort", "join", "sum")
        )
        words = term.args[1:] if picks else term.args[:1] if (term.op, term.value) == ("test", "in") else ()
        yield from (Key(word.value, word.span) for word in words if word and word.op == "const")
