"""Runs a `command` node."""

from functools import partial
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.names import token_values
from specflow_ls.engine.secrets import fitted, output_edges, why_spoiled
from specflow_ls.runs.runner.attachments import take_attachments_back
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import last_line
from specflow_ls.workflow.nodes import Command, shown_line
from specflow_ls.workflow.secrets import command_secrets
from specflow_ls.workflow.tokens import fill


async def run_command(writer: RunWriter, sessions: Sessions, trees: Trees, name: Address, node: Command) -> ev.Checked:
    state, secrets = writer.state, sessions.secrets
    at = state.node(name)
    if why := why_spoiled(state, name, node):
        raise TurnFailed(why, lasting=True)
    await trees.enter(name, secrets)
    await take_attachments_back(state, trees, name)
    writer.commit_or_refuse()
    values = token_values(state, name, "program")
    secrets.add(fitted(state.graph.workflow, command_secrets(node, values)))
    is_awaited = secrets.is_awaited(output_edges(at.scope.graph, at.id))
    log = partial(writer.log.write, node=name, session=None, purpose="command")
    log("prompt", text=shown_line(secrets.mask_all(_line(node, token_values(state, name, "shown")))))

    def report(kind: str, /, **fields: Any) -> None:
        if kind != "prompt" and not is_awaited:
            log(kind, **fields)

    outcome = await run_program(
        _line(node, values),
        trees.root(at.tree),
        trees.env | trees.variables(at.tree, node.run) | {key: fill(text, values) for key, text in node.env.items()},
        Secrets() if is_awaited else secrets,  # an output that is a secret has to arrive whole
        report,
        stdin=fill(node.stdin, values),
        timeout=node.timeout,
    )
    branch, output = node.BAD if outcome.fault else node.GOOD, outcome.output
    if is_awaited and (output := secrets.keep(output, output_edges(at.scope.graph, at.id, branch))):
        log("text", text=output)
    summary = last_line(output.removesuffix(outcome.fault or ""))
    reason = " ".join(filter(None, [outcome.fault, summary])) or "Exit code 0."
    return ev.Checked(node=name, branch=branch, reason=reason, output=output, seconds=outcome.seconds)


def _line(node: Command, values: dict[str, str]) -> str | list[str]:
    return node.run if isinstance(node.run, str) else [fill(part, values) for part in node.run]
