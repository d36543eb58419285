"""Hover on keys, ids and tokens, as Markdown."""

from collections.abc import Iterator, Mapping
from functools import cache

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.naming import shown_address
from specflow_ls.engine.record import Record
from specflow_ls.ide.call_hover import describe_callee
from specflow_ls.ide.insides import failed_items
from specflow_ls.ide.last_run import LastRun
from specflow_ls.ide.markdown import block, code, plain
from specflow_ls.ide.name_hover import ReadRun, describe_condition, describe_name, shown_value, word_of_expression
from specflow_ls.ide.skills import call_at, call_in_prompt, describe_skill
from specflow_ls.ide.source import Source
from specflow_ls.ide.symbols import Occurrence, Symbol
from specflow_ls.syntax.tree import Scalar, Span, descend, entries_around, text_at
from specflow_ls.text import counted
from specflow_ls.workflow.agent_file import RegistryAgent
from specflow_ls.workflow.calls import calls_of
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import item_type
from specflow_ls.workflow.model import Edge, model_at
from specflow_ls.workflow.nodes import (
    ERROR,
    NODE_KINDS,
    Check,
    Fallible,
    Gate,
    bound_variable,
    branches_of,
    fallback,
    is_for_each,
    main_text,
    speaking_session,
)
from specflow_ls.workflow.placeholder import NEXT_STEP, is_placeholder
from specflow_ls.workflow.secrets import shown_values
from specflow_ls.workflow.variables import variable_type

_MOST_NAMES = 8


def hover(
    source: Source, offset: int, last_run: ReadRun, file: str = "", tests: Mapping[str, str] | None = None
) -> tuple[Span, str] | None:
    """`last_run` is called only when its values are wanted. `offset` is in `file`: a prompt file, or one of `tests`."""
    last_run = cache(last_run)
    if (found := source.symbols_with(tests or {}).all_at(offset, file)) and (graph := source.graph):
        each = ("\n\n".join(filter(None, _describe(source, graph, one, last_run))) for one in found[:_MOST_NAMES])
        text = "\n\n---\n\n".join(dict.fromkeys(filter(None, each)))
        return (found[0].whole, text) if text else None
    call = call_in_prompt(source.files.get(file, ""), offset) if file else call_at(source.text, offset)
    if source.facts.skills and call:
        return call[0], "\n\n".join(filter(None, describe_skill(call[1], source.facts.skills.by_name.get(call[1]))))
    return None if file else _key(source, offset, last_run)


def _key(source: Source, offset: int, last_run: ReadRun) -> tuple[Span, str] | None:
    if source.root is None or not (around := list(entries_around(source.root, offset))):
        return None
    path = around[-1][0]
    (key, value), kind = descend(source.root, path), text_at(source.root, *path[:2], "kind")
    if isinstance(value, Scalar) and (word := word_of_expression(source, path, value, offset)):
        return word
    model = model_at(path[:-1], kind)
    if key is None or model is None or key.text not in (keys := model.described_keys()):
        return None
    results = [*describe_condition(source.graph, path, last_run)] if source.graph else []
    if key.start <= offset <= key.end:
        return Span(key.start, key.end), "\n\n".join([f"**{key.text}**", keys[key.text], *results])
    if results:
        return Span(value.start, value.end), "\n\n".join(results)
    if key.text == "kind" and kind in NODE_KINDS and value.start <= offset <= value.end:
        return Span(value.start, value.end), f"**{kind}**\n\n{NODE_KINDS[kind].__doc__}"
    return None


def _describe(source: Source, graph: Graph, found: Occurrence, last_run: ReadRun) -> Iterator[str]:
    symbol = found.symbol
    workflow, name = graph.workflow, symbol.name
    match symbol.kind:
        case "let" | "field" | "part" | "fact" | "run" | "item":
            yield from describe_name(graph, found, last_run)
        case "workflow" if callee := graph.callee(found.reader or ""):
            yield f"**workflow** {code(main_text(graph.nodes[found.reader or '']))} {plain(callee.workflow.name)}"
            yield from describe_callee(callee)
        case "output" if symbol.home:
            yield from describe_name(graph, found, last_run)
        case _ if symbol.home:
            if inner := (called := source.callee(symbol.home)).graph:
                yield from _describe(called, inner, found._replace(symbol=symbol._replace(home="")), lambda: None)
        case "output" if name in workflow.outputs:
            yield f"**output** {code(name)}\n{block(workflow.outputs[name])}"
            if (run := last_run()) and run.record.ending and name in run.record.outputs:
                yield from shown_value(run, run.record.outputs[name])
        case "variable" if variable := workflow.variables.get(name):
            yield f"**variable** {code(name)}{'' if variable.required else ', optional'} {plain(variable.title)}"
            yield f"Type: {plain(str(variable_type(variable)))}" if variable.schema_ else ""
            yield plain(variable.description or variable_type(variable).description)
            default = shown_values(workflow, {name: variable.default_value})[name]
            yield f"Default:\n{block(default)}" if default else ""
            yield from _last(run := last_run(), run.record.header.variables.get(name) if run else None)
        case "tag" if about := _tag(graph, symbol):
            yield from about
            yield from _last(
                run := last_run(), run.state.top.delivered.get(symbol.owner, {}).get(name) if run else None
            )
        case "input" if step := graph.source(symbol.owner):
            yield f"**input**: the output of {code(step)}"
            yield from _last(run := last_run(), _output(run.record, step) if run else None)
        case "node" if name in graph.nodes:
            yield from _node(graph, name)
            run = last_run()
            if run and (ran := run.record.nodes.get(Address(name))) and ran.status == "error" and ran.error:
                then = ", and took its error edge" * (ran.branch == ERROR)
                yield f"It failed in {run.called}{then}:\n{block(ran.error)}"
            else:
                if run and (failed := failed_items(run.record, Address(name))):
                    items = _names([shown_address(run.record, one.node) for one in failed])
                    yield f"In {run.called}, these items failed: {items}"
                yield from _last(run, _output(run.record, name) if run else None)
        case "session" if session := workflow.sessions.get(name):
            steps = [step for step, node in graph.nodes.items() if speaking_session(node) == name]
            steps += [step for step, call in calls_of(workflow).items() if name in call.sessions.values()]
            yield f"**session** {code(name)}, with agent {code(session.agent_server_id)}"
            yield f"If that fails for good: {_names(session.fallback)}" if session.fallback else ""
            yield f"Refused tools: {_names([*session.deny])}" if session.deny else ""
            yield f"Steps: {_names(steps)}" if steps else "No step uses it."
        case "branch" if symbol.owner in graph.nodes and name in branches_of(graph.nodes[symbol.owner]):
            yield from _branch(graph, symbol.owner, name)
            if branches_of(graph.nodes[symbol.owner])[name].when:
                yield from describe_condition(graph, ("nodes", symbol.owner, "branches", name, "when"), last_run)
        case "agent":
            yield from _agent(source, name)


