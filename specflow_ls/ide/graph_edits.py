"""The edits that a person makes from the graph. Each gives one set of text edits, or a refusal that says why not."""

import re
from collections import Counter
from collections.abc import Iterable

from specflow_ls.checks.analysis import Analysis, analyse
from specflow_ls.checks.finding import Finding
from specflow_ls.checks.transmission import TRANSMISSION_KEYS
from specflow_ls.ide.edge_lists import written_edge, written_out
from specflow_ls.ide.refactorings import delete_node, insert_step
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Append, Change, Put, PutBlock, Remove
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.rewriting import Rewritten, rewrite
from specflow_ls.syntax.tree import keys_at, text_at
from specflow_ls.text import quoted
from specflow_ls.workflow.fields import ID_PATTERN
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, free_name
from specflow_ls.workflow.nodes import ERROR, Branching, Command, Fallible, Gate, Step
from specflow_ls.workflow.tokens import PREFIX

_NEW_BOUND = 2


def add_step(
    source: Source, *, title: str, session: str, prompt: str, after: str | None, on_edge: int | None
) -> tuple[Rewritten, str]:
    """Also gives the step's id. After a node that has one way on, the step goes on that edge."""
    graph = _graph(source, *[after] if after else [])
    words = re.sub("[^a-z0-9]+", "-", title.lower())[:40].lstrip("-0123456789").rstrip("-")
    name = free_name(words or "new-step", keys_at(source.root, "nodes"))
    fields = {"title": title.strip()} if title.strip() else {}
    if after and on_edge is None:
        can_fail = isinstance(graph.nodes[after], Fallible)
        ways_on = graph.taken(after, None) if can_fail else graph.outgoing[after]
        on_edge = ways_on[0] if len(ways_on) == 1 else None
    changes: list[Change]
    if on_edge is not None:
        _check_edge(graph, on_edge)
        changes = [*next(insert_step(graph, on_edge, name, **fields, session=session)).changes]
        if (edge := graph.edges[on_edge]).transmit and PREFIX + edge.output_tag in prompt:
            # The new step is to get what the edge brought. That edge now stands where this one stood.
            kept = {key: value for key, value in written_edge(edge).items() if key in TRANSMISSION_KEYS}
            entry = written_out(graph, [on_edge]).entries[on_edge]
            changes += [Put(("edges", entry, key), value) for key, value in kept.items()]
            changes.append(Remove(("edges", entry + 1, "handoffPrompt")))
    else:
        changes = [Put(("nodes", name), {"kind": "step", **fields, "session": session, "prompt": ""}, after=after)]
        changes += [Append(("edges",), {"from": after, "to": name})] if after else []
    changes += writing_prompt(rewrite(source.text, changes).text, name, prompt)
    return _sound(source, changes), name


def connect(source: Source, origin: str, target: str, branch: str, *, transmit: bool) -> Rewritten:
    """A branch that the gate lacks is added. A new loop gets a bound, and a transmitted text its token."""
    graph = _graph(source, origin, target)
    gate, changes = graph.nodes[origin], list[Change]()
    branch = branch if isinstance(gate, Branching) or (isinstance(gate, Fallible) and branch == ERROR) else ""
    edge = Edge.model_construct(from_=origin, to=target, branch=branch)
    if isinstance(gate, Gate) and branch not in gate.branches:
        if gate.decider == "conditions":
            raise Refusal(f'A new branch of {quoted(origin)} needs its "when". Add the branch in the text first.')
        if not re.fullmatch(ID_PATTERN, branch):
            raise Refusal(f'{quoted(branch)} cannot name a branch. Start with a letter, and use a-z, 0-9 and "-".')
        changes.append(Put(("nodes", origin, "branches", branch), None))
    if transmit:
        if why_not := graph.why_no_transmission(origin, target, branch):
            raise Refusal(why_not)
        if not isinstance(reading := graph.nodes[target], Step | Command):
            raise Refusal(f"Connect them without a text, and use <{PREFIX}{origin}.output> where it is needed.")
        if isinstance(reading, Step) and reading.prompt_file:
            advice = f"Connect them without a text, and write <{PREFIX}{origin}.output> there."
            raise Refusal(f"{_in_file(target, reading)} {advice}")
        tag = graph.free_tag(target, (graph.source(origin) or origin).replace("-", "_"))
        edge = edge.model_copy(update={"transmit": True, "output_tag": tag})
        reader = "prompt" if isinstance(graph.nodes[target], Step) else "stdin"
        changes.append(AddText(("nodes", target, reader), f"<{PREFIX}{tag}>"))
    changes.append(Append(("edges",), written_edge(edge)))
    for finding in _new_errors(source, analyse(rewrite(source.text, changes).text, source.facts)):
        if finding.code == "unbounded-loop" and branch:
            changes.append(Put(("nodes", origin, "branches", branch, "maxTraversals"), _NEW_BOUND))
        elif finding.code == "unbounded-loop" and finding.fixes:
            changes += finding.fixes[0].changes
    return _sound(source, changes)


