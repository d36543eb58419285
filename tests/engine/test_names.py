import json

import pytest

from specflow_ls.engine import events as ev
from specflow_ls.engine.state import fold
from tests.support.flows import END, TRIAGE, failure, flow, gate, route, step, tagged, triage
from tests.support.simulation import Simulation

HIGH = json.dumps({"severity": "high", "tests": ["test_a <specflow_run.id>", "test_b"]})
LOW = json.dumps({"severity": "low", "tests": []})
INTEGER = {"schema": {"type": "integer"}}


@pytest.mark.parametrize(("reply", "path"), [(HIGH, "triage route fix"), (LOW, "triage route")])
def test_a_gate_with_conditions_asks_no_agent(reply, path):
    run = Simulation(triage(), {"triage": [reply]}).run()
    assert (run.path, run.status(), run.prompts("route")) == (path, "success", [])
    assert f'triage.output.severity is "{json.loads(reply)["severity"]}"' in run.record.nodes["route"].reason


def test_values_go_in_bare_and_are_never_expanded_again():
    tokens = "triage.output.tests.0 triage.output.tests triage.status route.branch triage.activations run.id n loud"
    text = json.loads(triage(prompt="|".join(f"<specflow_{name}>" for name in tokens.split())))
    text["variables"] = {"specflow_n": INTEGER | {"defaultValue": " 3 "}}
    text["nodes"]["fix"]["let"] = {"twice": "n * 2", "loud": "(triage.output.severity ~ twice) | upper"}
    run = Simulation(json.dumps(text), {"triage": [HIGH]}).run()
    assert run.prompts("fix") == [
        'test_a <specflow_run.id>|["test_a <specflow_run.id>", "test_b"]|success|urgent|1|r|3|HIGH6'
    ]


def test_a_replay_evaluates_nothing(monkeypatch):
    text = json.loads(triage())
    text["nodes"]["fix"]["let"] = {"n": "1"}
    text["edges"][-1]["when"] = "fix.output != ''"
    run = Simulation(json.dumps(text), {"triage": [HIGH]}).run()
    monkeypatch.setattr("specflow_ls.engine.names.evaluate", None)
    assert fold(run.graph, run.header, run.events).record.status == "success"


def test_a_variable_and_a_tag_win_over_a_node_and_a_node_keeps_its_fields():
    nodes = {"run": step("A."), "my-plan": step("B.", "other"), "last": step("", "third"), "done": END}
    nodes["last"]["prompt"] = "<specflow_run> <specflow_run.output> <specflow_run.id> <specflow_my_plan.output> "
    nodes["last"]["prompt"] += "<specflow_my-plan.status> <specflow_my-plan.output>"
    edges = ["start > run", "run > my-plan", tagged("my-plan > last", "my-plan.status"), "last > done"]
    text = flow(nodes, edges, ["main", "other", "third"], variables={"specflow_run": {"defaultValue": "V"}})
    run = Simulation(text, {"run": ["R"], "my-plan": ["P"]}).run()
    assert run.prompts("last") == ["V R r P <my-plan.status>P</my-plan.status> P"]


def test_a_node_that_is_skipped_in_this_pass_says_so_and_keeps_its_output():
    nodes = {
        "work": step("<specflow_extra.status> <specflow_work.streak>"),
        "first": route(yes="work.activations == 1", no={}),
        "extra": step("Extra."),
        "look": step("<specflow_extra.status> <specflow_extra.output> <specflow_extra.streak>"),
        "again": route(stop="look.activations == 2", more={"maxTraversals": 5}),
        "done": END,
    }
    edges = ["start > work", "work > first", "first.yes > extra", "first.no > look", "extra > look", "look > again"]
    run = Simulation(flow(nodes, [*edges, "again.more > work", "again.stop > done"]), {"extra": ["E"]}).run()
    assert run.prompts("work") == ["pending 1", "success 2"]
    assert run.prompts("look") == ["success E 1", "skipped E 0"]


