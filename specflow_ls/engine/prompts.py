"""The text sent to agents."""

import json
import re
from collections.abc import Iterable, Mapping

from specflow_ls.engine.activations import ResolvingActivation, StepActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.events import MergeSource
from specflow_ls.engine.names import Names
from specflow_ls.engine.skills import instructions, skill_list
from specflow_ls.engine.state import State
from specflow_ls.templates import template
from specflow_ls.text import counted, tail
from specflow_ls.workflow.model import Edge
from specflow_ls.workflow.nodes import Gate, Step, named_session
from specflow_ls.workflow.secrets import mask_for
from specflow_ls.workflow.skills import CALL, LIST, rules_of
from specflow_ls.workflow.tokens import TOKEN, fill
from specflow_ls.workflow.value_types import as_text

_CALL_OR_TOKEN = re.compile(f"{CALL.pattern}(?P<rest>.*)|{TOKEN.pattern}", re.MULTILINE)


def _for_agent(state: State, name: Address, text: str, values: Mapping[str, str]) -> str:
    """Skills and tokens are replaced in one pass, so that nothing in a value or a skill is expanded."""
    if (kept := state.record.header.skills) is None:
        return fill(text, values)
    rules = rules_of(
        (node := state.node(name)).scope.graph, named_session(node.model) or node.scope.graph.session(node.id)
    )

    def replaced(found: re.Match[str]) -> str:
        if not found[1]:
            return fill(found[0], values)
        if (skill := kept.get(found[1])) and skill.body:
            return instructions(skill, found["rest"], values)
        if found[1] != LIST:
            return fill(found[0], values)  # it may be the agent's own command
        return skill_list(kept, rules, text) + (f"\n\n{fill(found['rest'], values)}" if found["rest"].strip() else "")

    return _CALL_OR_TOKEN.sub(replaced, text)


def step(state: State, name: Address, node: Step, cut_off: bool) -> str:
    """The task, or once it has asked for decisions, those."""
    activation = state.record.activation(name, StepActivation)
    prompt = decided(state, name, node) if activation.decisions else task(state, name, node)
    if activation.repeats and not activation.decisions:
        prompt = template("specflow_ls.engine", "repeated").substitute(prompt=prompt.rstrip())
    if not cut_off:
        return prompt
    return template("specflow_ls.engine", "taken-back" if activation.restored else "cut-off").substitute(prompt=prompt)


def decided(state: State, name: Address, node: Step) -> str:
    made = state.record.activation(name, StepActivation).decisions
    lines = "\n".join(f"- {decision}" for decision in made)
    return template("specflow_ls.engine", "decided" if len(made) < node.max_questions else "decided-last").substitute(
        decisions=lines
    )


def asking_repair(faults: list[str]) -> str:
    return template("specflow_ls.engine", "asking-repair").substitute(why="; ".join(faults) + ".")


def task(state: State, name: Address, node: Step) -> str:
    if resolving := state.node(name).resolving:
        return _resolution(state, name, resolving.source)
    prompt = _for_agent(state, name, node.prompt, Names(state, name).tokens("step", [node.prompt]))
    if node.output_schema is not None:
        prompt = template("specflow_ls.engine", "output").substitute(prompt=prompt.rstrip(), schema=_written(node))
    if node.max_questions:
        prompt = template("specflow_ls.engine", "asking").substitute(
            prompt=prompt.rstrip(), most=counted(node.max_questions, "decision")
        )
    return prompt


def _resolution(state: State, name: Address, source: MergeSource) -> str:
    record, item = state.record, state.node(source.item).item if source.item else None
    marks, around = record.activation(name, ResolvingActivation).marks, record.around(name)
    report = (record.nodes[source.item].output or "") if source.item else ""
    refusal = around.refusals.get(source.tree) if around else None
    context = [
        *(
            [f"The work in this tree was done for this item:\n<item>\n{tail(as_text(item.value))}\n</item>"]
            if item
            else []
        ),
        *([f"Its result was:\n<result>\n{tail(report)}\n</result>"] if report.strip() else []),
        *([f"An earlier try was refused, and has been taken back: {refusal}"] if refusal else []),
    ]
    files = "\n".join(f"- {path}" for path in (marks.paths if marks else ()))
    return template("specflow_ls.engine", "resolve").substitute(files=files, context="\n\n".join(context)).strip()


def output_repair(node: Step, faults: list[str]) -> str:
    return template("specflow_ls.engine", "output-repair").substitute(
        why="; ".join(faults) + ".", schema=_written(node)
    )


def _written(node: Step) -> str:
    return json.dumps(node.output_schema, ensure_ascii=False)


def gate(state: State, name: Address, node: Gate) -> str:
    branches = (
        "- " + ": ".join(filter(None, [f'"{key}"', branch.label, branch.description.strip()]))
        for key, branch in node.branches.items()
    )
    values = Names(state, name).tokens("judge", [node.decision_criteria])
    return template("specflow_ls.engine", "gate").substitute(
        criteria=_for_agent(state, name, node.decision_criteria, values).strip(),
        output=state.source_output(name),
        branches="\n".join(branches),
    )


def repair(state: State, name: Address, node: Gate, why: str) -> str:
    """Repeats the request, since a fork or a headless agent has not seen the first one."""
    return template("specflow_ls.engine", "repair").substitute(why=why, request=gate(state, name, node))


def handoff(state: State, name: Address, edge: Edge, names: Names) -> str:
    request = _for_agent(state, name, edge.handoff_prompt, names.tokens("judge", [edge.handoff_prompt]))
    return template("specflow_ls.engine", "handoff").substitute(request=request.strip())


def with_history(prompt: str, exchanges: Iterable[tuple[str, str]]) -> str:
    """For an agent that does not have the conversation that `prompt` belongs to."""
    history = "\n\n".join(f"<prompt>\n{asked}\n</prompt>\n<reply>\n{reply}\n</reply>" for asked, reply in exchanges)
    return template("specflow_ls.engine", "history").substitute(history=history, prompt=prompt) if history else prompt


def with_note_on_masks(prompt: str, names: list[str]) -> str:
    """`names` are those of the masks in it, which an agent might take for the values."""
    return (
        template("specflow_ls.engine", "masks").substitute(prompt=prompt, mask=mask_for(names[0])) if names else prompt
    )


def with_source(state: State, name: Address, prompt: str) -> str:
    """A handoff request for an agent that does not remember the step it is about."""
    source = state.node(name).source or name
    node = state.node(source).model
    asked = task(state, source, node) if isinstance(node, Step) else ""
    return with_history(prompt, [(asked, state.source_output(name))])
