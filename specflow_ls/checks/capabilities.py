"""Modes, options and images against what the agent offered when it was last started."""

from collections.abc import Iterator

from specflow_ls.checks.context import CheckContext
from specflow_ls.checks.finding import Finding, Fix
from specflow_ls.syntax.changes import Remove
from specflow_ls.text import quoted
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.graph import Graph
from specflow_ls.workflow.nodes import Gate, Step, is_for_each


def check(context: CheckContext) -> Iterator[Finding]:
    graph, known = context.graph, context.facts.agents
    if known is None:
        return
    nodes = [
        (name, node, session)
        for name, node in graph.nodes.items()
        if (type(node) is Step and (node.mode_id or node.config_options or node.images))
        or (type(node) is Gate and node.config_options)
        if (session := _session(graph, name)) in graph.workflow.sessions
    ]
    # Another model may bring other options.
    changes_model = {
        session
        for _, node, session in nodes
        if "model" in node.config_options or (isinstance(node, Step) and node.model)
    }
    for name, node, session in nodes:
        agent = graph.workflow.sessions[session or ""].agent_server_id
        if (offer := known.offers.get(agent)) is None:
            continue
        if isinstance(node, Step):
            yield from _mode_and_images(context, name, node, agent, offer)
        for key, value in node.config_options.items():
            if key == "model" or session not in changes_model:
                yield from _option(context, ("nodes", name, "configOptions", key), value, agent, offer)


def _session(graph: Graph, name: str) -> str | None:
    """Items have their session's agent, unless the node names another."""
    if isinstance(node := graph.nodes[name], Step) and is_for_each(node):
        return None if node.agent else node.session
    return graph.session(name)


def _mode_and_images(
    context: CheckContext, name: str, step: Step, agent: str, offer: AgentCapabilities
) -> Iterator[Finding]:
    if step.mode_id and step.mode_id not in offer.modes:
        path = ("nodes", name, "modeId")
        advice, fixes = context.respell(path, step.mode_id, offer.modes)
        message = f"Agent {quoted(agent)} has no mode {quoted(step.mode_id)}. {advice or 'It offers none.'}"
        yield Finding("unsupported-mode", message, context.value(*path), fixes or [Fix("Remove modeId", Remove(path))])
    if step.images and "image" not in offer.abilities:
        message = f"Agent {quoted(agent)} takes no images, so it only gets their paths."
        yield Finding("unsupported-image", message, context.key("nodes", name, "images"))


def _option(
    context: CheckContext, path: tuple[str, ...], value: str | bool, agent: str, offer: AgentCapabilities
) -> Iterator[Finding]:
    key, written = path[-1], str(value).lower() if isinstance(value, bool) else value
    if (option := offer.options.get(key)) is None:
        advice, fixes = context.respell(path, key, offer.options, is_key=True)
        message = f"Agent {quoted(agent)} has no option {quoted(key)}. {advice or 'It offers none.'}"
        yield Finding("unsupported-option", message, context.key(*path), fixes or [Fix(f"Remove {key}", Remove(path))])
    elif option.type == "boolean" and not isinstance(value, bool):
        message = f"The option {quoted(key)} of agent {quoted(agent)} takes true or false, without quotes."
        yield Finding("unsupported-option", message, context.value(*path))
    elif option.type == "select" and not option.open_ended and written not in option.values:
        advice, fixes = context.respell(path, written, option.values)
        message = f"Agent {quoted(agent)} does not offer {quoted(written)} for {quoted(key)}. {advice}"
        yield Finding("unsupported-option", message.strip(), context.value(*path), fixes)