def test_edges_with_conditions_lead_to_some_of_several():
    nodes = {"triage": step("T.", outputSchema=TRIAGE), "a": step("A."), "b": step("B."), "c": step("C."), "done": END}
    edges = [
        ("start > triage", {"when": "run.id == 'r'"}),
        ("triage > a", {"when": "triage.output.severity == 'high'"}),
        ("triage > b", {"when": "'test_b' in triage.output.tests"}),
        ("triage > c", {"when": "triage.output.score | default(0) > 1"}),
        ("a > done", {"from": ["a", "b", "c"]}),
    ]
    run = Simulation(flow(nodes, edges), {"triage": [HIGH]}).run()
    assert (run.path, run.status("c"), run.status()) == ("triage a b", "skipped", "success")
    nothing = Simulation(flow(nodes, edges), {"triage": [LOW]}).run()
    assert 'No condition was true on the edges that leave step "triage"' in nothing.record.ending.error


def test_the_edges_of_a_list_keep_their_written_order():
    nodes = {"first": step("F."), **{name: step(name) for name in "abc"}}
    run = Simulation(flow(nodes, ["start > first", ("first > a", {"to": ["a", "b"]}), "first > c"])).run()
    assert run.path == "first a b c"


def test_a_condition_from_an_earlier_pass_does_not_outlive_it():
    nodes = {"work": step("W."), "verdict": gate(ok={}, again={"maxTraversals": 1}), "ship": step("S."), "done": END}
    edges = ["start > work", "work > verdict", "verdict.again > work", "verdict.ok > done", "ship > done"]
    text = flow(nodes, [*edges, ("work > ship", {"when": "work.output == 'good'"})])
    assert "ship" not in Simulation(text, {"work": ["good", "bad"], "verdict": ["again", "ok"]}).run().path
    assert "ship" in Simulation(text, {"work": ["bad", "good"], "verdict": ["again", "ok"]}).run().path


def test_an_expression_that_fails_fails_its_node_with_the_value():
    run = Simulation(triage("triage.output.score > 1"), {"triage": [HIGH]}).run()
    assert (run.status(), run.status("route")) == ("error", "error")
    assert 'The expression "triage.output.score > 1" failed: triage.output has no "score"' in run.record.ending.error


@pytest.mark.parametrize(
    ("bound", "given", "passes"), [("<specflow_n>", "2", 3), ("<specflow_n>", "0", 1), ("1", "9", 2)]
)
def test_a_bound_comes_from_a_variable_and_a_stand_in_needs_no_condition(bound, given, passes):
    again = {"maxTraversals": bound, "whenSpent": "enough"}
    nodes = {"work": step("<specflow_n>"), "loop": route(ok="false", again=again, enough={}), "done": END}
    nodes["failed"] = failure(message="Gave up after <specflow_work.activations>.", exitCode=12)
    edges = ["start > work", "work > loop", "loop.again > work", "loop.ok > done", "loop.enough > failed"]
    run = Simulation(flow(nodes, edges, variables={"specflow_n": INTEGER}), variables={"specflow_n": given}).run()
    assert (run.record.ending.error, run.record.ending.exit_code) == (f"Gave up after {passes}.", 12)


def test_outputs_keep_their_types_and_are_null_where_a_node_was_skipped():
    outputs = {"tests": "<specflow_triage.output.tests>", "fixed": "<specflow_fix.output>", "both": "<specflow_both>"}
    outputs |= {"line": "It is <specflow_triage.output.severity>.", "count": "<specflow_count>"}
    let = {"count": "triage.output.tests | length", "both": "fix.output ~ '!'"}
    run = Simulation(triage(outputs=outputs, let=let), {"triage": [LOW]})
    assert run.record.outputs == dict.fromkeys(outputs)
    assert run.run().record.outputs == {"tests": [], "fixed": None, "both": None, "line": "It is low.", "count": 0}


def test_outputs_that_cannot_be_computed_are_no_success():
    run = Simulation(triage(outputs={"x": "<specflow_x>"}, let={"x": "1 / 0"}), {"triage": [LOW]}).run()
    assert (run.status(), run.record.outputs) == ("error", {"x": None})


