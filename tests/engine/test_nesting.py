"""The scheduler on random calls, items and loops, against a result that is worked out here without it."""

import random
import re
from collections import Counter

import pytest
from pydantic import TypeAdapter

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn, Work
from specflow_ls.engine.addresses import holders, index_of, is_at_or_inside, without_numbers
from specflow_ls.engine.continuation import failures_beside, unended, without_activations
from specflow_ls.engine.decide import decide
from specflow_ls.engine.failures import after_failure
from specflow_ls.engine.naming import lasting_address, shown_address, stored_address
from specflow_ls.engine.rewinding import divide, moments
from specflow_ls.engine.state import fold
from tests.support.flows import END, call, flow, gate, route, step, variables
from tests.support.seeds import cases
from tests.support.simulation import Simulation

EVENTS = TypeAdapter(list[ev.Event])
SEEDS = range(cases(30))
QUICK_SEEDS = range(cases(6))


class Broken(Exception):
    pass


def reply_to(prompt):
    if "bad" in prompt.split():
        raise Broken
    return f"({prompt})"


class RandomFile:
    """A row of blocks. Each takes the file's variable, and its output is one of the file's."""

    def __init__(self, rng, files, depth):
        self.nodes, self.edges, self.blocks = {}, [], {}
        last = ["start"]
        for number in range(rng.randint(1, 2 if depth else 3)):
            beside = [f"n{number}", f"m{number}"][: 1 + (rng.random() < 0.25)]
            last = [end for name in beside for end in self._block(rng, files, depth, name, last)]
            self.nodes[joint := f"j{number}"] = {"kind": "wait"}
            self.edges += [f"{one} > {joint}" for one in last]
            last = [joint]
        self.edges.append(f"{last[0]} > done")
        outputs = {name: f"<specflow_{name}.output>" for name, block in self.blocks.items() if not block["caught"]}
        outputs |= {f"{name}_status": f"<specflow_{name}.status>" for name in self.blocks}
        sessions = {node["session"]: {} for node in self.nodes.values() if "session" in node}
        self.text = flow(
            {**self.nodes, "done": END}, self.edges, sessions, variables=variables(x=None), outputs=outputs
        )

    def _block(self, rng, files, depth, name, before):
        inner = RandomFile(rng, files, depth + 1) if depth < 2 and rng.random() < 0.55 else None
        items = rng.choices(["a", "b", "c", "bad"], k=rng.randint(0, 3)) if rng.random() < 0.55 else None
        text = f"{name} <specflow_x>" + " <specflow_item> <specflow_index>" * (items is not None)
        if inner:
            files[key := f"file-{len(files)}"] = inner.text
        node = self.nodes[name] = call(key, {"x": text}) if inner else step(text, name)
        block = self.blocks[name] = {"inner": inner, "items": items, "lenient": False, "caught": rng.random() < 0.4}
        if items is not None:
            block["lenient"] = rng.random() < 0.6
            node |= {"forEach": items, "continueOnError": block["lenient"], "maxParallel": rng.choice([None, 1, 2])}
            node |= {"workspace": rng.choice(["shared", "worktree"])}
        self.edges += [f"{one} > {name}" for one in before]
        ends = [f"{name}.error"] * block["caught"]
        if (shape := rng.random()) < 0.25:
            again = {"when": "true", "maxTraversals": 1, "whenSpent": "on"}
            self.nodes[f"{name}-loop"] = route(again=again, on={})
            self.edges += [f"{name} > {name}-loop", f"{name}-loop.again > {name}"]
            return [*ends, f"{name}-loop.on"]
        if shape < 0.4:
            self.nodes[f"{name}-ask"] = gate(fields={"decidedBy": "human"}, ok={})
            self.edges.append(f"{name} > {name}-ask")
            return [*ends, f"{name}-ask.ok"]
        return [*ends, name]

    def result(self, x):
        """Raises Broken."""
        outputs = {}
        for name, block in self.blocks.items():
            try:
                output, outputs[f"{name}_status"] = self._of(block, f"{name} {x}"), "success"
                outputs |= {} if block["caught"] else {name: output}
            except Broken:
                if not block["caught"]:
                    raise
                outputs[f"{name}_status"] = "error"
        return outputs

    def _of(self, block, text):
        work = block["inner"].result if block["inner"] else reply_to
        if block["items"] is None:
            return work(text)
        results = []
        for index, item in enumerate(block["items"]):
            try:
                results.append({"item": item, "status": "success", "output": work(f"{text} {item} {index}")})
            except Broken:
                if not block["lenient"]:
                    raise
                results.append({"item": item, "status": "error"})
        if results and all(one["status"] == "error" for one in results):
            raise Broken
        return results


def plain(value):
    """Without the words of an error, and what a failed call had come to, which depend on what else had begun."""
    if isinstance(value, dict):
        left_out = {"error"} | ({"output"} if value.get("status") == "error" else set())
        return {key: plain(part) for key, part in value.items() if key not in left_out}
    return [*map(plain, value)] if isinstance(value, list) else value


