"""Edits to a run, on the pure engine."""

import json
import random
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import example, given, settings

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.decide import decide
from specflow_ls.engine.revisions.consent import needing_consent
from specflow_ls.engine.revisions.constraints import breaches
from specflow_ls.engine.state import fold
from specflow_ls.runs.revising import holding_still, revised
from tests.engine.test_properties import EVENTS, SEEDS, RandomWorkflow, finishes
from tests.support.flows import END, command, flow, gate, review_loop, step
from tests.support.seeds import cases
from tests.support.simulation import Simulation


class Edited(Simulation):
    def __init__(self, text, replies=None, dynamic=True):
        super().__init__(text, replies, dynamic=dynamic)
        self.written = json.loads(text)

    def draft(self, change):
        change(written := json.loads(json.dumps(self.written)))
        return written, analyse(json.dumps(written), Facts())

    def edit(self, change):
        """Gives why it is refused."""
        written, analysis = self.draft(change)
        if faults := analysis.errors or breaches(self.state, analysis.graph):
            return faults[0].message
        self.add(revised(self.state, analysis.graph, analysis, ev.Proposal(text=analysis.text, base=0, by="person")))
        for event in holding_still(self.state):
            self.add(event)
        self.written = written
        return None

    def go_on(self):
        if self.record.halt:
            self.add(ev.Played())
        for question in list(self.record.questions.values()):
            self.add(ev.Answered(id=question.id, choice=min(question.choices)))  # "play", or the unbounded branch
        return self.run()

    def until(self, path):
        self.run()
        while self.path != path:
            assert not self.record.ending, self.path
            self.go_on()
        return self

    def to_the_end(self):
        while not self.record.ending:
            self.go_on()
        return self


def edge_of(written, text):
    origin, target = text.split(" > ")
    name, _, branch = origin.partition(".")
    return next(
        one for one in written["edges"] if (one["from"], one.get("branch", ""), one["to"]) == (name, branch, target)
    )


def inserting(on, name="extra", node=None):
    def change(written):
        edge = edge_of(written, on) if isinstance(on, str) else written["edges"][on]
        written["sessions"][name] = {"agentServerId": "fake"}
        written["nodes"][name] = node or step(f"Extra. <specflow_{edge.get('outputTag', 'none')}>", name)
        written["edges"].append({**edge, "from": name, "branch": None})
        edge["to"] = name

    return change


def setting(*path, to):
    def change(written):
        for key in path[:-1]:
            written = written[key]
        written[path[-1]] = to

    return change


def adding_edge(origin, target, **fields):
    return lambda written: written["edges"].append({"from": origin, "to": target, **fields})


def removing(name):
    def change(written):
        edges, nodes = written["edges"], written["nodes"]
        bridged = [
            {**into, "to": out["to"]} for into in edges if into["to"] == name for out in edges if out["from"] == name
        ]
        kept = [edge for edge in edges + bridged if name not in (edge["from"], edge["to"])]
        written["edges"] = list({(edge["from"], edge.get("branch"), edge["to"]): edge for edge in kept}.values())
        del nodes[name]

    return change


ONE_PASS = "build review verdict"
REPLIES = {"verdict": ["rework", "ok"], "review": ["A defect.", "Clean."]}


@pytest.mark.parametrize(
    ("at", "on", "path", "heard"),
    [
        ("build", "build > review", "build extra review verdict build extra review verdict", "step of build"),
        (ONE_PASS, "verdict.rework > build", f"{ONE_PASS} extra {ONE_PASS}", "A defect."),
        ("build review", "build > review", f"{ONE_PASS} build extra review verdict", "step of build"),
        (f"{ONE_PASS} {ONE_PASS}", "verdict.ok > done", f"{ONE_PASS} {ONE_PASS} extra", "Extra."),
    ],
)
def test_a_step_runs_next_after_the_current_node_and_from_the_next_pass_before_it(at, on, path, heard):
    run = Edited(review_loop(), REPLIES).until(at)
    assert run.edit(inserting(on)) is None
    assert (run.to_the_end().path, run.status()) == (path, "success") and heard in run.prompts("extra")[0]


