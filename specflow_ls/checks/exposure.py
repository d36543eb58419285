"""Secrets that are made of something which a run stores and shows before it can know that it is one."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding
from specflow_ls.syntax.tree import KeyPath, Span
from specflow_ls.text import quoted
from specflow_ls.workflow.calls import variable_of
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.inference import Inference
from specflow_ls.workflow.names import token_meaning
from specflow_ls.workflow.nodes import Call, Command, is_container
from specflow_ls.workflow.secrets import commands_of, secret_tokens
from specflow_ls.workflow.tokens import PREFIX, TOKEN, texts_of, token_name

_Commands = dict[int, list[tuple[str, Command]]]


def check(context: CheckContext) -> Iterator[Finding]:
    if not context.nodes_are_read or context.unread("variables"):
        return
    known, secrets = _Commands(), dict[str, dict[str, str]]()
    for name, command in commands_of(context.workflow, known):
        secrets.setdefault(name, {}).update(secret_tokens(command))
    for name, tokens in secrets.items():
        for path, text in _texts_for_env(context.graph, name, known).items() if tokens else ():
            for token in (token for token in TOKEN.finditer(text) if token_name(token) in tokens):
                if why := _why_exposed(context, name, token_name(token)):
                    secret = quoted(str(path[1]) if path[0] == "env" else tokens[token_name(token)])
                    where = " in the called workflow" * (path[0] == "with")
                    message = f"{secret} is a secret{where}, but {why.format(token[0][:100])}"
                    spot = context.spot(("nodes", name, *path), text, Span(*token.span()))
                    yield spot.finding("exposed-secret", message, [])


def _texts_for_env(graph: Graph, name: str, known: _Commands) -> dict[KeyPath, str]:
    texts = texts_of(node := graph.nodes[name])
    if not (isinstance(node, Call) and (callee := node.callee)):
        return {path: text for path, text in texts.items() if path[0] == "env"}
    envs = (text for _, command in commands_of(callee, known) for text in command.env.values())
    read = {token_name(token) for text in envs for token in TOKEN.finditer(text)}
    return {
        path: text for path, text in texts.items() if path[0] == "with" and variable_of(str(path[1]), callee) in read
    }


def _why_exposed(context: CheckContext, node: str, token: str) -> str | None:
    """With a place for the token."""
    graph, name = context.graph, token_meaning(context.graph, node, token)
    if token in context.facts.literal_tokens or token in graph.workflow.variables:
        return None
    edges = (graph.edges[index] for index in graph.incoming[node])
    origins = [edge.from_ for edge in edges if PREFIX + edge.output_tag == token and edge.carry == "output"]
    origins += [name.root] if name and name[::2] == ("node", "output") else []
    if any(is_container(graph.nodes.get(graph.source(origin) or "")) for origin in origins):
        return (
            '{} comes from a call or a node with "forEach", whose output is stored and shown. '
            "Let a plain command or step of this file give it."
        )
    if name is None or name.kind == "run" or name[:2] == ("item", "index"):
        return None
    if name.kind == "item":
        return "{} is from an item, which is stored and shown. Give it a variable, or rename it if it is no secret."
    path = ("nodes", graph.source(name.root) or "") if name.kind == "node" else ("variables", name.root)
    if context.has_violation(*path) or (name.kind == "variable" and not name.path):
        return None
    if name.kind == "node":
        found = Inference(graph, node, lambda *_: None).of_text(f"<{token}>")
        if name.field != "output" or found.may_be("string"):
            return None
    return (
        "what {} is made of would be stored and shown. "
        "Give it a whole variable, or a text that is a node's output or a field of that."
    )
