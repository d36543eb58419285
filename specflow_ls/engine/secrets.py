"""The secrets that a run's workflow gives to its processes, and where their masks would spoil its work."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from specflow_ls.engine import events as ev
from specflow_ls.engine.scope import RunNode
from specflow_ls.engine.state import State
from specflow_ls.workflow.calls import with_callees
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.names import Name, Site, names_at, sites, token_meaning
from specflow_ls.workflow.nodes import Audit, Branching, Command, Step, lets_of, output_schema_of, speaking_session
from specflow_ls.workflow.secrets import (
    MASK,
    Secret,
    as_secrets,
    command_secrets,
    commands_of,
    secret_tokens,
    secrets_in,
    server_secrets,
    shown_values,
)
from specflow_ls.workflow.tokens import PREFIX, TOKEN, token_name

_URL_NAME = re.compile(r"url|uri|dsn|proxy", re.IGNORECASE)


def used_agents(state: State, defined: Iterable[str]) -> set[str]:
    """All that are `defined`, if a node's `agent` is not known before the run."""
    workflows = [one for workflow in state.workflows for one in with_callees(workflow)]
    written = [workflow.sessions[name] for workflow in workflows for name in _used_sessions(workflow)]
    agents = {agent for session in written for agent in (session.agent_server_id, *session.fallback)}
    for named in (getattr(node, "agent", "") for workflow in workflows for node in workflow.nodes.values()):
        agents.update(defined if TOKEN.search(named) else filter(None, [named]))
    agents |= {agent for session in state.record.sessions.values() for agent in session.left}
    header = state.record.header
    return agents | {*header.agents.values(), *filter(None, [header.sessions.get(ev.SUPERVISOR)])}


def given_secrets(state: State) -> Iterator[Secret]:
    """Of every revision, since what a process was given may turn up long after an edit."""
    for name, text in state.kept.items():
        variable = name.rpartition(".")[0]
        yield from [*secrets_in([(variable, text)])] or as_secrets(variable, text)
        yield Secret(name, text, is_common=True)  # so that its numbered mask is known
    for name, command in commands_of(state.graph.workflow):
        for token in _private_tokens(command) - state.record.header.variables.keys():
            lists = _lists_behind(state.graph, name, token)
            made_of = [
                *_made_of(state.graph, name, token),
                *(one for site in lists for one in names_at(state.graph, site)),
            ]
            variables = (state.record.header.variables.get(one.root, "") for one in made_of if one.kind == "variable")
            yield from secrets_in(("URL", text) for text in (*variables, *(site.text for site in lists)))
    for workflow in state.workflows:
        for name, command in commands_of(workflow):
            yield from command_secrets(command, state.record.header.variables)
            if name in state.top.delivered:
                texts = {PREFIX + tag: text for tag, text in state.top.delivered[name].items()}
                given = state.record.header.variables
                yield from command_secrets(command, with_kept_secrets(state, command, texts, given) | given)
        for one in with_callees(workflow):
            for name in _used_sessions(one):
                yield from server_secrets(one.sessions[name].mcp_servers)


