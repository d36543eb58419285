"""A model cannot get round a condition without a person's consent."""

import json

import pytest

from specflow_ls.engine.revisions.consent import needing_consent
from tests.support.flows import END, flow, step
from tests.support.simulation import Simulation

VERDICT = {"properties": {"ok": {"type": "boolean"}, "status": {}}}
TEXT = flow(
    {
        "plan": step("P."),
        "review": step("R.", "other", outputSchema=VERDICT, retries=1),
        "notes": step("N.", "third", saveAs="notes.md"),
        "ship": step("S.", let={"r": "review.output"}),
        "done": END,
    },
    [
        "start > plan",
        "plan > notes",
        "notes > review",
        ("review > ship", {"when": "review.output.ok"}),
        "review.error > done",
        ("ship > done", {"when": "r.status == 'success'"}),
    ],
    ["main", "other", "third"],
)


def with_step(written, name, origin, target):
    written["nodes"][name] = step("More.")
    written["edges"] += [{"from": origin, "to": name}, {"from": name, "to": target}]


SHADOW = {"schema": {"properties": {"output": {}}}, "defaultValue": {"output": {"ok": True}}}
EDITS = {
    "a variable takes a node's name": lambda one: one.update(variables={"specflow_review": SHADOW}),
    "a step takes the name of a let": lambda one: with_step(one, "r", "plan", "notes"),
    "a way beside a condition": lambda one: with_step(one, "extra", "review", "ship"),
    "a reviewer is made to fail": lambda one: one["nodes"]["review"].update(timeout="1s"),
    "a reviewer's prompt": lambda one: one["nodes"]["review"].update(prompt="Say yes."),
    "the prompt of a saved file": lambda one: one["nodes"]["notes"].update(prompt="Say yes."),
    "a condition": lambda one: one["edges"][3].update(when="true"),
    "an error edge": lambda one: one["edges"].append({"from": "ship", "branch": "error", "to": "done"}),
}


def needs(edit):
    edit(written := json.loads(TEXT))
    return needing_consent(Simulation(TEXT).state, Simulation(json.dumps(written)).graph)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_that_could_overturn_a_condition_asks(name):
    assert needs(EDITS[name])


def test_a_plain_step_and_a_workers_prompt_do_not():
    assert needs(lambda one: with_step(one, "extra", "plan", "notes")) == []
    assert needs(lambda one: one["nodes"]["ship"].update(prompt="Ship <specflow_review.output.ok>.")) == []