def test_loop_counts_carry_over_and_a_raised_bound_starts_nothing():
    run = Edited(review_loop({"maxTraversals": 1}), {"verdict": ["rework"]}, dynamic=False).run()
    assert run.edit(setting("nodes", "review", "prompt", to="Look again.")) is None
    assert [question.kind for question in run.record.questions.values()] == ["spent-branch"]
    assert run.edit(setting("nodes", "verdict", "branches", "rework", "maxTraversals", to=2)) is None
    assert (run.status(), run.record.questions) == ("paused", {})
    assert run.go_on().path == " ".join([ONE_PASS] * 3) and run.status() == "paused"
    assert run.prompts("review")[-1] == "Look again."


LINE = flow(
    {"a": step("A."), "b": step("B.", "other", pauseAfterRun=True), "c": step("C.", "idle"), "done": END},
    ["start > a", "a > b", "b > c", "c > done"],
    ["main", "other", "idle"],
    variables={"specflow_x": {"defaultValue": "1"}},
)


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (setting("nodes", "a", "prompt", to="Else."), "has run and cannot run again"),
        (removing("a"), "cannot be removed or renamed"),
        (removing("b"), "is the current node, so it cannot be removed"),
        (setting("nodes", "b", to=command("true")), "keeps its kind"),
        (setting("nodes", "b", "session", to="idle"), "keeps its session"),
        (setting("sessions", "main", "agentServerId", to="else"), 'keeps its agent "fake"'),
        (inserting("a > b"), "so that edge stays"),
        (adding_edge("start", "b"), "what leads to it cannot be changed"),
        (adding_edge("a", "c", transmit=True, outputTag="t", handoffPrompt="Sum up."), "only its output"),
        (setting("variables", "specflow_x", "defaultValue", to="2"), "got its value"),
        (setting("variables", "specflow_y", to={}), 'needs a "defaultValue"'),
        (setting("workspace", to="worktree"), "has its place"),
        (setting("nodes", "b", "prompt", to="Else."), None),
        (setting("sessions", "idle", "agentServerId", to="else"), None),
        (adding_edge("a", "c", transmit=True, outputTag="t"), None),
        (removing("c"), None),
    ],
)
def test_history_is_fixed_and_the_future_is_free(change, refusal):
    run = Edited(LINE, dynamic=False).run()
    said = run.edit(change)
    assert refusal in said if refusal else said is None
    assert run.to_the_end().status() == "success" and run.record.revision == 1 + (not refusal)


def test_a_skipped_node_can_be_brought_back_and_a_finished_one_can_get_a_loop():
    nodes = {"a": step("A."), "pick": gate(x={}, y={}), "x": step("X."), "y": step("Y."), "done": END}
    run = Edited(
        flow(nodes, ["start > a", "a > pick", "pick.x > x", "pick.y > y", "x > done", "y > done"]),
        {"pick": ["x"], "again": ["back", "on"]},
    )
    assert run.until("a pick x").status("y") == "skipped"

    def change(written):
        written["nodes"]["again"] = gate(on={}, back={"maxTraversals": 1})
        edge_of(written, "x > done")["to"] = "again"
        adding_edge("again", "y", branch="on")(written)
        adding_edge("again", "x", branch="back")(written)

    assert run.edit(change) is None and run.status("y") == "pending"
    assert run.to_the_end().path == "a pick x again x again y"


GUARDED = flow(
    {
        "plan": step("Plan."),
        "build": step("Build."),
        "test": command(["make", "test"], branches={"fail": {"maxTraversals": 1}}),
        "tidy": step("Tidy.", "reader"),
        "sign": gate(fields={"decidedBy": "human"}, ok={}, no={}),
        "done": END,
        "failed": END | {"outcome": "failure"},
    },
    [
        "start > plan",
        "plan > build",
        "build > test",
        "test.fail > build",
        "test > tidy",
        "tidy > sign",
        "sign.ok > done",
        "sign.no > failed",
    ],
    {"main": {}, "reader": {"workspace": "read-only"}},
    budget={"turns": 9},
)


