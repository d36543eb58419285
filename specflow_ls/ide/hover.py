"""Hover on keys, ids and tokens, as Markdown."""

from collections.abc import Callable, Iterator

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.record import Record
from specflow_ls.engine.state import State
from specflow_ls.ide.markdown import block, code, plain
from specflow_ls.ide.skills import call_at, describe_skill
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Symbol
from specflow_ls.syntax.tree import Span, descend, entries_around, text_at
from specflow_ls.text import counted
from specflow_ls.workflow.agent_file import RegistryAgent
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import model_at
from specflow_ls.workflow.nodes import NODE_KINDS, Branching, Step, fallback, main_text
from specflow_ls.workflow.placeholder import NEXT_STEP, is_placeholder
from specflow_ls.workflow.secrets import shown_values

_MOST_NAMES = 8


def hover(source: Source, offset: int, last_run: Callable[[], State | None]) -> tuple[Span, str] | None:
    """`last_run` is called only when its values are wanted."""
    if (found := source.symbols.at(offset)) and source.graph:
        paragraphs = list(filter(None, _describe(source, source.graph, found.symbol, last_run)))
        return (found.whole, "\n\n".join(paragraphs)) if paragraphs else None
    if source.facts.skills and (call := call_at(source.text, offset)):
        return call[0], "\n\n".join(filter(None, describe_skill(call[1], source.facts.skills.by_name.get(call[1]))))
    return _key(source, offset)


def _key(source: Source, offset: int) -> tuple[Span, str] | None:
    if source.root is None or not (around := list(entries_around(source.root, offset))):
        return None
    path = around[-1][0]
    (key, value), kind = descend(source.root, path), text_at(source.root, *path[:2], "kind")
    model = model_at(path[:-1], kind)
    if key is None or model is None or key.text not in (keys := model.described_keys()):
        return None
    if key.start <= offset <= key.end:
        return Span(key.start, key.end), f"**{key.text}**\n\n{keys[key.text]}"
    if key.text == "kind" and kind in NODE_KINDS and value.start <= offset <= value.end:
        return Span(value.start, value.end), f"**{kind}**\n\n{NODE_KINDS[kind].__doc__}"
    return None


def _describe(source: Source, graph: Graph, symbol: Symbol, last_run: Callable[[], State | None]) -> Iterator[str]:
    workflow, name = graph.workflow, symbol.name
    match symbol.kind:
        case "variable" if variable := workflow.variables.get(name):
            yield f"**variable** {code(name)}{'' if variable.required else ', optional'} {plain(variable.title)}"
            yield plain(variable.description)
            default = shown_values(workflow, {name: variable.default_value})[name]
            yield f"Default:\n{block(default)}" if default else ""
            yield from _last(run := last_run(), run.record.header.variables.get(name) if run else None)
        case "tag" if about := _tag(graph, symbol):
            yield from about
            yield from _last(run := last_run(), run.top.delivered[symbol.owner].get(name) if run else None)
        case "input" if step := graph.source(symbol.owner):
            yield f"**input**: the output of {code(step)}"
            yield from _last(run := last_run(), _output(run.record, step) if run else None)
        case "node" if name in graph.nodes:
            yield from _node(graph, name)
            yield from _last(run := last_run(), _output(run.record, name) if run else None)
        case "session" if session := workflow.sessions.get(name):
            steps = [step for step, node in graph.nodes.items() if isinstance(node, Step) and node.session == name]
            yield f"**session** {code(name)}, with agent {code(session.agent_server_id)}"
            yield f"Steps: {_names(steps)}" if steps else "No step uses it."
        case "branch" if isinstance(gate := graph.nodes.get(symbol.owner), Branching) and name in gate.branches:
            yield from _branch(graph, symbol.owner, gate, name)
        case "agent":
            yield from _agent(source, name)


def _output(record: Record, node: str) -> str | None:
    return record.nodes[Address(node)].output if node in record.nodes else None


def _last(run: State | None, value: str | None) -> Iterator[str]:
    if run and value is not None:
        yield f"In the last {'rehearsal' if run.record.header.rehearsal else 'run'}:\n{block(value)}"


def _tag(graph: Graph, symbol: Symbol) -> list[str]:
    incoming = graph.incoming.get(symbol.owner, [])
    carrying = [index for index in incoming if graph.edges[index].output_tag == symbol.name]
    if not carrying:
        return []
    edge = graph.edges[carrying[0]]
    what = (
        "a handoff from"
        if edge.handoff_prompt
        else "the diff of the tree of"
        if edge.carry == "diff"
        else "a person's words at"
        if edge.carry == "answer"
        else "the output of"
    )
    origin = edge.from_ if edge.carry == "answer" else graph.source(edge.from_) or edge.from_
    about = [f"**tag** {code(symbol.name)}: {what} {code(origin)}, delivered to {code(symbol.owner)}"]
    if graph.loops.closing.issuperset(carrying):
        about.append("Empty on the first pass: only an edge that closes the loop delivers it.")
    return about


def _node(graph: Graph, name: str) -> Iterator[str]:
    node = graph.nodes[name]
    session = graph.session(name)
    yield f"**{node.kind}** {code(name)}{f', in session {code(session)}' if session else ''} {plain(node.title)}"
    text = main_text(node)
    yield block(text) if text.strip() else ""
    before = [graph.edges[index].from_ for index in graph.incoming[name]]
    after = [graph.edges[index].to for index in graph.outgoing[name]]
    yield " · ".join(f"{word} {_names(names)}" for word, names in (("From", before), ("To", after)) if names)


def _branch(graph: Graph, name: str, gate: Branching, key: str) -> Iterator[str]:
    branch = gate.branches[key]
    yield f"**branch** {code(key)} of {code(name)} {plain(branch.label)}"
    yield plain(branch.description)
    yield f"Leads to {_names(targets)}." if (targets := [graph.edges[i].to for i in graph.taken(name, key)]) else ""
    if bound := graph.bound(name, key):
        then = f"{code(instead)} is taken" if (instead := fallback(gate, key)) else "a person decides"
        yield f"Taken at most {counted(bound, 'time')}. After that, {then}."


def _agent(source: Source, name: str) -> Iterator[str]:
    """Never its arguments or `env`, which may hold keys."""
    known = source.facts.agents
    if known and (entry := known.entries.get(name)):
        yield f"**{entry.type} agent** {code(entry.registry_id if isinstance(entry, RegistryAgent) else entry.command)}"
        yield f"Defined in {' and '.join(map(code, files))}." if (files := known.origins.get(name)) else ""
        yield f"Sessions begin with {_names(begins)}." if (begins := entry.defaults.described()) else ""
        offer = known.offers.get(name)
        for what, names in (
            (("Can", offer.abilities), ("Modes", offer.modes), ("Options", offer.options)) if offer else ()
        ):
            yield f"{what}: {_names(list(names))}" if names else ""
    elif is_placeholder(name):
        yield f"**A placeholder.** It can only be rehearsed. {plain(NEXT_STEP)}"


def _names(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(map(code, names[:_MOST_NAMES])) + (", …" if len(names) > _MOST_NAMES else "")
