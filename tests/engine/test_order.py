from tests.support.flows import END, flow, gate, review_loop, step, tagged
from tests.support.simulation import Simulation

BOUND = {"maxTraversals": 2}
FAILURE = {"kind": "end", "outcome": "failure"}


def steps(names):
    return {name: step() for name in names.split()}


def test_a_join_waits_for_the_taken_side_only_and_the_other_is_skipped():
    nodes = steps("a left right more join") | {"g": gate(l={}, r={}), "done": END}
    edges = [
        "start > a",
        "a > join",
        "a > g",
        "g.l > left",
        "g.r > right",
        "left > more",
        "more > join",
        "right > join",
    ]
    run = Simulation(flow(nodes, [*edges, "join > done"]), {"g": ["l"]}).run()
    assert (run.path, run.status(), run.status("right")) == ("a g left more join", "success", "skipped")


def test_a_node_after_a_loop_runs_once_after_the_last_pass():
    nodes = steps("a side") | {"g": gate(ok={}, again=BOUND)}
    run = Simulation(
        flow(nodes, ["start > a", "a > side", "a > g", "g.again > a"]), {"g": ["again", "again", "ok"]}
    ).run()
    assert (run.path, run.status()) == ("a g a g a g side", "success")


def test_the_next_pass_waits_until_this_one_has_drained():
    nodes = steps("a slow") | {"g": gate(ok={}, again=BOUND), "h": gate(ok={}, again=BOUND)}
    edges = ["start > a", "a > g", "a > slow", "slow > h", "g.again > a", "h.again > a"]
    run = Simulation(flow(nodes, edges), {"g": ["again", "ok"], "h": ["again", "ok"]}).run()
    assert run.path == "a g slow h a g slow h"


def test_an_approval_from_an_earlier_pass_does_not_outlive_it():
    nodes = steps("a b ship") | {"g": gate(ok={}, reject={}, again=BOUND), "h": gate(ok={}, again=BOUND), "done": END}
    edges = ["start > a", "a > g", "a > b", "b > h", "g.again > a", "h.again > a", "g.ok > ship", "ship > done"]
    run = Simulation(flow(nodes, edges), {"g": ["ok", "reject"], "h": ["again", "ok"]}).run()
    assert (run.status(), run.status("ship")) == ("error", "skipped")


def test_a_side_edge_of_a_rework_branch_still_counts_after_the_loop():
    nodes = steps("a note") | {"g": gate(ok={}, again=BOUND)}
    run = Simulation(flow(nodes, ["start > a", "a > g", "g.again > a", "g.again > note"]), {"g": ["again", "ok"]}).run()
    assert run.path == "a g a g note"


NESTED = flow(
    steps("plan code") | {"g": gate(ok={}, rework={"maxTraversals": 1}, replan=BOUND), "done": END},
    ["start > plan", "plan > code", "code > g", "g.ok > done", "g.rework > code", "g.replan > plan"],
)


def test_an_outer_pass_does_not_reset_an_inner_bound():
    run = Simulation(NESTED, {"g": ["rework", "replan", "rework"]}).run()
    assert (run.path, run.status()) == ("plan code g code g plan code g", "paused")


def test_a_rehearsal_takes_each_loop_once_and_passes_pauses():
    assert Simulation(NESTED, rehearsal=True).run().path == "plan code g code g plan code g"
    run = Simulation(review_loop(gate_fields={"pauseAfterRun": True}), rehearsal=True).run()
    assert (run.path, run.status()) == ("build review verdict build review verdict", "success")


def test_a_spent_branch_stays_on_offer_and_pauses_for_a_person():
    run = Simulation(review_loop({"maxTraversals": 1}), {"verdict": ["rework"]}).run()
    (question,) = run.record.questions.values()
    assert (run.status(), question.kind, question.choices) == ("paused", "spent-branch", ["ok", "rework"])
    assert '"rework"' in run.prompts("verdict")[-1]
    assert run.answer("rework").status() == "paused"
    assert run.record.nodes["build"].activations == 3
    assert run.answer("ok").status() == "success"


def test_when_spent_is_taken_unless_it_is_spent_too():
    branches = {"again": {"maxTraversals": 1, "whenSpent": "other"}, "other": {"maxTraversals": 1}}
    text = flow(steps("a b") | {"g": gate(**branches)}, ["start > a", "a > g", "g.again > a", "g.other > b", "b > a"])
    run = Simulation(text, {"g": ["again"]}).run()
    assert (run.path, run.status()) == ("a g a g b a g", "paused")


def test_a_run_that_reaches_no_end_or_a_failure_is_an_error():
    text = flow(
        steps("a") | {"g": gate(ok={}, both={}, nowhere={}), "done": END, "failed": FAILURE},
        ["start > a", "a > g", "g.ok > done", "g.both > done", "g.both > failed"],
    )
    assert Simulation(text, {"g": ["ok"]}).run().status() == "success"
    assert "failure" in Simulation(text, {"g": ["both"]}).run().record.ending.error
    assert 'branch "nowhere"' in Simulation(text, {"g": ["nowhere"]}).run().record.ending.error


def test_nothing_starts_after_a_failure():
    text = flow(steps("a b c") | {"done": END}, ["start > a", "a > b", "a > c", "a > done"])
    run = Simulation(text, {"b": [RuntimeError("broke")]}).run()
    assert (run.path, run.status(), run.status("c")) == ("a b", "error", "pending")


def test_deeply_nested_loops_need_no_recursion():
    count = 1200
    nodes = {f"s{n}": step() for n in range(count)} | {f"g{n}": gate(on={}, back=BOUND) for n in range(count)}
    edges = ["start > s0", f"s{count - 1} > g{count - 1}", *(f"g{n}.back > s{n}" for n in range(count))]
    edges += [edge for n in range(1, count) for edge in (f"s{n - 1} > s{n}", f"g{n}.on > g{n - 1}")]
    run = Simulation(flow(nodes, edges), {f"g{n}": ["on"] for n in range(count)}).run()
    assert (run.status(), len(run.turns)) == ("success", 2 * count)


def test_a_withdrawn_approval_delivers_no_text():
    gates = {"g": gate(ok={}, no={}, again=BOUND), "h": gate(ok={}, again=BOUND)}
    nodes = steps("a b") | gates | {"report": step("<specflow_ok>|<specflow_no>")}
    edges = ["start > a", "a > g", "a > b", "b > h", "g.again > a", "h.again > a"]
    edges += [tagged("g.ok > report", "ok"), tagged("g.no > report", "no")]
    run = Simulation(flow(nodes, edges), {"a": ["good", "broken"], "g": ["ok", "no"], "h": ["again", "ok"]}).run()
    assert run.prompts("report") == ["|<no>broken</no>"]