def remove_node(source: Source, name: str) -> Rewritten:
    """Removing may leave an error behind, or an edge into a gate could never be replaced."""
    return rewrite(source.text, delete_node(_graph(source, name), name).changes)


def remove_edge(source: Source, index: int) -> Rewritten:
    _check_edge(graph := _graph(source), index)
    if place := graph.places.get(index):
        others = [one for one in graph.places.values() if one.entry == place.entry and one != place]
        if others and all(one.from_item == place.from_item for one in others) and place.to_item is not None:
            return rewrite(source.text, [Remove(("edges", place.entry, "to", place.to_item))])
        if others and all(one.to_item == place.to_item for one in others) and place.from_item is not None:
            return rewrite(source.text, [Remove(("edges", place.entry, "from", place.from_item))])
    changes, entries = written_out(graph, [index])
    return rewrite(source.text, [*changes, Remove(("edges", entries[index]))])


def change_step(source: Source, name: str, *, session: str | None, prompt: str | None) -> Rewritten:
    if not isinstance(step := _graph(source, name).nodes[name], Step):
        raise Refusal(f"{quoted(name)} is not a step.")
    if step.prompt_file and prompt not in (None, step.prompt):
        raise Refusal(f"{_in_file(name, step)} Edit it there.")
    changes = writing_prompt(source.text, name, prompt) if prompt is not None and prompt != step.prompt else []
    if session is not None and session != step.session:
        changes.append(Put(("nodes", name, "session"), session))
    return _sound(source, changes)


def _in_file(name: str, step: Step) -> str:
    return f"The prompt of {quoted(name)} is in {' and '.join(map(quoted, step.prompt_file))}."


def _graph(source: Source, *names: str) -> Graph:
    if (graph := source.analysis.graph) is None:
        raise Refusal("Fix the workflow's text first.")
    for name in names:
        if name not in graph.nodes:
            raise Refusal(f"The workflow has no node {quoted(name)} of a known kind.", "not-found")
    return graph


def _check_edge(graph: Graph, index: int) -> None:
    if not 0 <= index < len(graph.edges):
        raise Refusal("The workflow has no such edge.")


def writing_prompt(text: str, name: str, prompt: str) -> list[Change]:
    """The most readable way to write the prompt that reads back as it was typed."""
    path = ("nodes", name, "prompt")
    ways: list[list[Change]] = [[Put(path, prompt)]]
    if "\n" in prompt:
        ways[:0] = (
            [[PutBlock(path, prompt)]]
            if text_at(parse(text).root, *path)
            else [[Put(path, "x"), PutBlock(path, prompt)]]
        )
    for changes in ways:
        if text_at(parse(rewrite(text, changes).text).root, *path) == prompt:
            return changes
    raise Refusal("This prompt has a character that YAML does not allow.")


def _new_errors(source: Source, after: Analysis) -> list[Finding]:
    added = Counter(error.code for error in after.errors) - Counter(error.code for error in source.analysis.errors)
    known = {error.message for error in source.analysis.errors}
    return sorted((error for error in after.errors if error.code in added), key=lambda error: error.message in known)


def _sound(source: Source, changes: Iterable[Change]) -> Rewritten:
    result = rewrite(source.text, changes)
    for error in _new_errors(source, analyse(result.text, source.facts)):
        raise Refusal(f"This would break the workflow. {error.message}")
    return result
