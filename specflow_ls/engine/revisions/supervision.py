"""What a supervisor is told, and the reading of its reply."""

import json
from dataclasses import dataclass

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.replies import read_output
from specflow_ls.engine.revisions.constraints import EditConstraints
from specflow_ls.engine.secrets import shown_variables
from specflow_ls.engine.state import State
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.replacing import replaced
from specflow_ls.templates import template
from specflow_ls.text import counted, one_line

_TEXT = {"type": "string"}
_REPLY = {
    "type": "object",
    "required": ["action", "reason"],
    "properties": {
        "action": {"enum": ["continue", "edit", "pause"]},
        "reason": {"type": "string", "pattern": r"\S"},
        "edits": {
            "type": "array",
            "items": {"type": "object", "required": ["old", "new"], "properties": {"old": _TEXT, "new": _TEXT}},
        },
    },
}
_LONGEST_OUTPUT = 60_000


@dataclass(frozen=True)
class Ruling:
    action: str
    reason: str
    text: str  # the workflow, as it would have it


def edits_left(state: State) -> int:
    return state.record.header.max_edits - sum(revised.by == "supervisor" for revised in state.record.revisions)


def request(state: State, name: Address, workflow: str | None) -> str:
    """`workflow` is None if the supervisor has seen this revision."""
    node, standing, half = state.record.nodes[name], EditConstraints(state), _LONGEST_OUTPUT // 2
    output = node.reason if state.node(name).model.kind == "gate" else node.output
    if len(output := output or "") > _LONGEST_OUTPUT:
        output = f"{output[:half]}\n[The middle is left out.]\n{output[-half:]}"
    values = json.dumps(shown_variables(state), ensure_ascii=False)
    return template("specflow_ls.engine", "supervise").substitute(
        briefing=""
        if workflow is None
        else template("specflow_ls.engine", "supervisor").substitute(workflow=workflow, variables=values) + "\n\n",
        finished=f"{state.called(name)} has finished" + (f', with the branch "{node.branch}"' if node.branch else ""),
        output=output,
        next=", ".join(state.top.schedule.ready) or "nothing",
        fixed=", ".join(name for name in state.graph.nodes if name in standing.fixed),
        left=counted(edits_left(state), "edit"),
    )


def repair(why: str) -> str:
    return template("specflow_ls.engine", "supervise-repair").substitute(why=why)


def read_ruling(reply: str, workflow: str) -> Ruling:
    """Refuses a reply that cannot be used."""
    found = read_output(reply, _REPLY, lambda ruling: (ruling["action"], ruling.get("edits", [])))
    if found.faults:
        raise Refusal(f"The reply is no ruling: {'; '.join(found.faults)}.")
    said = json.loads(found.text)
    edits = [(edit["old"], edit["new"]) for edit in said.get("edits", [])]
    if bool(edits) != (said["action"] == "edit"):
        raise Refusal('"edits" goes with the action "edit", and with no other.', "invalid-input")
    return Ruling(said["action"], one_line(said["reason"], 1000), replaced(workflow, edits))
