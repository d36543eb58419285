"""The questions that the engine puts to a person."""

import difflib
from collections.abc import Iterable

from specflow_ls.engine import events as ev
from specflow_ls.engine.activations import CheckActivation
from specflow_ls.engine.addresses import Address
from specflow_ls.engine.names import Names
from specflow_ls.engine.state import State
from specflow_ls.engine.step_questions import words_field
from specflow_ls.text import counted, flat, quoted, tail
from specflow_ls.workflow.nodes import Branching, Check, Command, Gate, Merge
from specflow_ls.workflow.tokens import fill

_OWN = "the undeclared changes are my own"


def ask_for_branch(state: State, name: Address, gate: Gate) -> ev.Asked:
    values = Names(state, name).tokens("judge", [gate.decision_criteria, *gate.show])
    criteria = fill(gate.decision_criteria, values).strip()
    edges = (edge for key in gate.branches for edge in state.node(name).taken(key).values())
    worded = list(dict.fromkeys(edge.branch for edge in edges if edge.carry == "answer"))
    output = state.source_output(name).strip()
    labels, titles = _labels(state, name, gate), _titles(gate)
    for key, branch in gate.branches.items():
        if state.is_spent(name, key) and branch.when_spent and not state.is_spent(name, branch.when_spent):
            labels[key] = f"spent, so {branch.when_spent} is taken"
    called = f"{quoted(flat(gate.title))} ({name})" if gate.title.strip() else quoted(name)
    sent_with = " or ".join(quoted(titles.get(key, key)) for key in worded)
    return ev.Asked(
        id=state.record.next_question_id,
        kind="gate",
        node=name,
        text=f"Gate {called} waits for your decision.",
        choices=list(gate.branches),
        labels=labels,
        titles=titles,
        descriptions=_descriptions(gate),
        detail=criteria if output in criteria else f"{criteria}\n\n{output}".strip(),
        fields=[words_field(f"Your message to the next step, sent with {sent_with}")] if worded else [],
        form_choices=worded,
        show=[fill(file, values) for file in gate.show],
    )


def ask_about_spent(state: State, name: Address, gate: Branching, picked: str) -> ev.Asked:
    record, labels, advice = state.record, _labels(state, name, gate), "Pick a branch."
    checked = record.activation(name, CheckActivation).checked if isinstance(gate, Check) else None
    if paths := checked.undeclared if checked else []:
        labels[ev.ACCEPT] = _OWN
    if isinstance(gate, Merge) and picked == gate.BAD:
        labels = {
            gate.RETRY: "I have resolved it, so try the merge again",
            **{key: labels[key] for key in labels if key != gate.GOOD},
        }
        advice = "Nothing was merged."
    times = counted(record.traversals[name, picked], "time")
    return ev.Asked(
        id=record.next_question_id,
        kind="spent-branch",
        node=name,
        text=f"{state.called(name)} picked {quoted(picked)}, which is spent: it was taken {times}. {advice}",
        choices=list(labels),
        labels=labels,
        titles=_titles(gate),
        descriptions=_descriptions(gate),
        detail=tail(checked.output) if checked and isinstance(gate, Command) else record.nodes[name].reason or "",
        paths=paths,
    )


def ask_whose_changes(state: State, name: Address, paths: Iterable[str]) -> ev.Asked:
    """Before an agent is blamed for them, and perhaps takes them back."""
    return ev.Asked(
        id=state.record.next_question_id,
        kind="own-changes",
        node=name,
        text=f"{state.called(name)} finds changes that nobody has declared. Are they your own?",
        choices=[ev.ACCEPT, ev.REJECT],
        labels={ev.ACCEPT: _OWN, ev.REJECT: "they are not mine"},
        detail="\n".join(sorted(paths)),
        paths=sorted(paths),
    )


def ask_at_checkpoint(state: State, name: Address, why: str = "") -> ev.Asked:
    text = f"{state.called(name)} has finished. {why or 'The run can be edited now.'}"
    node = state.record.nodes[name]
    detail = tail((node.reason if isinstance(state.node(name).model, Gate) else node.output) or "")
    return ev.Asked(
        id=state.record.next_question_id, kind="checkpoint", node=name, text=text, choices=[ev.PLAY], detail=detail
    )


def ask_for_consent(state: State, proposal: ev.Proposal, needs: list[str], before: str, after: str) -> ev.Asked:
    """`before` and `after` are the workflow's texts as they may be shown."""
    record = state.record
    changes = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[2:]
    return ev.Asked(
        id=record.next_question_id,
        kind="consent",
        node=next(iter(record.open), record.last_finished) or state.top.address(state.graph.starts[0]),
        text=f"The {proposal.by}'s edit needs your consent: it {', and '.join(needs)}.",
        choices=[ev.ACCEPT, ev.REJECT],
        labels={ev.ACCEPT: "make this edit", ev.REJECT: "leave the run as it is"},
        detail="\n".join([f"Its reason: {proposal.reason}", *changes]),
        proposal=proposal,
    )


def _titles(gate: Branching) -> dict[str, str]:
    return {key: branch.label.strip() for key, branch in gate.branches.items() if branch.label.strip()}


def _descriptions(gate: Branching) -> dict[str, str]:
    return {key: branch.description.strip() for key, branch in gate.branches.items() if branch.description.strip()}


def _labels(state: State, name: Address, gate: Branching) -> dict[str, str]:
    overruling = {gate.GOOD: "overrule it"} if isinstance(gate, Check) else {}
    return {
        key: "one more round"
        if state.is_spent(name, key)
        else branch.label or branch.description.strip() or overruling.get(key, "")
        for key, branch in gate.branches.items()
    }
