"""Runs a `command` node."""

from functools import partial
from typing import Any

from specflow_ls.agents.masking import Secrets
from specflow_ls.agents.turn import TurnFailed
from specflow_ls.engine import events as ev
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.invocation import empty_values, held_to_schema, invocation, why_spoiled
from specflow_ls.engine.names import Names
from specflow_ls.engine.secrets import fitted, output_uses
from specflow_ls.runs.runner.attachments import take_attachments_back
from specflow_ls.runs.runner.programs import run_program
from specflow_ls.runs.runner.run_writer import RunWriter
from specflow_ls.runs.runner.sessions import Sessions
from specflow_ls.runs.runner.trees import Trees
from specflow_ls.text import last_line
from specflow_ls.workflow.nodes import Command, shown_line
from specflow_ls.workflow.secrets import command_secrets


async def run_command(writer: RunWriter, sessions: Sessions, trees: Trees, name: Address, node: Command) -> ev.Checked:
    state, secrets = writer.state, sessions.secrets
    at, call = state.node(name), invocation(state, name, node)
    if why := why_spoiled(state, name, node, call.values):
        raise TurnFailed(why, lasting=True)
    await trees.enter(name, secrets)
    await take_attachments_back(state, trees, name)
    writer.commit_or_refuse()
    secrets.add(fitted(state.graph.workflow, command_secrets(node, call.values)))
    is_awaited = secrets.is_awaited(output_uses(at))
    log = partial(writer.log.write, node=name, session=None, purpose="command")
    log("prompt", text=shown_line(secrets.mask_all(invocation(state, name, node, is_shown=True).run)))
    for absent in Names(state, name).absent([node.stdin]):
        log("notice", text=absent)
    for empty in empty_values(state, name, node):
        trees.notice(empty)

    def report(kind: str, /, **fields: Any) -> None:
        if kind != "prompt" and not is_awaited:
            log(kind, **fields)

    own = {"SPECFLOW_RUN_DIR": state.run_dir_of(at.scope), "SPECFLOW_NODE": name}
    outcome = await run_program(
        call.run,
        trees.root(at.tree),
        trees.env | own | trees.variables(at.tree, node.run) | call.env,
        Secrets() if is_awaited else secrets,  # an output that is a secret has to arrive whole
        report,
        stdin=call.stdin,
        timeout=node.timeout,
        keeps_stderr_apart=node.output_schema is not None,
    )
    branch, output = node.BAD if outcome.fault else node.GOOD, outcome.output
    if is_awaited and (output := secrets.keep(output, output_uses(at, branch))):
        log("text", text=output)
    printed = "\n".join(filter(None, [output.rstrip("\n"), secrets.mask(outcome.stderr)])) if outcome.stderr else output
    summary = last_line(printed.removesuffix(outcome.fault or ""))
    reason = " ".join(filter(None, [outcome.fault, summary])) or "Exit code 0."
    checked = ev.Checked(
        node=name, branch=branch, reason=reason, output=printed, seconds=outcome.seconds, exit_code=outcome.exit_code
    )
    return held_to_schema(node, checked, output)
