"""What a picture shows, whatever its format. A workflow with mistakes is drawn too, with the mistakes marked."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import assert_never

from specflow_ls.checks.analysis import Analysis
from specflow_ls.checks.finding import Finding
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.tree import KeyPath, entries_around, keys_at, text_at
from specflow_ls.text import one_line
from specflow_ls.workflow.fields import UNLIMITED
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import (
    ERROR,
    Audit,
    Branch,
    Call,
    Command,
    End,
    Fallible,
    Gate,
    Merge,
    Repeatable,
    Start,
    Step,
    Wait,
    bound_variable,
    branches_of,
    is_for_each,
    main_text,
)
from specflow_ls.workflow.tokens import PREFIX
from specflow_ls.workflow.value_types import as_text

MOST_NODES, MOST_EDGES = 1000, 3000
COLOURS = 8  # graph.css has this many
_LONGEST_CONDITION = 1000


@dataclass(frozen=True)
class Card:
    """Apart from `id`, each text is one line with no control character."""

    id: str
    kind: str  # a node's kind, "failure" for such an end, or "unknown"
    title: str
    alias: str = ""
    caption: str = ""
    colour: int | None = None
    tabs: tuple[str, ...] = ()  # "pauses", a workspace that is not the shared one, and "prompt file"
    findings: list[Finding] = field(default_factory=list)
    details: tuple[str, ...] = ()  # for which the card has no room
    notes: tuple[str, ...] = ()  # further lines under the caption
    is_for_each: bool = False
    can_open: bool = False  # a call whose file was read
    inside: "Picture | None" = None  # of a call that is drawn open


@dataclass(frozen=True)
class Link:
    index: int  # in the graph's edges, which has one for each item of a list
    key: str
    origin: str
    target: str
    branch: str
    bound: str
    tag: str
    closing: bool
    findings: list[Finding]
    conditions: tuple[str, ...] = ()  # its branch's and its own, such as "if a > 1" or "otherwise"
    on_error: bool = False


@dataclass(frozen=True)
class Picture:
    name: str
    cards: list[Card]
    links: list[Link]
    prefix: str = ""  # of the ids of its parts, inside an open call: "fix/"


def picture_of(analysis: Analysis, agents: Mapping[str, str] | None = None) -> Picture:
    """`agents` has those that a run was given, by session, in place of the workflow's."""
    graph, root = analysis.graph, analysis.tree.root
    names = list(keys_at(root, "nodes"))
    if graph is None or root is None or not names:
        raise Refusal(analysis.errors[0].message if analysis.errors else "The workflow has no node.", "not-found")
    if len(names) > MOST_NODES or len(graph.edges) > MOST_EDGES:
        raise Refusal(
            f"This workflow has {len(names):,} nodes and {len(graph.edges):,} edges. "
            f"A graph is drawn up to {MOST_NODES:,} nodes and {MOST_EDGES:,} edges."
        )
    known = set(names)
    drawn = {index: edge for index, edge in enumerate(graph.edges) if edge.from_ in known and edge.to in known}
    marked: defaultdict[KeyPath, list[Finding]] = defaultdict(list)
    for finding in (finding for finding in analysis.findings if finding.severity != "hint"):
        match [path for path, _, _ in entries_around(root, finding.span.start)][1:]:
            case [("edges", int(entry)), *deeper] if entry < len(graph.edges):
                for index in _edges_at(graph, entry, deeper[-1][2:] if deeper else ()):
                    edge = graph.edges[index]
                    loose = "nodes", edge.from_ if edge.from_ in known else edge.to
                    if finding not in (found := marked[("edges", index) if index in drawn else loose]):
                        found.append(finding)
            case [path, *_]:
                marked[path].append(finding)
    colours = {session: place % COLOURS for place, session in enumerate(graph.workflow.sessions)}
    cards = [
        _card(graph, name, colours, agents or {}, marked["nodes", name])
        if name in graph.nodes
        else Card(name, "unknown", _title(name, text_at(root, "nodes", name, "title")), findings=marked["nodes", name])
        for name in names
    ]
    links = [_link(graph, index, edge, marked["edges", index]) for index, edge in drawn.items()]
    return Picture(one_line(graph.workflow.name), cards, links)


def _edges_at(graph: Graph, entry: int, within: KeyPath) -> list[int]:
    """Those that an entry of `edges` stands for, or one item of its lists."""
    if entry not in graph.places:
        return [entry]
    places = ((index, place) for index, place in graph.places.items() if place.entry == entry)
    if len(within) != 2:
        return [index for index, _ in places]
    return [index for index, place in places if within in (("from", place.from_item), ("to", place.to_item))]


def _title(name: str, title: str | None) -> str:
    return one_line(title or "") or one_line(name) or '""'