class Case:
    def __init__(self, seed, jobs):
        files, self.rng = {}, random.Random(seed)
        top = RandomFile(self.rng, files, 0)
        started = Simulation(top.text, variables={"specflow_x": "x"}, called=files, jobs=jobs)
        self.graph, self.header = started.graph, started.header
        try:
            self.expected = "success", top.result("x")
        except Broken:
            self.expected = "error", None

    def run(self, earlier=(), added=lambda state: ()):
        """Work ends, and questions are answered, in a random order."""
        events, state, busy = [*earlier], fold(self.graph, self.header, earlier), {}
        record = state.record

        def add(event):
            events.append(event)
            state.apply(event)

        for event in added(state):
            add(event)
        while not record.ending:
            assert len(events) < 50_000, "the run does not end"
            if isinstance(action := decide(state, busy), Turn):
                add(action.started)
                busy[action.started.node] = action
            elif isinstance(action, Work):
                busy[action.node] = action
            elif action:
                add(action)
            else:
                self._check(state, busy)
                name = self.rng.choice([*busy, *record.questions])
                add(self._outcome(state, busy.pop(name)) if name in busy else ev.Answered(id=name, choice="ok"))
        assert (record.status, plain(record.outputs) if record.status == "success" else None) == self.expected
        assert not {node.status for node in record.nodes.values()} & {"running", "paused", "interrupted"}
        return events, state

    def _check(self, state, busy):
        record = state.record
        assert len(busy) <= self.header.jobs
        assert busy or record.status == "paused", "nothing is at work, and nobody is told"
        turns = [state.node(name) for name, action in busy.items() if isinstance(action, Turn)]
        assert len({node.tree for node in turns}) == len(turns), "two steps write in one tree"
        for inside in (one for one in record.containers.values() if one.items):
            assert len(inside.open) <= (state.node(inside.node).model.max_parallel or len(inside.items))

    def _outcome(self, state, action):
        if isinstance(action, Work):
            return ev.Checked(node=action.node, branch="pass", reason="", output="")
        try:
            return ev.TurnEnded(
                node=action.started.node, text=reply_to(re.search(r"(?m)^[nm][0-9] .*", action.prompt)[0])
            )
        except Broken:
            return after_failure(state, action.started.node, "Bad.", retryable=True, login_needed=False)


def replies(events):
    return Counter(event.node for event in events if isinstance(event, ev.TurnEnded))


def check_nothing_repeats(events):
    """A step's activation has one reply, and an item that has succeeded never begins again."""
    starts, finished = Counter(), set()
    for event in events:
        if isinstance(event, ev.NodeStarted):
            assert event.node not in finished
            starts[event.node] += 1
        elif isinstance(event, ev.NodeFinished) and event.node.rpartition("/")[2].isdigit():
            finished.add(event.node)
    assert not replies(events) - starts


@pytest.mark.parametrize("seed", SEEDS)
def test_the_result_does_not_depend_on_jobs_or_on_what_ends_first(seed):
    for jobs in (1, 2, 7):
        events, state = Case(seed, jobs).run()
        check_nothing_repeats(events)
    for name in (record := state.record).nodes:
        assert (
            stored_address(record, shown_address(record, name)) == stored_address(record, lasting_address(name)) == name
        )


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_breakpoints_hold_each_activation_once_before_any_work_and_change_no_result(seed):
    for jobs in (1, 7):
        case = Case(seed + 100, jobs)
        names = sorted({without_numbers(name) for name in case.run()[1].record.nodes})
        marked = case.rng.sample(names, len(names) // 2 + 1)
        breaks = ev.BreakpointsSet(breakpoints=[ev.Breakpoint(node=name) for name in marked], on_error=True)
        events, _ = case.run([breaks])
        check_nothing_repeats(events)
        unseen, at_work, pauses = set(), set(), 0
        for event in events:
            node = getattr(event, "node", "")
            is_marked = without_numbers(node) in marked and index_of(node) is None
            if isinstance(event, ev.NodeStarted) and is_marked:
                unseen.add(node)
            elif isinstance(event, ev.Asked) and event.kind == "breakpoint":
                assert not at_work
                if "has failed" not in event.text and not node.endswith(("start", "done")):
                    unseen.remove(node)
                pauses += 1
            elif isinstance(event, ev.TurnStarted | ev.Checked | ev.ItemsListed | ev.CallOpened | ev.BranchPicked):
                assert node not in unseen
            (at_work.add if isinstance(event, ev.TurnStarted) else at_work.discard)(node)
        assert pauses


def short_case(seed):
    """Each of its events is the start of another run."""
    for attempt in range(1000):
        events, state = (case := Case(seed * 1000 + attempt, 1 + seed % 3)).run()
        if 30 < len(events) < 110 and any(name.count("/") > 2 for name in state.record.nodes):
            return case, EVENTS.validate_json(EVENTS.dump_json(unended(events))), state
    raise AssertionError("no short case")


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_after_a_kill_at_any_event_no_finished_item_repeats(seed):
    case, events, _ = short_case(seed)
    for length in range(len(events) + 1):
        going_on = [ev.Interrupted(), ev.Played()] if (seed + length) % 3 else [ev.Continued()]
        later, _ = case.run(events[:length], lambda _, going_on=going_on: going_on)
        check_nothing_repeats(later)


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_going_back_to_any_activation_gives_the_same_result_and_repeats_no_other_item(seed):
    case, events, state = short_case(seed)
    for moment in (one for one in moments(events) if state.node(one.node).model.kind not in ("start", "end")):
        items = [name for name in (moment.node, *holders(moment.node)) if state.record.is_item(name)]
        finished = {event.node for event in events if isinstance(event, ev.NodeFinished)}
        others = {one for item in items for one in state.record.around(item).children if one != item} & finished
        for kept in (without_activations(state, events, moment), divide(state.record.header, events, moment).kept):
            later, _ = case.run(kept, lambda new, at=moment.node: [ev.Continued(left_failed=failures_beside(new, at))])
            begun = {event.node for event in later[len(kept) :] if isinstance(event, ev.NodeStarted)}
            assert not any(is_at_or_inside(name, other) for name in begun for other in others)
            assert moment.node in begun or case.expected[0] == "error" or state.record.handled