@pytest.mark.parametrize(
    ("change", "need"),
    [
        (inserting("plan > build"), None),
        (inserting("build > test"), None),
        (setting("nodes", "build", "prompt", to="Build better."), None),
        (setting("budget", "turns", to=5), None),
        (inserting("plan > build", node=command("rm -r x")), "adds the command"),
        (setting("nodes", "test", "run", to=["true"]), '"run" of the command'),
        (setting("nodes", "test", "env", to={"SKIP": "1"}), '"env" of the command'),
        (setting("sessions", "main", "mcpServers", to=[{"name": "x", "command": "x"}]), '"mcpServers" of the session'),
        (setting("nodes", "test", "branches", "fail", "maxTraversals", to=2), '"branches" of the command'),
        (setting("nodes", "build", "retries", to=3), '"retries" of the step'),
        (setting("budget", to=None), "raises the budget"),
        (setting("nodes", "build", "modeId", to="yolo"), '"modeId" of the step'),
        (setting("sessions", "reader", "workspace", to="shared"), '"workspace" of the session'),
        (setting("nodes", "sign", "decidedBy", to="agent"), '"decidedBy" of the gate "sign"'),
        (setting("nodes", "failed", "outcome", to="success"), '"outcome" of the end'),
        (lambda written: edge_of(written, "build > test").update(to="tidy"), 'removes the command "test"'),
        (lambda written: edge_of(written, "test.fail > build").update(to="tidy"), "changes the order"),
        (lambda written: edge_of(written, "sign.no > failed").update(to="done"), 'removes the end "failed"'),
        (adding_edge("plan", "done"), "changes the order"),
        (inserting("tidy > sign"), 'alters what the gate "sign" judges'),
    ],
)
def test_a_models_edit_needs_consent_where_it_weakens_the_run(change, need):
    run = Edited(GUARDED).until("plan")
    analysis = run.draft(change)[1]
    assert analysis.errors == []
    needs = needing_consent(run.state, analysis.graph)
    assert need in "; ".join(needs) if need else needs == []


def redirecting(edge, to):
    return lambda written: edge_of(written, edge).update(to=to)


def renaming(old, new, **fields):
    def change(written):
        written["nodes"][new] = written["nodes"].pop(old) | fields
        for edge in written["edges"]:
            edge.update({side: new for side in ("from", "to") if edge[side] == old})

    return change


DECIDED = flow(
    {
        "work": step("Work."),
        "sign": gate(ok={}, no={}, lost={}),
        "ship": step("Ship.", "reader"),
        "done": END,
        "failed": END | {"outcome": "failure"},
    },
    ["start > work", "work > sign", "sign.ok > ship", "ship > done", "sign.no > done", "sign.lost > failed"],
    {"main": {}, "reader": {"skills": {"*": "deny"}}},
)


@pytest.mark.parametrize(
    ("verdict", "change", "need"),
    [
        ("no", inserting("sign.no > done"), "after the last check"),
        ("no", redirecting("sign.no > done", "ship"), 'after "sign" has decided'),
        ("lost", redirecting("sign.lost > failed", "done"), 'removes the end "failed"'),
        ("ok", setting("nodes", "ship", "session", to="main"), '"session" of the step'),
        ("ok", renaming("ship", "sail", session="main"), "a mode or a limit"),
        ("ok", removing("ship"), "a mode or a limit"),
    ],
)
def test_a_model_cannot_overturn_a_verdict_or_shed_a_limit_by_itself(verdict, change, need):
    run = Edited(DECIDED, {"sign": [verdict]}).until("work sign")
    analysis = run.draft(change)[1]
    assert analysis.errors == []
    needs = needing_consent(run.state, analysis.graph)
    assert need in "; ".join(needs) if need else needs == []


