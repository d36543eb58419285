"""The secrets that a run's workflow gives to its processes, and where their masks would spoil its work."""

import json
import re
from collections.abc import Iterable, Iterator

from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.state import State
from specflow_ls.text import listed, quoted
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.model import Edge, Workflow
from specflow_ls.workflow.nodes import Audit, Branching, Command, Step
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
from specflow_ls.workflow.tokens import PREFIX, TOKEN, texts_of, token_name

_URL_NAME = re.compile(r"url|uri|dsn|proxy", re.IGNORECASE)


def used_agents(state: State) -> set[str]:
    agents = {
        workflow.sessions[name].agent_server_id for workflow in state.workflows for name in _used_sessions(workflow)
    }
    return agents | {agent for name, agent in state.record.header.sessions.items() if name == ev.SUPERVISOR}


def given_secrets(state: State) -> Iterator[Secret]:
    """Of every revision, since what a process was given may turn up long after an edit."""
    for name, text in state.kept.items():
        variable = name.rpartition(".")[0]
        yield from [*secrets_in([(variable, text)])] or as_secrets(variable, text)
        yield Secret(name, text, is_common=True)  # so that its numbered mask is known
    for workflow in state.workflows:
        for name, command in commands_of(workflow).items():
            yield from command_secrets(command, state.record.header.variables)
            if name in state.top.delivered:
                yield from command_secrets(
                    command, delivered_to(state, state.top.address(name), command) | state.record.header.variables
                )
        for name in _used_sessions(workflow):
            yield from server_secrets(workflow.sessions[name].mcp_servers)


def fitted(workflow: Workflow, secrets: Iterable[Secret]) -> Iterator[Secret]:
    """A value that is also a word of the workflow's verdicts, reports or schemas counts as an ordinary word."""
    words: list[object] = []
    for node in workflow.nodes.values():
        words += [*node.branches] if isinstance(node, Branching) else []
        words += node.tasks if isinstance(node, Audit) else [node.output_schema] if isinstance(node, Step) else []
    vocabulary = json.dumps(words, ensure_ascii=False)
    return (secret._replace(is_common=secret.is_common or secret.value in vocabulary) for secret in secrets)


def shown_variables(state: State) -> dict[str, str]:
    """For all but a command."""
    values = state.record.header.variables
    for workflow in state.workflows if values else ():
        values = shown_values(workflow, values)
    return values


def fed_by(graph: Graph, edges: Iterable[Edge]) -> list[tuple[Command, str]]:
    """Each command that may make a secret of what these edges deliver, with the token that it has for it."""
    targets = ((graph.nodes[edge.to], PREFIX + edge.output_tag) for edge in edges if edge.transmit)
    return [(node, token) for node, token in targets if isinstance(node, Command) and token in _private_tokens(node)]


def output_edges(graph: Graph, name: str, branch: str | None = None) -> list[Edge]:
    """Those that carry a node's output, also past gates. With `branch`, when it has taken that."""
    found = [graph.edges[index] for index in (graph.taken(name, branch) if branch else graph.outgoing[name])]
    for edge in found:  # which grows
        if edge.to != name and graph.source(edge.to) == name:
            found += [graph.edges[index] for index in graph.outgoing[edge.to]]
    return [edge for edge in found if edge.carry == "output" and not edge.handoff_prompt]


def delivered_to(state: State, name: Address, command: Command) -> dict[str, str]:
    """By token. A text that was kept for this command's `env` is put back."""
    values = {PREFIX + tag: text for tag, text in state.node(name).delivered.items()}
    for token in values.keys() & _private_tokens(command):
        if (mask := MASK.fullmatch(values[token].strip())) and mask[1] in state.kept:
            values[token] = values[token].replace(mask[0], state.kept[mask[1]])
    return values


def why_spoiled(state: State, name: Address, command: Command) -> str | None:
    """Only a delivered text can have been masked. A variable, or the workflow's own text, is as it was typed."""
    delivered = delivered_to(state, name, command)
    for (field, *_), text in texts_of(command).items():
        for token in map(token_name, TOKEN.finditer(text)):
            if names := sorted(state.masked.intersection(MASK.findall(delivered.get(token, "")))):
                return (
                    f"It was not run, because its {quoted(str(field))} would get a mask in place of a secret: "
                    f"<{token}> held the value of {listed(names)}. "
                    'Give a command its secrets through "env". Give a variable that is no secret another name.'
                )
    return None


def _used_sessions(workflow: Workflow) -> list[str]:
    names = (node.session for node in workflow.nodes.values() if isinstance(node, Step))
    return [name for name in dict.fromkeys(names) if name in workflow.sessions]


def _private_tokens(command: Command) -> set[str]:
    """Also those that are taken for a URL, whose password is not known until the text is."""
    urls = (text for name, text in command.env.items() if _URL_NAME.search(name))
    return {*secret_tokens(command), *(token_name(token) for text in urls for token in TOKEN.finditer(text))}