def test_a_rehearsal_makes_values_from_schemas_and_takes_every_conditional_edge():
    text = json.loads(triage("false", "<specflow_triage.output.tests>"))
    text["edges"][-1]["when"] = "false"
    text["nodes"]["route"]["branches"] = {"bad": {"when": "true"}, **text["nodes"]["route"]["branches"]}
    text["nodes"]["failed"] = failure()
    text["edges"].append({"from": "route", "branch": "bad", "to": "failed"})
    run = Simulation(json.dumps(text), rehearsal=True).run()
    assert (run.status(), run.prompts("fix")) == ("success", ['["Rehearsed tests 1", "Rehearsed tests 2"]'])


def test_edges_that_exclude_each_other_may_share_a_tag():
    nodes = {"plan": step("P."), "work": step("<specflow_from>", "other"), "done": END}
    nodes |= {"review": step("R."), "verdict": gate(ok={}, again={"maxTraversals": 1})}
    edges = ["start > plan", tagged("plan > work", "from"), "work > review", "review > verdict", "verdict.ok > done"]
    text = flow(nodes, [*edges, tagged("verdict.again > work", "from")], ["main", "other"])
    run = Simulation(text, {"plan": ["P"], "review": ["R"], "verdict": ["again", "ok"]}).run()
    assert run.prompts("work") == ["<from>P</from>", "<from>R</from>"]


def test_a_run_that_began_in_format_1_sends_a_name_as_typed():
    text = flow({"a": step("A."), "b": step("<specflow_a.output>")}, ["start > a", "a > b"])
    assert Simulation(text, reading=1).run().prompts("b") == ["<specflow_a.output>"]
    assert Simulation(text).run().prompts("b") == ["step of a"]


def test_time_counts_only_while_the_run_works():
    run = Simulation(flow({"a": step("A."), "b": step("B.")}, ["start > a", "a > b"], budget={"time": "10s"}))
    asked = ev.Asked(id="q1", kind="permission", node="a", text="?", choices=["allow_once"], at=104)
    turn = ev.TurnStarted(node="a", session="main", purpose="step", at=100)
    for event in [ev.NodeFinished(node="start", at=100), ev.NodeStarted(node="a", at=100), turn, asked]:
        run.add(event)
    for event in [ev.Answered(id="q1", choice="allow_once", at=900), ev.Interrupted(at=5000), ev.Played(at=9000)]:
        run.add(event)
    assert run.record.usage.worked == 4
    run.add(turn.model_copy(update={"at": 9000}))
    run.add(ev.TurnEnded(node="a", text="A", at=9007))
    (question,) = run.run().record.questions.values()
    assert (question.kind, run.path) == ("budget", "a")
    assert "budget of 10.0s, with 11.0s of work" in question.text
    assert run.answer("play").status() == "success"


def test_a_budget_can_end_an_unlimited_loop_and_continue_grants_it_again():
    nodes = {"work": step("W."), "loop": route(ok="work.activations > 4", again={"maxTraversals": "unlimited"})}
    text = flow(nodes, ["start > work", "work > loop", "loop.again > work"], budget={"turns": 3, "whenSpent": "fail"})
    run = Simulation(text).run()
    assert (run.status(), len(run.prompts("work")), run.record.can_continue) == ("error", 3, True)
    run.record.ending = None
    run.add(ev.Continued())
    assert (run.run().status(), len(run.prompts("work"))) == ("success", 5)


def test_a_rehearsal_of_a_loop_that_only_a_budget_ends_stops():
    nodes = {
        "work": step("W."),
        "loop": route(a={"when": "true", "maxTraversals": "unlimited"}, b={"maxTraversals": 9999}),
    }
    text = flow(nodes, ["start > work", "work > loop", "loop.a > work", "loop.b > work"], budget={"turns": 3})
    run = Simulation(text, rehearsal=True).run()
    assert (run.status(), run.record.ending.error) == (
        "stopped",
        'The rehearsal found no way out of the loop at "work" in 22 passes.',
    )