def _card(graph: Graph, name: str, colours: dict[str, int], chosen: Mapping[str, str], findings: list[Finding]) -> Card:
    node, session = graph.nodes[name], graph.session(name)
    kind, caption, colour = str(node.kind), "", colours.get(session or "")
    details: list[str] = []
    notes, tabs = _repetition(graph, name)
    match node:
        case Step():
            defined = graph.workflow.sessions.get(node.session)
            first = _short_tokens(node.agent) or (defined and chosen.get(node.session, defined.agent_server_id))
            agents = [first, *defined.fallback] if defined and first else []
            colour = colours.get(node.session)
            caption = " · ".join(filter(None, [node.session, " → ".join(dict.fromkeys(agents))]))
            details = [f"prompt from {file}" for file in node.prompt_file]
        case Command():
            caption, colour = f"$ {main_text(node)}", colours.get(node.session)
        case Audit():
            caption = f"audits {graph.audited(name) or 'a step'}"
        case Call():
            caption = " · ".join(filter(None, [f"calls {node.workflow}", _short_tokens(node.agent)]))
        case Merge():
            caption = f"merges the items of {node.items}" if node.items else f"merges {node.session}"
            colour = colours.get(node.session or node.resolve_with)
            notes += [f"where {node.where}"] * bool(node.where) + ["discards the rest"] * node.discard_rest
            notes += [f"{node.resolve_with} resolves conflicts"] * bool(node.resolve_with)
        case Gate(decider="conditions"):
            caption, colour = "conditions decide", None
        case Gate(decider="human"):
            caption, colour = "a person decides", None
        case Gate():
            caption = f"{session or 'an agent'} decides"
        case End(outcome="failure"):
            kind, caption = "failure", "ends in failure" + (f", exit code {node.exit_code}" if node.exit_code else "")
            details = [node.message] * bool(node.message)
        case Start() | End():
            pass
        case Wait():
            caption = f"waits {_short_tokens(node.duration)}" if node.duration.strip() else ""
        case _:
            assert_never(node)
    pauses = ["pauses"] * (isinstance(node, Step | Gate) and node.pause_after_run)
    place = graph.own_tree(name) or graph.place(name)
    places = [place] * (place != "shared")
    details += ["goes on after a failed item"] * (isinstance(node, Repeatable) and node.continue_on_error)
    return Card(
        name,
        kind,
        _title(name, node.title),
        one_line(node.alias, 12),
        one_line(caption),
        colour,
        (*pauses, *places, *tabs, *["prompt file"] * bool(isinstance(node, Step) and node.prompt_file)),
        findings,
        tuple(one_line(detail, 400) for detail in details),
        tuple(one_line(note, 400) for note in notes),
        is_for_each(node),
        graph.callee(name) is not None,
    )


def _short_tokens(text: str) -> str:
    return text.strip().replace(f"<{PREFIX}", "<")


def _repetition(graph: Graph, name: str) -> tuple[list[str], list[str]]:
    """The notes and the tabs of a for-each node."""
    if not (isinstance(node := graph.nodes[name], Repeatable) and is_for_each(node)):
        return [], []
    over = node.for_each
    words = f"of {', '.join(_short_tokens(as_text(one)) for one in over[:100])}" if isinstance(over, list) else over
    return [f"for each {words if over else 'of no items'}"], [f"{node.max_parallel} at once"] * bool(node.max_parallel)


def _link(graph: Graph, index: int, edge: Edge, findings: list[Finding]) -> Link:
    origin = graph.nodes.get(edge.from_)
    branch = branches_of(origin).get(edge.branch) if origin else None
    whens = filter(None, [branch.when if branch else "", edge.when])
    conditions = [f"if {one_line(when, _LONGEST_CONDITION)}" for when in whens]
    if isinstance(origin, Gate) and origin.decider == "conditions" and edge.branch == origin.default_branch:
        conditions.insert(0, "otherwise")
    conditions += ["changes taken back"] * edge.restore
    is_plain = isinstance(origin, Wait) and edge.branch == Wait.GOOD  # its only way on
    return Link(
        index,
        edge.id,
        edge.from_,
        edge.to,
        one_line((branch and branch.label.strip()) or ("" if is_plain else edge.branch)),
        _bound(branch) if branch else "",
        edge.output_tag and f"<{one_line(edge.output_tag)}>{' handoff' if edge.handoff_prompt else ''}",
        index in graph.loops.closing,
        findings,
        tuple(conditions),
        isinstance(origin, Fallible) and edge.branch == ERROR,
    )


def _bound(branch: Branch) -> str:
    if variable := bound_variable(branch):
        return f"up to <{one_line(variable.removeprefix(PREFIX), 24)}>"
    if branch.max_traversals == UNLIMITED:
        return UNLIMITED
    return f"up to {branch.max_traversals}" if branch.max_traversals else ""
