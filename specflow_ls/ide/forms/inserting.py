"""Puts a new node on an edge. The text that the edge carried is never just dropped."""

from collections.abc import Callable
from contextlib import suppress

from specflow_ls.checks.transmission import TRANSMISSION_KEYS
from specflow_ls.ide.edge_lists import splitting, written_edge
from specflow_ls.ide.forms.draft import Draft
from specflow_ls.ide.forms.writing import put
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Append, Put, Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import ERROR, Branching, Command, Gate, Repeatable, Step, Wait, branches_of
from specflow_ls.workflow.tokens import PREFIX, TOKEN, texts_of, token_name


def onward_branch(graph: Graph, name: str) -> str:
    node = graph.nodes.get(name)
    return next(iter(branches_of(node)), "") if isinstance(node, Branching) and type(node) is not Wait else ""


def reads(graph: Graph, name: str, tag: str) -> bool:
    texts = texts_of(graph.nodes[name]).values()
    return any(token_name(token) == PREFIX + tag for text in texts for token in TOKEN.finditer(text))


def insert(draft: Draft, index: int, name: str, *, passes_on: bool) -> None:
    """With `passes_on`, the node is to stand between the edge's text and its target, if it can."""
    graph = draft.graph
    if name not in graph.nodes:  # it has no kind yet
        return
    insertion = _Insertion(draft, graph, index, name)
    if isinstance(graph.nodes[name], Gate) and (branch := onward_branch(graph, name)):
        draft.notes["@place"] = f"Its first branch, {quoted(branch)}, leads on. Connect the others afterwards."
    if not graph.edges[index].transmit:
        return
    has_output = isinstance(graph.nodes[name], Repeatable)
    is_only_fresher = graph.edges[index].carry == "diff"
    if has_output and not is_only_fresher:
        draft.hidden.remove("@passOn")
    ways = list[Callable[[], str | None]]()
    ways += [insertion.onwards] * (is_only_fresher or isinstance(graph.nodes[name], Gate))
    ways += [insertion.through] * (has_output and passes_on and not is_only_fresher)
    draft.source, draft.notes["@place"] = _best(draft, [*ways, insertion.by_name, insertion.beside])


def _best(draft: Draft, ways: list[Callable[[], str | None]]) -> tuple[Source, str]:
    """The first of those with the fewest errors."""
    split, tried = draft.source, []
    for way in ways:
        draft.source = split
        with suppress(Refusal):
            if note := way():
                tried.append((draft.source, note))
    draft.source = split
    if not tried:
        raise Refusal("This edge is shared through a YAML anchor, so it has to be changed by hand.")
    return min(tried, key=lambda one: len(one[0].analysis.errors))


class _Insertion:
    """Splits the edge, and leaves its text on the second half. Each way goes on from there, and says what it did."""

    def __init__(self, draft: Draft, graph: Graph, index: int, name: str) -> None:
        self._draft, self._graph, self._name, self._index = draft, graph, name, index
        self._edge = edge = graph.edges[index]
        self._token = f"<{PREFIX}{edge.output_tag}>"
        changes, self._into = splitting(graph, index, name, onward_branch(graph, name))
        draft.change(*changes)

    def onwards(self) -> str:
        self._deliver_if_read()
        return f"{quoted(self._edge.to)} still gets {self._token}, now by way of this node."

    def through(self) -> str | None:
        graph, edge, node = self._graph, self._edge, self._graph.nodes[self._name]
        if graph.why_no_transmission(self._name, edge.to):
            return None
        self._draft.change(*(Remove(("edges", self._into + 1, key)) for key in ("handoffPrompt", "carry")))
        note = f"{quoted(edge.to)} gets this node's output as {self._token}."
        if graph.why_no_transmission(edge.from_, self._name, edge.branch):  # its agent has the text already
            return note
        if not reads(graph, self._name, edge.output_tag):
            if not isinstance(node, Step | Command) or (isinstance(node, Step) and node.prompt_file):
                return f"{note} To read the edge's own text here, write {self._token}."
            key = "prompt" if isinstance(node, Step) else "stdin"
            self._draft.change(AddText(("nodes", self._name, key), self._token))
            note = f"{self._token} is added to its {key}. {note}"
        self._deliver()
        return f"It gets the edge's text. {note}"

    def by_name(self) -> str | None:
        graph, edge, target = self._graph, self._edge, self._graph.nodes[self._edge.to]
        is_shared = sum(graph.edges[one].output_tag == edge.output_tag for one in graph.incoming[edge.to]) > 1
        is_output = edge.carry == "output" and not edge.handoff_prompt and edge.branch != ERROR
        is_in_file = isinstance(target, Step) and target.prompt_file
        source = graph.source(edge.from_)
        if is_shared or is_in_file or self._index in graph.loops.closing or not (is_output and source):
            return None
        named = f"<{PREFIX}{source}.output>"
        marked = f"<{edge.output_tag}>{named}</{edge.output_tag}>" if isinstance(target, Step) else named
        for path, text in texts_of(target).items():
            new = TOKEN.sub(lambda token: marked if token_name(token) == PREFIX + edge.output_tag else token[0], text)
            if new != text:
                put(self._draft, Put(("nodes", edge.to, *path), new))
        self._take_off()
        return f"{quoted(edge.to)} gets the same text as before, and now reads it as {named}."

    def beside(self) -> str:
        self._take_off()
        self._draft.change(Append(("edges",), written_edge(self._edge), after=self._into + 1))
        return f"{quoted(self._edge.to)} gets the same text as before, so the edge that carries it stays too."

    def _take_off(self) -> None:
        self._draft.change(*(Remove(("edges", self._into + 1, key)) for key in TRANSMISSION_KEYS))
        self._deliver_if_read()

    def _deliver_if_read(self) -> None:
        if reads(self._graph, self._name, self._edge.output_tag):
            self._deliver()

    def _deliver(self) -> None:
        for key, value in written_edge(self._edge).items():
            if key in TRANSMISSION_KEYS:
                put(self._draft, Put(("edges", self._into, key), value))
