import json

from specflow_ls.engine import events as ev
from specflow_ls.engine.continuation import unended
from specflow_ls.engine.state import fold
from tests.support.flows import END, TRIAGE, command, flow, route, step, tagged
from tests.support.simulation import Simulation

LIMIT = RuntimeError("It has reached a usage limit.")


def guarded(edge_fields=None, sessions=None, **fields):
    nodes = {"work": step("W.", **fields), "next": step("N."), "done": END}
    nodes["tell"] = step("<specflow_why> <specflow_work.status> <specflow_work.error> <specflow_work.branch>", "other")
    edges = ["start > work", "work > next", tagged("work.error > tell", "why", **edge_fields or {})]
    return flow(nodes, [*edges, "next > done", "tell > done"], sessions or ["main", "other"])


def test_an_error_edge_is_taken_after_the_retries_in_place_of_the_others():
    run = Simulation(guarded(retries=1), {"work": [LIMIT]}).run()
    assert (run.path, run.status(), run.status("work"), run.status("next")) == (
        "work tell",
        "success",
        "error",
        "skipped",
    )
    assert len(run.prompts("work")) == 2
    assert run.prompts("tell") == [f"<why>{LIMIT}</why> error {LIMIT} error"]
    assert run.record.evidence.notices == [f'Step "work" failed, and its error edge was taken: {LIMIT}']
    assert run.record.result.node == "tell"


def test_a_step_that_succeeds_takes_no_error_edge():
    assert Simulation(guarded()).run().path == "work next"


def test_a_reply_that_never_fits_takes_it_too_and_is_no_output():
    text = json.loads(guarded(outputSchema=TRIAGE))
    text["nodes"]["tell"]["prompt"] += " [<specflow_work.output>]"
    run = Simulation(json.dumps(text), {"work": ['{"severity": "huge"}']}).run()
    assert (run.path, run.prompts("tell")[0][-2:]) == ("work tell", "[]")


def test_a_failure_that_no_condition_takes_ends_the_run():
    text = guarded({"when": "'login' in work.error"})
    run = Simulation(text, {"work": [LIMIT]}).run()
    assert (run.status(), run.record.ending.error) == ("error", f'Step "work" failed: {LIMIT}')
    assert Simulation(text, {"work": [RuntimeError("It needs a login.")]}).run().path == "work tell"


def test_a_spent_error_branch_ends_the_run_and_a_later_success_leads_on():
    nodes = {"work": step("W. <specflow_work.error>", branches={"error": {"maxTraversals": 2}}), "done": END}
    text = flow(nodes, ["start > work", "work.error > work", "work > done"])
    spent = Simulation(text, {"work": [LIMIT]}).run()
    assert (spent.path, spent.status(), len(spent.record.handled)) == ("work work work", "error", 2)
    healed = Simulation(text, {"work": [LIMIT, "fine"]}).run()
    assert (healed.prompts("work"), healed.status("work")) == (["W. null", f"W. {LIMIT}"], "success")


def test_a_breach_of_a_read_only_tree_takes_no_error_edge():
    run = Simulation(guarded(sessions={"main": {"workspace": "read-only"}, "other": {}}), git=True)
    before, after = (ev.Snapshot(tree=tree, head="h") for tree in "ab")
    for event in [
        ev.NodeFinished(node="start"),
        ev.NodeStarted(node="work"),
        ev.TreeBefore(node="work", tree="", snapshot=before),
        ev.TreeAfter(node="work", snapshot=after, changes=[ev.FileChange(path="a.py", after="1")]),
        ev.FailureCaught(node="work", error="It timed out."),
    ]:
        run.add(event)
    assert (run.run().status(), run.path) == ("error", "work")


CHAIN = {"main": {"fallback": ["second", "third"]}, "other": {}}


def test_each_fallback_gets_the_retries_and_keeps_the_session():
    run = Simulation(guarded(sessions=CHAIN, retries=1), {"work": [LIMIT, LIMIT, LIMIT, "fine"]}).run()
    assert (run.path, run.record.sessions["main"].agent, run.record.handled) == ("work next", "second", [])
    assert run.record.evidence.notices == [f'Agent "second" took session "main" over from "fake". {LIMIT}']


def test_the_error_edge_comes_after_the_last_fallback():
    run = Simulation(guarded(sessions=CHAIN), {"work": [LIMIT]}).run()
    assert (run.path, len(run.prompts("work")), run.record.header.sessions["main"]) == ("work tell", 3, "third")


def test_after_continue_an_agent_that_had_failed_gets_another_chance():
    text = flow({"work": step("W.")}, ["start > work"], {"main": {"fallback": "second"}})
    run = Simulation(text, {"work": [LIMIT, LIMIT, LIMIT, "fine"]}).run()
    assert run.status() == "error"
    assert (continued(run).status(), run.record.sessions["main"].agent) == ("success", "fake")


def continued(run, text=None):
    graph = Simulation(text).graph if text else run.graph
    run.state = fold(graph, run.header, [*unended(run.events), ev.Continued()])
    run.record = run.state.record
    return run.run()


def looping(**work):
    nodes = {"work": step(**work), "look": step("<specflow_out>|<specflow_err>", "other")}
    nodes["more"] = route(stop="look.activations == 3", again={"maxTraversals": 2})
    return nodes, ["start > work", tagged("work > look", "out"), "look > more", "more.again > work"]


def test_a_tag_does_not_outlive_a_failure_or_a_recovery():
    nodes, edges = looping(prompt="W.")
    text = flow(nodes, [*edges, tagged("work.error > look", "err")], ["main", "other"])
    run = Simulation(text, {"work": ["A", RuntimeError("E"), "B"]}).run()
    assert run.prompts("look") == ["<out>A</out>|", "|<err>E</err>", "<out>B</out>|"]


def test_a_continued_step_still_has_its_own_last_output():
    run = Simulation(
        flow(*looping(prompt="Was: <specflow_work.output>"), ["main", "other"]), {"work": ["A", LIMIT, "B"]}
    )
    assert continued(run.run()).prompts("work")[1:3] == ["Was: A", "Was: A"]


def test_continue_takes_a_fixed_expression_and_repeats_no_work():
    def text(ratio, last="1"):
        nodes = {"publish": command("publish", let={"n": ratio}), "done": END}
        edges = ["start > publish", ("publish > done", {"when": "1 / n > 0"})]
        return flow(nodes, edges, (), let={"x": last}, outputs={"x": "<specflow_x>"})

    for broken in (text("0"), text("1", "1 / 0")):
        run = Simulation(broken).run()
        assert run.status() == "error"
        assert (continued(run, text("1")).status(), run.record.outputs) == ("success", {"x": 1})
        assert sum(isinstance(event, ev.Checked) for event in run.events) == 1
