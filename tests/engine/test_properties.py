"""The scheduler on random valid graphs, against facts worked out here from the definitions alone."""

import json
import random
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.decide import decide
from specflow_ls.engine.state import fold
from tests.support.flows import END, flow, gate, step
from tests.support.seeds import cases
from tests.support.simulation import Simulation

EVENTS = TypeAdapter(ev.Event)


def reach(edges, origins, avoiding=None):
    seen, todo = set(), [origin for origin in origins if origin != avoiding]
    while todo:
        if (node := todo.pop()) not in seen:
            seen.add(node)
            todo += [target for origin, _, target in edges if origin == node and target != avoiding]
    return seen


class RandomWorkflow:
    """A random acyclic graph, to which bounded edges are added from gates back to steps that dominate them.

    Some gates and edges have conditions, and some steps have error edges, which may lead back too.
    """

    def __init__(self, rng):
        self.starts = ["start", *(f"start-{n}" for n in range(rng.randint(0, 2)))]
        self.nodes = {start: {"kind": "start"} for start in self.starts}
        self.edges, inner = [], []
        for n, start in enumerate(self.starts):
            self.nodes[f"first-{n}"] = step(session=f"s{n}")
            self.edges.append((start, None, f"first-{n}"))
            inner.append(f"first-{n}")
        for n in range(rng.randint(3, 14)):
            name, is_gate = f"n{n}", rng.random() < 0.45
            self.nodes[name] = gate(a={}, b={}) if is_gate else step(session="s0", pauseAfterRun=rng.random() < 0.1)
            for origin in rng.sample(inner[-4:], 1 if is_gate else min(len(inner), rng.choice([1, 1, 2, 3]))):
                self._link(rng, origin, name)
            inner.append(name)
        self.nodes["done"] = END
        self._link(rng, inner[-1], "done")
        self.closing = set()
        for name in (name for name in inner if self.nodes[name]["kind"] == "gate"):
            entries = [
                e for e in inner if self.nodes[e]["kind"] == "step" and name not in reach(self.edges, self.starts, e)
            ]
            for entry in rng.sample(entries, min(len(entries), rng.randint(0, 2))):
                branches = self.nodes[name]["branches"]
                branch = rng.choice(["b", f"back-{entry}", f"back-{entry}"])
                branches[branch] = {"maxTraversals": rng.randint(1, 2), **rng.choice([{}, {"whenSpent": "a"}])}
                self.closing.add((name, branch, entry))
        for name in (name for name in inner if self.nodes[name]["kind"] == "step" and rng.random() < 0.1):
            self.nodes[name]["branches"] = {"error": {"maxTraversals": 40}}
            self.closing.add((name, "error", name))
        self.forward = list(self.edges)
        # Each condition is a turn of a counter, so the test can work out its value too.
        self.conditions = {edge: rng.randint(2, 3) for edge in self.forward if edge[0] in inner and rng.random() < 0.15}
        for name in (name for name in inner if self.nodes[name]["kind"] == "gate" and rng.random() < 0.3):
            branches = self.nodes[name]["branches"]
            for key in branches.keys() - {"a"}:
                branches[key]["when"] = f"{name}.activations % 3 == {len(key) % 3}"
            branches["a"] = branches.pop("a")
        self.failing = {edge[0] for edge in (*self.forward, *self.closing) if edge[1] == "error"}
        self.conditions = {edge: turn for edge, turn in self.conditions.items() if edge[1] != "error"}
        self.edges += sorted(self.closing)
        rng.shuffle(self.edges)
        self.bodies = {}
        for origin, _, entry in self.closing:
            backwards = [(target, None, source) for source, _, target in self.edges]
            self.bodies.setdefault(entry, {entry}).update(reach(backwards, [origin], entry))

    def _link(self, rng, origin, target):
        ways = "aab" if self.nodes[origin]["kind"] == "gate" else [None] * 6 + ["error"]
        self.edges.append((origin, rng.choice(ways), target))

    def replies(self, rng):
        gates = {name: node["branches"] for name, node in self.nodes.items() if node["kind"] == "gate"}
        failures = {name: [*rng.choices([RuntimeError("no"), "yes"], k=6), "yes"] for name in sorted(self.failing)}
        return {name: rng.choices(list(branches), k=40) for name, branches in gates.items()} | failures

    @property
    def text(self):
        edges = [f"{origin}{f'.{branch}' if branch else ''} > {target}" for origin, branch, target in self.edges]
        for place, edge in enumerate(self.edges):
            if turn := self.conditions.get(edge):
                edges[place] = edges[place], {"when": f"{edge[0].replace('-', '_')}.activations % {turn} == 1"}
        return flow(self.nodes, edges, [f"s{n}" for n in range(len(self.starts))])


def play(seed):
    rng = random.Random(seed)
    workflow = RandomWorkflow(rng)
    run = Simulation(workflow.text, workflow.replies(rng)).run()
    while run.record.questions:
        run.answer(min(next(iter(run.record.questions.values())).choices))  # "play", or the unbounded branch
    return workflow, run


def finishes(run):
    return [(event.node, event.branch) for event in run.events if isinstance(event, ev.NodeFinished)]


SEEDS = st.integers(0, 2**32)


