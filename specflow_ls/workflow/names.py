"""What a name in a token or an expression means, and where a workflow can use one. `engine.names` has the values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.expressions import Term, read_expression
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Audit, End, Gate, Merge, Node, is_for_each, lets_of
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, delivered_tokens, texts_in, texts_of, token_name
from specflow_ls.workflow.variables import variable_type

NODE_FIELDS = {
    "output": "The output of its latest finished activation.",
    "status": "How its latest activation ended, or that it has not run in this pass.",
    "branch": "The branch that it took.",
    "error": "Why it failed.",
    "activations": "How often it has begun.",
    "streak": "In how many passes in a row it has begun, since its loop was entered.",
    "exitCode": "The exit code of a command.",
}
RUN_FIELDS = {"id": "The run's id.", "dir": "A folder for the run's own files, which git ignores."}
ITEM_NAMES = {
    "item": "The item of the list.",
    "index": "Its place in the list, from 0.",
    "output": "What the node gave for this item.",
}


class Name(NamedTuple):
    kind: Literal["variable", "let", "node", "run", "item"]
    root: str  # a variable's full name, a key of `let`, a node's id, or one of ITEM_NAMES
    field: str  # of a node or the run. It may be empty or unknown
    path: tuple[str | int, ...]  # into the value


class Site(NamedTuple):
    """A text that can hold names. An absent one is empty in `prose`, null in an `output`, and else fails the node."""

    path: KeyPath
    text: str
    use: Literal["prose", "argument", "output", "let", "condition", "list"]
    node: str | None  # None for the workflow's outputs
    is_after: bool = False  # it is read when the node has done its work

    @property
    def is_expression(self) -> bool:
        return self.use in ("let", "condition", "list")

    @property
    def has_item(self) -> bool:
        """False where a for-each node is read as a whole."""
        return self.path[2:3] != ("forEach",) and not self.is_after


def lets_at(graph: Graph, node: str | None) -> dict[str, str]:
    return graph.workflow.let if node is None else lets_of(graph.nodes[node]) if node in graph.nodes else {}


def item_names_at(graph: Graph, node: str | None) -> tuple[str, ...]:
    model = graph.nodes.get(node or "")
    return (*ITEM_NAMES,) if type(model) is Merge and model.items else ("item", "index") * is_for_each(model)


def meaning(graph: Graph, node: str | None, keys: Sequence[str | int]) -> Name | None:
    """Of a name that is used at `node`. A variable or `let` goes before a node, unless only the node has that field."""
    root, field = str(keys[0]), str(keys[1]) if keys[1:] else ""
    named = other if (other := root.replace("_", "-")) in graph.nodes else None
    is_node_field = named is not None and field in NODE_FIELDS
    is_run_field = root == "run" and field in RUN_FIELDS
    if (variable := graph.workflow.variables.get(PREFIX + root)) and not (
        (is_node_field or is_run_field) and field not in variable_type(variable).fields
    ):
        return Name("variable", PREFIX + root, "", tuple(keys[1:]))
    if not is_node_field and root in lets_at(graph, node):
        return Name("let", root, "", tuple(keys[1:]))
    if not is_node_field and root in ITEM_NAMES and root in item_names_at(graph, node):
        return Name("item", root, "", tuple(keys[1:]))
    if root == "run" and not is_node_field and (is_run_field or not named):
        return Name("run", root, field, tuple(keys[2:]))
    return Name("node", named, field, tuple(keys[2:])) if named else None


def token_meaning(graph: Graph, node: str | None, token: str) -> Name | None:
    """None also for a tag or the input, and for what has always been sent as typed, such as `<specflow_plan.md>`."""
    if token in graph.workflow.variables:
        return Name("variable", token, "", ())
    if token == INPUT or (node and token in delivered_tokens(graph, node)):
        return None
    name = meaning(graph, node, token.removeprefix(PREFIX).split("."))
    is_plain = name and name.kind == "variable" and graph.workflow.variables[name.root].schema_ is None
    return None if not name or is_plain or not has_known_field(name) else name


def has_known_field(name: Name) -> bool:
    return name.field in {"node": NODE_FIELDS, "run": RUN_FIELDS}.get(name.kind, [""])


def sites(graph: Graph, nodes: Mapping[str, Node] | None = None) -> Iterator[Site]:
    """`nodes` leaves out those of the others."""
    for name, node in (graph.nodes if nodes is None else nodes).items():
        at: KeyPath = ("nodes", name)
        if isinstance(source := getattr(node, "for_each", None), str) and source:
            yield Site((*at, "forEach"), source, "list", name)
        elif source:
            yield from (Site(path, text, "argument", name) for path, text in texts_in(source, (*at, "forEach")))
        for key, text in lets_of(node).items():
            yield Site((*at, "let", key), text, "let", name)
        for path, text in texts_of(node).items() if node.TRAITS.texts else ():
            is_argument = path[0] not in ("prompt", "stdin")
            yield Site((*at, *path), text, "argument" if is_argument else "prose", name)
        if type(node) is Gate:
            yield Site((*at, "decisionCriteria"), node.decision_criteria, "prose", name)
            yield from (Site((*at, "show", place), file, "prose", name) for place, file in enumerate(node.show))
            for key, branch in node.branches.items():
                if branch.when:
                    yield Site((*at, "branches", key, "when"), branch.when, "condition", name)
        elif type(node) is Audit:
            lists = {"tasks": node.tasks, "mayRevert": node.may_revert}
            yield from (Site(path, text, "argument", name) for path, text in texts_in(lists, at))
        elif type(node) is Merge and node.where:
            yield Site((*at, "where"), node.where, "condition", name)
        elif type(node) is End and node.message:
            yield Site((*at, "message"), node.message, "prose", name)
    for index, edge in enumerate(graph.edges):
        if edge.handoff_prompt:
            yield Site(("edges", index, "handoffPrompt"), edge.handoff_prompt, "prose", edge.from_, True)
        if edge.when:
            yield Site(("edges", index, "when"), edge.when, "condition", edge.from_, True)
    for key, text in graph.workflow.let.items():
        yield Site(("let", key), text, "let", None)
    for key, text in graph.workflow.outputs.items():
        yield Site(("outputs", key), text, "output", None)


def names_at(graph: Graph, site: Site) -> list[Name]:
    """Those that mean something."""
    if not site.is_expression:
        found = [token_meaning(graph, site.node, token_name(token)) for token in TOKEN.finditer(site.text)]
    elif isinstance(term := read_expression(site.text), Term):
        found = [meaning(graph, site.node, [key.value for key in one.keys]) for one in term.walk() if one.keys]
    else:
        found = []
    return [name for name in found if name]


def nodes_read(graph: Graph, read_at: Iterable[Site]) -> Iterator[tuple[str | None, str]]:
    """The source of each node that these sites name, with the field. In a `where`, `output` is that of the items."""
    for site in read_at:
        for name in names_at(graph, site):
            if name.kind == "node":
                yield graph.source(name.root), name.field
            elif name[:2] == ("item", "output") and isinstance(merge := graph.nodes.get(site.node or ""), Merge):
                yield merge.items, "output"


def uses_run_dir(graph: Graph) -> bool:
    mentioning = ((one, site) for one in graph.with_callees() for site in sites(one) if "dir" in site.text)
    return any(name[:3] == ("run", "run", "dir") for one, site in mentioning for name in names_at(one, site))
