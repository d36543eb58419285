"""What a call's failures, budget and questions do to the run around it."""

import pytest

from specflow_ls.engine import events as ev
from specflow_ls.engine.decide import decide
from tests.support.flows import END, call, chain, failure, flow, gate, step
from tests.support.simulation import Simulation

TWO_STEPS = {"a": step("A."), "b": step("B.")}


def test_a_failure_ends_exit_code_passes_through_every_call():
    called = {
        "middle": chain({"on": call("deep")}, {}),
        "deep": flow({"a": step("A."), "no": failure(exitCode=12)}, ["start > a", "a > no"]),
    }
    assert Simulation(chain({"on": call("middle")}, {}), called=called).run().record.ending.exit_code == 12


def test_a_called_workflows_spent_budget_takes_no_error_edge():
    called = {"inner": chain(TWO_STEPS, budget={"turns": 1, "whenSpent": "fail"})}
    run = Simulation(chain({"on": call("inner")}, {}, ["on.error > done"]), called=called).run()
    assert (run.status(), run.record.handled) == ("error", [])


@pytest.mark.parametrize("top", [{"budget": {"turns": 1}}, {}], ids=["budget", "pause"])
def test_a_run_is_paused_when_only_an_item_that_asks_for_permission_is_at_work(top):
    each = step("A.", forEach=[1, 2], workspace="worktree")
    run = Simulation(chain({"each": each}, **top), jobs=2)
    while not run.record.turns:
        run.add(getattr(action := decide(run.state), "started", action))
    run.add(ev.Asked(id="q1", kind="permission", node="each/0", text="?", choices=["yes"]))
    for event in [ev.PauseRequested()] * (not top):
        run.add(event)
    while action := decide(run.state, ["each/0"]):
        run.add(action)
    assert run.status() == "paused"


def test_the_time_that_an_item_waits_for_a_person_is_none_of_its_calls_budget():
    nodes = {"a": step("A."), "ask": gate(fields={"decidedBy": "human"}, ok={}), "b": step("B."), "done": END}
    inner = flow(nodes, ["start > a", "a > ask", "ask.ok > b", "b > done"], budget={"time": "1m", "whenSpent": "fail"})
    run = Simulation(chain({"each": call("inner", forEach=[1])}, {}), called={"inner": inner}).run()
    run.record.is_waiting = False  # as while another item works
    run.add(ev.Noticed(text="", at=1))
    run.add(ev.Answered(id="q1", choice="ok", at=1000))
    assert run.run().status() == "success"