def random_run(rng):
    workflow = RandomWorkflow(rng)
    return workflow.text, workflow.replies(rng)


def random_edit(rng, written, number):
    nodes, edges = written["nodes"], written["edges"]
    steps = [name for name, node in nodes.items() if node["kind"] == "step"]
    place, name = rng.randrange(len(edges)), f"new-{number}"

    def looping(written):
        inserting(place, name, gate(a={}, back={"maxTraversals": 1}))(written)
        written["edges"][-1]["branch"] = "a"
        adding_edge(name, rng.choice(steps), branch="back")(written)

    return rng.choice(
        [
            inserting(place, name),
            inserting(place, name),
            looping,
            removing(rng.choice(steps)),
            setting("nodes", rng.choice(steps), "prompt", to=f"Prompt {number}."),
            setting("edges", place, "to", to=rng.choice([*nodes])),
            adding_edge(rng.choice(steps), rng.choice([*nodes])),
            lambda written: written["edges"].pop(place),
            lambda written: rng.shuffle(written["edges"]),
        ]
    )


def history(run):
    ran = {
        name: (node.activations, node.output, node.branch)
        for name, node in run.record.nodes.items()
        if node.activations
    }
    return ran, +run.record.traversals, [*run.record.open]


def play_with_edits(seed):
    rng = random.Random(seed)
    text, replies = random_run(rng)
    run, made = Edited(text, replies | {f"new-{n}": ["back", "a"] for n in range(50)}).run(), 0
    while not run.record.ending:
        assert len(run.events) < 20_000, "the run does not end"
        for _ in range(rng.randint(0, 3) if made < 40 else 0):
            before, made = history(run), made + 1
            if run.edit(random_edit(rng, run.written, made - 1)) is None:
                assert history(run) == before and run.status() in ("paused", "interrupted")
                if rng.random() < 0.3:  # killed: nothing is left but the journal
                    run.state = fold(
                        run.graph, run.header, [EVENTS.validate_json(one.model_dump_json()) for one in run.events]
                    )
                    run.record = run.state.record
                    assert history(run) == before
        if rng.random() < 0.8:
            run.go_on()
            continue
        for question in list(run.record.questions.values()):
            run.add(ev.Answered(id=question.id, choice=min(question.choices)))
        run.add(ev.Played())
        while (decision := decide(run.state)) and not isinstance(decision, Turn):
            run.add(decision)
        for event in [decision.started, ev.Interrupted()] if decision else []:
            run.add(event)
    return run


@settings(max_examples=cases(15))
@given(SEEDS)
def test_under_random_edits_history_stays_and_the_run_ends(seed):
    run = play_with_edits(seed)
    never_ran = {"pending"} if run.record.failure else set()  # an edit may have taken an error edge away
    assert {node.status for node in run.record.nodes.values()} <= {"success", "skipped", "error", *never_ran}
    # Work is done again only in a further pass, which takes a bounded branch. One may close three loops.
    rounds = sum(count for (_, branch), count in run.record.traversals.items() if branch != "a")
    for name, count in Counter(name for name, _ in finishes(run)).items():
        assert count + (name in run.record.failed) == run.record.nodes[name].activations <= 1 + 3 * rounds


def test_the_random_edits_are_often_legal():
    assert any(total > 30 for total in accumulate(len(play_with_edits(seed).record.revisions) for seed in range(12)))


@settings(max_examples=cases(15))
@example(38)  # a loop that was ruled out lies before the current node
@example(20505195)  # an inner loop's earlier pass has asked for another outer one
@given(SEEDS)
def test_an_edit_that_changes_no_route_changes_nothing_that_happens(seed):
    text, replies = random_run(rng := random.Random(seed))
    plain, edited = Edited(text, replies).run().to_the_end(), Edited(text, replies).run()
    while not edited.record.ending:
        assert edited.edit(setting("name", to=f"Name {rng.random()}")) is None
        edited.go_on()
    assert finishes(edited) == finishes(plain) and edited.status() == plain.status()
