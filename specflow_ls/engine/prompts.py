"""The text sent to agents. What the product adds to a workflow's own words is in `templates/`."""

import json
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string import Template

from specflow_ls.engine.state import State
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import Gate, Step
from specflow_ls.workflow.tokens import INPUT, PREFIX, delivered_tokens, fill


@cache
def _template(name: str) -> Template:
    return Template((files("specflow_ls.engine") / "templates" / f"{name}.md").read_text("utf-8").rstrip())


def step(state: State, name: str, node: Step, cut_off: bool) -> str:
    values = {INPUT: ""} | dict.fromkeys(delivered_tokens(state.graph, name), "")
    values |= {PREFIX + tag: f"<{tag}>{text}</{tag}>" for tag, text in state.delivered.get(name, {}).items()}
    prompt = fill(node.prompt, values | state.record.header.variables)
    if node.output_schema is not None:
        prompt = _template("output").substitute(prompt=prompt.rstrip(), schema=_written(node))
    return _template("cut-off").substitute(prompt=prompt) if cut_off else prompt


def output_repair(node: Step, faults: list[str]) -> str:
    return _template("output-repair").substitute(why="; ".join(faults) + ".", schema=_written(node))


def _written(node: Step) -> str:
    return json.dumps(node.output_schema, ensure_ascii=False)


def for_command(state: State, name: str, text: str) -> str:
    """A program gets the bare text of each token."""
    values = {INPUT: ""} | dict.fromkeys(delivered_tokens(state.graph, name), "")
    values |= {PREFIX + tag: delivered for tag, delivered in state.delivered.get(name, {}).items()}
    return fill(text, values | state.record.header.variables)


def gate(state: State, name: str, node: Gate) -> str:
    branches = (
        "- " + ": ".join(filter(None, [f'"{key}"', branch.label, branch.description.strip()]))
        for key, branch in node.branches.items()
    )
    return _template("gate").substitute(
        criteria=with_input(state, name, node.decision_criteria).strip(),
        output=state.source_output(name),
        branches="\n".join(branches),
    )


def repair(state: State, name: str, node: Gate, why: str) -> str:
    """Repeats the request, since a fork or a headless agent has not seen the first one."""
    return _template("repair").substitute(why=why, request=gate(state, name, node))


def handoff(state: State, edge: Edge) -> str:
    return _template("handoff").substitute(request=with_input(state, edge.from_, edge.handoff_prompt).strip())


def with_history(prompt: str, exchanges: Iterable[tuple[str, str]]) -> str:
    """For an agent that does not have the conversation that `prompt` belongs to."""
    history = "\n\n".join(f"<prompt>\n{asked}\n</prompt>\n<reply>\n{reply}\n</reply>" for asked, reply in exchanges)
    return _template("history").substitute(history=history, prompt=prompt) if history else prompt


def with_source(state: State, name: str, prompt: str) -> str:
    """A handoff request for an agent that does not remember the step it is about."""
    source = state.graph.source(name) or name
    node = state.graph.nodes[source]
    asked = step(state, source, node, cut_off=False) if isinstance(node, Step) else ""
    return with_history(prompt, [(asked, state.source_output(name))])


def with_input(state: State, node: str, text: str) -> str:
    return fill(text, state.record.header.variables | {INPUT: state.source_output(node)})
