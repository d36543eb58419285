"""The `<specflow_…>` tokens of prompts, and which of them have a value where."""

import re
from collections.abc import Iterator, Mapping
from keyword import iskeyword

from specflow_ls.syntax.tree import KeyPath
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Node

PREFIX = "specflow_"
INPUT = "specflow_input"
TOKEN = re.compile(r"<(specflow_[A-Za-z0-9_.-]+)>|\{\{(specflow_[A-Za-z0-9_.-]+)\}\}")


def token_name(token: re.Match[str]) -> str:
    return token[1] or token[2]


def delivered_tokens(graph: Graph, node: str) -> dict[str, int]:
    """The tokens that edges can deliver to a node, each with one such edge."""
    edges = ((index, graph.edges[index]) for index in graph.incoming.get(node, ()))
    return {PREFIX + edge.output_tag: index for index, edge in edges if edge.output_tag}


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace tokens in one pass, so that a value is never expanded. An unknown token stays."""
    return TOKEN.sub(lambda token: values.get(token_name(token), token[0]), text)


def texts_of(node: Node) -> dict[KeyPath, str]:
    """The texts in which tokens are replaced, by their path from the node. A line for the shell takes none."""
    texts: dict[KeyPath, str] = {}
    for key in node.TRAITS.texts:
        value = getattr(node, key + "_" * iskeyword(key))
        if not isinstance(value, str):
            texts.update(texts_in(value, (key,)))
        elif key not in node.TRAITS.programs and (value or key == node.TRAITS.texts[0]):
            texts[key,] = value
    return texts


def texts_in(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """However deep they lie in its lists and maps."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(part, (*path, key))
