"""Most nodes read only variables and the tags of their own edges. The rules on names need not look at those."""

from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Gate, Node, Step, is_for_each
from specflow_ls.workflow.tokens import INPUT, PREFIX, TOKEN, delivered_tokens


def plain_tokens(node: Node) -> frozenset[str] | None:
    """Of a node that can have names only in its prompt or criteria. None for any other, or with a malformed token."""
    if is_for_each(node):
        return None
    if type(node) is Step and not (node.let or node.agent or node.model or node.paths or node.images):
        text = node.prompt
    elif type(node) is Gate and not (node.let or node.show) and node.decider != "conditions":
        text = node.decision_criteria
    else:
        return None
    tokens = TOKEN.findall(text)
    return frozenset(map("".join, tokens)) if len(tokens) == text.count(PREFIX) else None


def has_plain_text(graph: Graph, name: str, tokens: frozenset[str] | None) -> bool:
    """Whether each token has a value, and each delivered text is read."""
    if tokens is None:
        return False
    local = tokens.difference(graph.workflow.variables)
    return local <= {INPUT} if type(graph.nodes[name]) is Gate else local == delivered_tokens(graph, name).keys()