def _output(record: Record, node: str) -> str | None:
    return record.nodes[Address(node)].output if node in record.nodes else None


def _last(run: LastRun | None, value: str | None) -> Iterator[str]:
    if run and value is not None:
        yield from shown_value(run, value)


def _tag(graph: Graph, symbol: Symbol) -> list[str]:
    incoming = graph.incoming.get(symbol.owner, [])
    carrying = [index for index in incoming if graph.edges[index].output_tag == symbol.name]
    if not carrying:
        return []
    sources = " or ".join(dict.fromkeys(_carried(graph, graph.edges[index]) for index in carrying[:_MOST_NAMES]))
    about = [f"**tag** {code(symbol.name)}: {sources}, delivered to {code(symbol.owner)}"]
    if graph.loops.closing.issuperset(carrying):
        about.append("Empty on the first pass: only an edge that closes the loop delivers it.")
    return about


def _carried(graph: Graph, edge: Edge) -> str:
    what = {"diff": "the diff of the tree of", "answer": "a person's words at"}.get(edge.carry, "the output of")
    if edge.carry == "output" and edge.branch == ERROR and isinstance(graph.nodes[edge.from_], Fallible):
        what = "the error of"
    origin = edge.from_ if edge.carry == "answer" else graph.source(edge.from_) or edge.from_
    return f"{'a handoff from' if edge.handoff_prompt else what} {code(origin)}"


def _node(graph: Graph, name: str) -> Iterator[str]:
    node = graph.nodes[name]
    session = None if isinstance(node, Gate) and node.decider != "agent" else graph.session(name)
    yield f"**{node.kind}** {code(name)}{f', in session {code(session)}' if session else ''} {plain(node.title)}"
    if isinstance(node, Gate) and node.decider != "agent":
        yield "A person decides." if node.decider == "human" else "Its conditions decide, and no agent is asked."
    text = main_text(node)
    yield block(text) if text.strip() else ""
    if is_for_each(node):
        yield f"It works once for each item, which is {plain(str(item_type(graph, name)))}."
    if callee := graph.callee(name):
        yield from describe_callee(callee)
    before = [graph.edges[index].from_ for index in graph.incoming[name]]
    after = [graph.edges[index].to for index in graph.outgoing[name]]
    yield " · ".join(f"{word} {_names(names)}" for word, names in (("From", before), ("To", after)) if names)


def _branch(graph: Graph, name: str, key: str) -> Iterator[str]:
    node = graph.nodes[name]
    branch = branches_of(node)[key]
    yield f"**branch** {code(key)} of {code(name)} {plain(branch.label)}"
    yield plain(branch.description)
    if isinstance(node, Fallible):
        yield f"Taken when the {node.kind} has failed for good, in place of its other edges."
    elif branch.when:
        yield f"Taken when:\n{block(branch.when)}"
    elif isinstance(node, Gate) and node.decider == "conditions" and key == node.default_branch:
        yield "Taken when no condition is true."
    yield f"Leads to {_names(targets)}." if (targets := [graph.edges[i].to for i in graph.taken(name, key)]) else ""
    instead = fallback(node, key) if isinstance(node, Gate | Check) else ""
    then = f"{code(instead)} is taken" if instead else "a person decides"
    then = "the failure ends the run" if isinstance(node, Fallible) else then
    if branch.max_traversals == UNLIMITED:
        yield "Taken any number of times, until the budget is spent."
    elif variable := bound_variable(branch):
        declared = graph.workflow.variables.get(variable)
        default = f", by default {graph.bound(name, key)}" if declared and declared.default_value.strip() else ""
        yield f"Taken at most as often as {code(variable)} says{default}. After that, {then}."
    elif bound := graph.bound(name, key):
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