def fitted(workflow: Workflow, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """A value that is also a word of the workflow's verdicts, reports or schemas counts as an ordinary word."""
    if not (secrets := list(secrets)):
        return iter(())
    words: list[object] = []
    for node in (node for one in with_callees(workflow) for node in one.nodes.values()):
        words += [*node.branches] if isinstance(node, Branching) else []
        words += (
            node.tasks
            if isinstance(node, Audit)
            else [output_schema_of(node)]
            if isinstance(node, Step | Command)
            else []
        )
    vocabulary = json.dumps(words, ensure_ascii=False)
    return (secret._replace(is_common=secret.is_common or secret.value in vocabulary) for secret in secrets)


def shown_variables(state: State) -> dict[str, str]:
    """For all but a command."""
    values = state.record.header.variables
    for workflow in state.workflows if values else ():
        values = shown_values(workflow, values)
    return values


class SecretUse(NamedTuple):
    """A command that may make a secret of a text, or of the part of its JSON at `path`."""

    command: Command
    token: str
    path: tuple[str | int, ...] = ()
    is_stored_first: bool = False  # as an item or a call's output. So it can only be masked, and never arrives


def edge_uses(graph: Graph, edges: Iterable[Edge]) -> list[SecretUse]:
    delivered = [(edge.to, PREFIX + edge.output_tag) for edge in edges if edge.transmit]
    return [
        SecretUse(command, token)
        for name, command, tokens in (_readers(graph) if delivered else ())
        for target, token in delivered
        if target == name and token in tokens
    ]


def output_uses(at: RunNode, branch: str | None = None) -> list[SecretUse]:
    """With `branch`, when the node has taken that."""
    graph, passed_on = at.scope.graph, output_uses(at.scope.call) if at.scope.call else []
    for reader, command, tokens in _readers(graph):
        for token in tokens:
            listed = (one for site in _lists_behind(graph, reader, token) for one in names_at(graph, site))
            if any(one.kind == "node" and graph.source(one.root) == at.id for one in listed):
                passed_on.append(SecretUse(command, token))
    return [*_direct_uses(graph, at.id, branch), *(use._replace(is_stored_first=True) for use in passed_on)]


@lru_cache(maxsize=32)
def _readers(graph: Graph) -> list[tuple[str, Command, list[str]]]:
    """The commands that have private tokens, by id and with those. Each turn and command asks."""
    found = ((name, command, sorted(_private_tokens(command))) for name, command in commands_of(graph.workflow))
    return [one for one in found if one[2]]


def _lists_behind(graph: Graph, command: str, token: str) -> list[Site]:
    """The texts of the node's `forEach`, if the token is made of an item."""
    if not any(one.kind == "item" for one in _made_of(graph, command, token)):
        return []
    return [site for site in sites(graph) if site.path[:3] == ("nodes", command, "forEach")]


def _direct_uses(graph: Graph, name: str, branch: str | None) -> list[SecretUse]:
    """By edges, also past gates, and by name."""
    edges = [graph.edges[index] for index in (graph.taken(name, branch) if branch else graph.outgoing[name])]
    for edge in edges:  # which grows
        if edge.to != name and graph.source(edge.to) == name:
            edges += [graph.edges[index] for index in graph.outgoing[edge.to]]
    uses = edge_uses(graph, (edge for edge in edges if edge.carry == "output" and not edge.handoff_prompt))
    for reader, command, tokens in _readers(graph):
        for token in tokens:
            for named in _made_of(graph, reader, token):
                if named[::2] == ("node", "output") and graph.source(named.root) == name:
                    uses.append(SecretUse(command, token, named.path))
    return uses


def _made_of(graph: Graph, command: str, token: str) -> list[Name]:
    """A `let` may be made of all that the command's `let` reads."""
    if (named := token_meaning(graph, command, token)) and named.kind == "let":
        texts = lets_of(graph.nodes[command]).values()
        return [name for text in texts for name in names_at(graph, Site((), text, "let", command))]
    return [named] if named else []


def with_kept_secrets(state: State, command: Command, values: dict[str, str], typed: Iterable[str]) -> dict[str, str]:
    """A text that was kept for this command's `env` is put back. The `typed` tokens are a person's, and stay."""
    for token in values.keys() & _private_tokens(command).difference(typed):
        if (mask := MASK.fullmatch(values[token].strip())) and mask[1] in state.kept:
            values[token] = values[token].replace(mask[0], state.kept[mask[1]])
    return values


def _used_sessions(workflow: Workflow) -> list[str]:
    names = map(speaking_session, workflow.nodes.values())
    return [name for name in dict.fromkeys(names) if name in workflow.sessions]


def _private_tokens(command: Command) -> set[str]:
    """Also those that are taken for a URL, whose password is not known until the text is."""
    urls = (text for name, text in command.env.items() if _URL_NAME.search(name))
    return {*secret_tokens(command), *(token_name(token) for text in urls for token in TOKEN.finditer(text))}
