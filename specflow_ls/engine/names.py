"""What each name stands for at one node of a run. Every text that takes tokens is filled from here."""

from typing import Literal

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.secrets import delivered_to, shown_variables
from specflow_ls.engine.state import State
from specflow_ls.workflow.nodes import Command
from specflow_ls.workflow.tokens import INPUT, PREFIX, delivered_tokens

# A step's prompt gets each delivered text in its tags. A judge, which is a gate or a handoff, gets the output before
# it. A program gets bare texts, and it alone gets secrets: what is shown of it has masks.
Reader = Literal["step", "judge", "program", "shown"]


def token_values(state: State, name: Address, reader: Reader) -> dict[str, str]:
    node = state.node(name)
    if reader == "judge":
        return shown_variables(state) | {INPUT: state.source_output(name)}
    absent = dict.fromkeys([INPUT, *delivered_tokens(node.scope.graph, node.id)], "")
    if reader == "program" and isinstance(node.model, Command):
        return absent | delivered_to(state, name, node.model) | state.record.header.variables
    wrapped = {tag: f"<{tag}>{text}</{tag}>" if reader == "step" else text for tag, text in node.delivered.items()}
    return absent | {PREFIX + tag: text for tag, text in wrapped.items()} | shown_variables(state)
