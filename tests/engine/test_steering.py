import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specflow_ls.engine import events as ev
from specflow_ls.engine.continuation import unended, without_activations
from specflow_ls.engine.rewinding import find_moment
from specflow_ls.refusal import Refusal
from tests.engine.test_properties import SEEDS, play
from tests.support.flows import END, flow, gate, one_step, review_loop, step
from tests.support.seeds import cases
from tests.support.simulation import Simulation

HUMAN = {"decidedBy": "human"}


def continued(run, text, again_from=None, replies=None):
    new = Simulation(text, replies)
    events = unended(run.events)
    if again_from is not None:
        moment = find_moment(run.header, events, again_from, None, run.state.ready())
        events = without_activations(run.state, events, moment)
    for event in [*events, ev.Continued()]:
        new.state.apply(event)
    return new


def test_a_person_decides_a_human_gate_and_may_grant_one_more_round():
    run = Simulation(review_loop({"maxTraversals": 1}, HUMAN), {"review": ["Two defects."]}).run()
    (question,) = run.record.questions.values()
    assert (question.kind, question.detail) == ("gate", "Judge.\n\nTwo defects.")
    (question,) = run.answer("rework").record.questions.values()
    assert question.labels["rework"] == "one more round"
    assert run.answer("rework").answer("ok").status() == "success"
    assert (run.prompts("verdict"), run.prompts("build")[-1]) == ([], "Build. <findings>Two defects.</findings>")


def test_a_rehearsal_passes_human_gates_and_budgets():
    text = review_loop(None, HUMAN, top={"budget": {"turns": 1}})
    assert Simulation(text, rehearsal=True).run().status() == "success"


def test_a_budget_pauses_before_the_next_turn_and_play_grants_as_much_again():
    run = Simulation(review_loop(top={"budget": {"turns": 2}}), {"verdict": ["rework", "ok"]}).run()
    assert (run.status(), run.status("verdict"), len(run.turns)) == ("paused", "pending", 2)
    assert len(run.answer("play").turns) == 4
    assert run.answer("play").status() == "success"  # though the budget is reached again at the very end


def test_retries_back_off_and_run_out():
    run = Simulation(one_step(retries=3), {"work": [RuntimeError("down")]}).run()
    assert (run.status(), [turn.delay for turn in run.turns]) == ("error", [0, 1, 2, 4])
    assert len(Simulation(one_step(retries=3), {"work": ["Error: rate limit, failed"]}).run().turns) == 1


def test_continue_asks_a_failed_gate_anew_and_keeps_the_loop_count():
    text = review_loop({"maxTraversals": 1})
    run = Simulation(text, {"verdict": ["rework", "mumble"]}).run()
    new = continued(run, text, replies={"verdict": ["rework"]}).run()
    assert ([turn.started.purpose for turn in new.turns], new.status()) == (["gate"], "paused")


SIDE_BY_SIDE = flow(
    {name: step() for name in ("a", "left", "right", "join", "never")} | {"g": gate(x={}, y={}), "done": END},
    ["start > a", "a > left", "a > right", "left > join", "right > join", "join > g", "g.x > done", "g.y > never"],
)


def test_running_again_from_a_node_keeps_the_work_before_and_beside_it():
    run = Simulation(SIDE_BY_SIDE, {"g": ["x"]}).run()
    new = continued(run, SIDE_BY_SIDE, "left", {"g": ["y"]}).run()
    assert (new.path, new.status("right"), new.status("done")) == ("left join g never", "success", "skipped")


@pytest.mark.parametrize(("node", "words"), [("never", "never reached"), ("lefty", '"left"')])
def test_what_cannot_be_continued_is_refused(node, words):
    with pytest.raises(Refusal, match=words):
        continued(Simulation(SIDE_BY_SIDE, {"g": ["x"]}).run(), SIDE_BY_SIDE, node)


@settings(max_examples=cases(75))
@given(SEEDS, st.integers(0, 99))
def test_any_node_that_ran_can_be_run_again_and_only_what_follows_it_runs(seed, choice):
    workflow, run = play(seed)
    node = (ran := run.path.split())[choice % len(ran)]
    new = continued(run, workflow.text, node, {name: ["a"] for name in workflow.nodes if name.startswith("n")}).run()
    while new.record.questions:
        new.answer(min(next(iter(new.record.questions.values())).choices))
    assert new.record.ending
    assert new.path.split()[0] == node
    assert set(new.path.split()) <= run.graph.downstream(node)