@settings(max_examples=cases(200))
@given(SEEDS)
def test_a_run_ends_in_order_and_within_its_bounds(seed):
    workflow, run = play(seed)
    assert run.status() == ("success" if run.record.nodes["done"].activations else "error")
    assert {node.status for node in run.record.nodes.values()} <= {"success", "skipped", "error"}
    assert len(run.record.handled) == sum(branch == "error" for _, branch in finishes(run))
    for (name, branch), count in Counter(finishes(run)).items():
        assert not branch or count <= workflow.nodes[name].get("branches", {}).get(branch, {}).get(
            "maxTraversals", count
        )

    ran, invited, asked_again = set(), set(workflow.starts), set()
    counts = Counter()
    for name, branch in finishes(run):
        if name in asked_again:
            asked_again.remove(name)
            assert not asked_again & workflow.bodies[name], "a pass began before an inner loop had ended"
            ran -= workflow.bodies[name]
        else:
            assert name in invited, "it ran with no edge taken into it"
            invited.remove(name)
        assert name not in ran, "it ran twice in a pass"
        assert not ran & reach(workflow.forward, [name]), "something ran before this input of it"
        for entry in asked_again:
            after_loop = reach(workflow.forward, workflow.bodies[entry]) - workflow.bodies[entry]
            assert not (ran | {name}) & after_loop, "something after a loop ran before its last pass"
        ran.add(name)
        counts[name] += 1
        for edge in workflow.edges:
            if edge[:2] == (name, branch) and (
                edge not in workflow.conditions or counts[name] % workflow.conditions[edge] == 1
            ):
                (asked_again if edge in workflow.closing else invited).add(edge[2])
                # Only a gate's way out of a loop may be taken back, by another pass.
                if edge not in workflow.closing and not any(name in body for body in workflow.bodies.values()):
                    assert run.record.nodes[edge[2]].activations, "a taken edge was lost"
    assert not asked_again


@settings(max_examples=cases(30))
@given(SEEDS)
def test_folding_any_prefix_of_the_journal_gives_the_same_next_decision(seed):
    _, run = play(seed)
    stored = [EVENTS.validate_json(event.model_dump_json()) for event in run.events]
    turns = iter(run.turns)
    for length, following in enumerate(run.events):
        decision = decide(fold(run.graph, run.header, stored[:length]))
        if isinstance(following, ev.TurnEnded | ev.FailureCaught | ev.Answered):
            assert decision is None
        else:
            assert decision == (next(turns) if isinstance(decision, Turn) else following)


@settings(max_examples=cases(15))
@given(SEEDS)
def test_a_kill_after_any_event_changes_nothing_of_the_path(seed):
    _, whole = play(seed)
    stored = [EVENTS.validate_json(event.model_dump_json()) for event in whole.events]
    for length in range(len(stored)):
        state = fold(whole.graph, whole.header, [*stored[:length], ev.Interrupted(), ev.Played()])
        outside = [one for one in stored[length:] if isinstance(one, ev.TurnEnded | ev.FailureCaught | ev.Answered)]
        events = stored[:length]
        while not state.record.ending:
            decision = decide(state)
            events.append(decision.started if isinstance(decision, Turn) else decision or outside.pop(0))
            state.apply(events[-1])
        assert [one for one in events if isinstance(one, ev.NodeFinished | ev.RunEnded)] == [
            one for one in stored if isinstance(one, ev.NodeFinished | ev.RunEnded)
        ]


def test_the_random_graphs_have_the_shapes_that_matter():
    seen = Counter()
    for seed in range(150):
        workflow, run = play(seed)
        bodies = list(workflow.bodies.values())
        joins = [target for target, count in Counter(edge[2] for edge in workflow.forward).items() if count > 1]
        seen["nested"] += any(inner < outer for inner in bodies for outer in bodies)
        seen["join inside"] += any(join in body - {entry} for join in joins for entry, body in workflow.bodies.items())
        seen["join after"] += any(join in reach(workflow.forward, body) - body for join in joins for body in bodies)
        seen["several starts"] += len(workflow.starts) > 1
        seen["handled failure"] += bool(run.record.handled)
        seen["declined edge"] += any(
            not one.holds for e in run.events if isinstance(e, ev.NodeFinished) for one in (e.conditions or {}).values()
        )
        seen["gate with conditions"] += any(isinstance(e, ev.BranchPicked) and bool(e.conditions) for e in run.events)
        seen["repeats"] += any(node.activations > 2 for node in run.record.nodes.values())
    assert min(seen.values()) >= 15, seen


@settings(max_examples=cases(75))
@given(SEEDS)
def test_side_by_side_each_node_runs_as_often_and_no_session_or_tree_is_shared(seed):
    rng = random.Random(seed)
    written = json.loads((workflow := RandomWorkflow(rng)).text)
    steps = [name for name, node in written["nodes"].items() if node["kind"] == "step"]
    for name in steps:
        written["nodes"][name]["session"] = name
        written["sessions"][name] = {"agentServerId": "fake", "workspace": rng.choice(["shared", "read-only"])}
    replies = workflow.replies(rng)
    counts = []
    for jobs in (1, 3):
        run = Simulation(json.dumps(written), replies, git=True, jobs=jobs)
        while not run.record.ending:
            if decision := decide(run.state):
                run.add(decision.started if isinstance(decision, Turn) else decision)
            elif turns := run.record.turns:
                assert not run.record.questions, "it asked while an agent worked"
                assert len({turn.session for turn in turns}) == len(turns) <= jobs
                places = [run.graph.place(turn.node) for turn in turns if turn.node in steps]
                assert "shared" not in places or len(places) == 1
                run.add(run.reply(rng.choice(turns)))
            else:
                (question,) = run.record.questions.values()
                run.add(ev.Answered(id=question.id, choice=min(question.choices)))
        counts.append((run.status(), Counter(finishes(run))))
    assert counts[0] == counts[1]
