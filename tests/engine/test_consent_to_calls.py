"""No edit or way back of a model gets round a person who is asked inside a call or an item."""

import json

import pytest

from specflow_ls.engine.revisions.consent import is_judged, needing_consent
from specflow_ls.service.delegation import _relation
from specflow_ls.workflow.reading import graph_in
from tests.support.flows import END, call, chain, command, failure, flow, gate, one_step, step, tagged, variables
from tests.support.simulation import Simulation

APPROVAL = flow(
    {
        "work": step("Fix <specflow_name>"),
        "ok": gate("Good?", {"decidedBy": "human"}, yes={}, no={}),
        "ship": command("make ship"),
        "done": END,
        "bad": failure(),
    },
    ["start > work", "work > ok", "ok.yes > ship", "ship > done", "ok.no > bad"],
    variables=variables(name=None),
)
FIX = call("one", {"name": "x"})


def graph(text, called=APPROVAL):
    return graph_in(text, {"call://one/": called}, 2)


def needs(before, after, called=APPROVAL):
    return ", ".join(needing_consent(Simulation(before, called={"one": APPROVAL}).state, graph(after, called)))


@pytest.mark.parametrize(
    "reader",
    [
        call("one", {"name": "<specflow_plan.output>"}),
        step("Go", "other", forEach=["<specflow_plan.output>"]),
        step("Go", "other", forEach=["a"], model="<specflow_plan.output>"),
        call("one", {"name": "x"}, sessions={"main": "main"}),
    ],
)
def test_a_step_that_feeds_a_call_or_a_list_is_not_free(reader):
    before, after = (chain({"plan": step(prompt), "fix": reader}, ["main", "other"]) for prompt in ("Plan", "Say no"))
    assert 'alters "prompt" of the step "plan"' in needs(before, after)


def test_nor_is_one_that_feeds_it_by_an_edge_or_that_where_reads():
    edges = ["start > plan", tagged("plan > fix", "got"), "fix > done"]
    assert is_judged(
        graph(flow({"plan": step("Plan"), "fix": call("one", {"name": "<specflow_got>"}), "done": END}, edges)), "plan"
    )
    land = {"kind": "merge", "items": "fix", "where": "output == 'good'"}
    assert is_judged(graph(chain({"fix": step("Go", forEach=["a"], workspace="worktree"), "land": land})), "fix")


def test_a_step_that_only_comes_before_a_call_is_free():
    assert not needs(*(chain({"plan": step(prompt), "fix": FIX}) for prompt in ("Plan", "Plan well")))


def test_a_call_that_asks_is_a_check():
    before = chain({"fix": FIX})
    assert "whether a failure of the call" in needs(before, chain({"fix": FIX}, more=["fix.error > done"]))
    before = chain({"plan": step("Plan"), "fix": FIX})
    assert "after the last check" in needs(before, chain({"plan": step("Plan"), "fix": FIX, "more": step("More")}))


def test_every_change_in_a_called_file_is_named():
    text, changed = chain({"fix": FIX}), json.loads(APPROVAL)
    changed["nodes"]["ok"]["decidedBy"], changed["nodes"]["ship"]["run"] = "agent", "make other"
    assert needs(text, text, json.dumps(changed)) == (
        'alters "decidedBy" of the gate "fix/ok", alters "run" of the command "fix/ship"'
    )
    assert 'adds the command "fix/ship"' in needs(
        chain({"plan": step("Plan")}), chain({"plan": step("Plan"), "fix": FIX})
    )


def test_a_called_step_is_judged_in_its_own_file_or_by_its_caller():
    assert is_judged(graph(chain({"fix": FIX})), "fix@2/work")
    assert not is_judged(graph(chain({"fix": call("one")}), one_step()), "fix/work")
    read = chain({"fix": call("one"), "test": command(["test", "<specflow_fix.output.result>"])})
    assert is_judged(graph(read, one_step()), "fix/work")


@pytest.mark.parametrize(
    ("node", "is_passed"),
    [
        ("last", True),
        ("fix/1/ship", True),
        ("fix/0/work", True),
        ("fix/1/work", False),
        ("fix/1", False),
        ("fix", False),
    ],
)
def test_going_back_passes_an_items_answer_unless_it_is_asked_again(node, is_passed):
    whole = graph(chain({"fix": FIX | {"forEach": ["a", "b"]}, "last": step("Last")}))
    assert bool(_relation(whole, "fix/1/ok", node)) == is_passed
