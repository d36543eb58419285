"""Calls, for-each nodes and merges of items, under their own rules and under all the others."""

import pytest

from specflow_ls.checks.analysis import analyse
from specflow_ls.workflow.restores import restores_main_tree
from tests.checks.bases import FACTS
from tests.support.flows import END, TRIAGE, call, chain, command, flow, gate, route, step, tagged, variables
from tests.support.simulation import facts_with

OPTIONAL = {
    f"specflow_{name}": {"schema": schema, "required": False}
    for name, schema in {
        "count": {"type": "integer"},
        "sizes": {"type": "array", "items": {"type": "integer"}},
        "size": {"enum": ["s", "m"]},
        "key": {"type": "string"},
        "note": {"type": "string"},
    }.items()
}
FIX_ONE = variables(test=None, rounds={"type": "integer"})
CALLED = {
    "typed": chain({"use": command("true", env={"API_TOKEN": "<specflow_key>"})}, {}, variables=OPTIONAL),
    "outer": chain({"on": call("typed", {"key": "<specflow_pass>"})}, {}, variables=variables(**{"pass": None})),
    "talk": chain({"say": step("Hi.")}, {"main": {"skills": {"deploy-*": "deny"}}}),
    "fix-one-test": chain({"fix": step("Fix <specflow_test> in <specflow_rounds>.")}, variables=FIX_ONE),
}
TRIAGED = {"triage": step("Triage.", outputSchema=TRIAGE)}
EACH = step("Fix <specflow_item>.", forEach=["a", "b"])
IN_TREES = EACH | {"workspace": "worktree"}
LAND = {"kind": "merge", "items": "fix"}


def findings(text):
    return analyse(text, facts_with(CALLED)).findings


def codes(nodes, sessions=("main",), more=(), **top):
    return [finding.code for finding in findings(chain(nodes, sessions, more, **top))]


def test_a_triage_that_fans_out_and_merges_has_no_finding():
    given = {"test": "<specflow_item>", "rounds": "<specflow_rounds>"}
    nodes = TRIAGED | {
        "route": route(urgent="triage.output.severity == 'high' and triage.output.tests | length > 0", later={}),
        "fix": call("fix-one-test", given, forEach="triage.output.tests", workspace="worktree", maxParallel=3),
        "land": LAND | {"resolveWith": "resolver"},
        "done": END,
    }
    edges = [
        "start > triage",
        "triage > route",
        "route.urgent > fix",
        "route.later > done",
        "fix > land",
        "land > done",
    ]
    sessions = {"main": {"workspace": "scratch"}, "resolver": {}}
    top = {"variables": variables(rounds={"type": "integer"}), "outputs": {"all": "<specflow_triage.output.severity>"}}
    assert findings(flow(nodes, edges, sessions, **top)) == []


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"count": 3, "sizes": [1], "size": "s", "note": "<specflow_triage.output>"}, []),
        ({"count": "<specflow_triage.output.tests.0>", "size": "<specflow_triage.output.tests.0>"}, []),
        ({"sizes": ["x"]}, ["wrong-type"]),
        ({"sizes": "<specflow_triage.output.tests>"}, ["wrong-type"]),
        ({"count": ["<specflow_triage.output.score>"]}, ["wrong-type"]),
        ({"size": "<specflow_triage.output.severity>"}, ["not-in-enum"]),
        ({"count": 1, "specflow_count": 2}, ["duplicate-key"]),
        ({"note": "<specflow_nothing>"}, ["unknown-token"]),
    ],
)
def test_a_value_is_refused_only_if_it_can_never_fit(given, found):
    assert codes(TRIAGED | {"on": call("typed", given)}) == found


@pytest.mark.parametrize(
    ("session", "found"),
    [
        ({"skills": {"*": "deny"}}, []),
        ({}, ["bad-shared-session"]),
        ({"skills": {"deploy-*": "deny", "deploy-docs": "allow"}}, ["bad-shared-session"]),
        ({"skills": {"*": "deny"}, "workspace": "read-only"}, ["bad-shared-session"]),
    ],
)
def test_a_shared_session_must_hold_to_the_called_ones_rules(session, found):
    assert codes({"on": call("talk", sessions={"main": "own"})}, {"own": session}) == found


USE = command("true", env={"API_TOKEN": "<specflow_got>"})


@pytest.mark.parametrize(
    ("nodes", "is_exposed"),
    [
        ({"use": command("true", env={"API_TOKEN": "<specflow_item>"}, forEach=["a"])}, True),
        ({"use": command("true", env={"SHARD_KEY": "<specflow_index>"}, forEach=["a"])}, False),
        ({"on": call("talk"), "use": command("true", env={"API_TOKEN": "<specflow_on.output.result>"})}, True),
        ({"all": command("ls", forEach=[1]), "use": call("typed", {"key": "<specflow_all.output.0.output>"})}, True),
        ({"use": call("outer", {"pass": "<specflow_it>"}, let={"it": "run.id"})}, True),
        ({"login": command("ls"), "use": call("outer", {"pass": "<specflow_login.output>"}, forEach=[1])}, False),
        ({"use": call("typed", {"note": "<specflow_item>", "key": "<specflow_item>"}, forEach=["a"])}, True),
        ({"use": call("typed", {"note": "<specflow_item>"}, forEach=["a"])}, False),
    ],
)
def test_a_secret_must_not_come_from_what_is_stored_first(nodes, is_exposed):
    assert codes(nodes, {}) == ["exposed-secret"] * is_exposed


@pytest.mark.parametrize(("origin", "found"), [(call("talk"), ["exposed-secret"]), (command("ls"), [])])
def test_nor_may_an_edge_bring_it_from_there(origin, found):
    text = flow({"on": origin, "use": USE}, ["start > on", tagged("on > use", "got")], {})
    assert [finding.code for finding in findings(text)] == found


@pytest.mark.parametrize(
    ("nodes", "found"),
    [
        (TRIAGED | {"fix": EACH | {"forEach": "triage.output"}}, ["not-a-list"]),
        ({"fix": EACH | {"forEach": "", "prompt": "Fix."}}, ["not-a-list"]),
        ({"fix": EACH | {"forEach": [0] * 10_001}}, ["too-large"]),
        ({"fix": EACH | {"forEach": ["<specflow_item>"]}}, ["outside-item"]),
        ({"fix": EACH | {"forEach": "[n]", "let": {"n": "1"}}}, ["outside-item"]),
        ({"fix": EACH | {"forEach": ["<specflow_nothing>"]}}, ["unknown-token"]),
        ({"fix": step("Fix.", continueOnError=True, agent="a", model="m")}, ["needs-for-each"] * 3),
        ({"fix": step("Fix <specflow_item>.", for_each=["a"], maxParallel=2)}, ["lost-guard"]),
        ({"fix": EACH | {"maxParalel": 2}}, ["lost-guard"]),
        ({"fix": IN_TREES, "land": LAND | {"were": "index > 0"}}, ["lost-guard"]),
        ({"fix": IN_TREES | {"setup": "echo <specflow_item>"}, "land": LAND}, ["token-in-shell"]),
        ({"fix": IN_TREES | {"retries": 1, "restore": True}, "land": LAND}, []),
        ({"fix": EACH | {"retries": 1, "restore": True}}, ["restore-in-checkout"]),
        ({"one": step("Do."), "land": LAND, "fix": IN_TREES}, ["name-too-early"]),
        ({"fix": step("Fix."), "land": LAND}, ["merge-without-worktree"]),
        ({"fix": EACH, "proof": {"kind": "audit"}}, ["audit-without-step"]),
    ],
)
def test_one_mistake_about_items_gives_one_finding(nodes, found):
    assert codes(nodes) == found


def test_where_needs_items():
    nodes = {"fix": step("Fix."), "land": {"kind": "merge", "session": "main", "where": "index > 0"}}
    assert codes(nodes, {"main": {"workspace": "worktree"}}) == ["bad-merge"]


def test_restoring_an_items_own_tree_leaves_the_main_one_alone():
    text = chain({"fix": IN_TREES | {"retries": 1, "restore": True}, "land": LAND})
    assert not restores_main_tree(analyse(text, FACTS).graph)


def test_items_with_trees_of_their_own_cannot_see_a_sessions_worktree():
    nodes = {"work": step("Work."), "test": command("true", session="main", forEach=[1], workspace="scratch")}
    assert codes(nodes, {"main": {"workspace": "worktree"}}) == ["lost-guard"]


def test_what_only_items_use_is_used():
    nodes = {"fix": IN_TREES | {"forEach": ["<specflow_first>"]}, "land": LAND}
    assert codes(nodes, {"main": {"setup": "make"}}, variables=variables(first=None)) == []


def test_for_each_steps_may_start_in_one_session_and_their_results_outlast_a_failure():
    nodes = {"one": EACH, "two": EACH, "tell": step("Explain <specflow_one.output>.")}
    assert findings(flow(nodes, ["start > one", "start > two", "one.error > tell"])) == []


@pytest.mark.parametrize(
    ("nodes", "edges", "code", "words"),
    [
        ({"done": END}, ["on.error > done"], "leads-to-no-end", 'call "on" when it succeeds'),
        ({"done": END}, ["on > done", "on.fail > done"], "unknown-branch", 'A call has only "error"'),
        ({}, ["on.error > on"], "unbounded-loop", 'to branch "error"'),
        ({}, [("on.error > use", {"restore": True})], "lost-guard", "not all of"),
        ({}, [tagged("on > use", "got", handoffPrompt="Sum up.")], "source-not-step", "no one conversation"),
        ({"judge": gate(ok={})}, ["on > judge"], "source-not-step", "no one conversation"),
        ({"next": call("talk")}, [tagged("on > next", "got")], "unused-tag", 'under its "with"'),
        ({"next": call("talk", inputs={})}, [], "unknown-key", 'Did you mean "with"?'),
        ({"next": step("Do.", uses="talk")}, [], "unknown-key", '"kind: call"'),
        ({"next": call("")}, [], "missing-key", 'an empty "workflow"'),
    ],
)
def test_the_general_rules_know_calls(nodes, edges, code, words):
    text = flow({"on": call("talk"), "use": step("<specflow_got>")} | nodes, ["start > on", *edges])
    assert any(finding.code == code and words in finding.message for finding in findings(text))


@pytest.mark.parametrize(("called", "found"), [("talk", []), ("typed", ["unbounded-loop"])])
def test_a_budget_of_turns_ends_a_loop_only_if_its_call_takes_any(called, found):
    nodes = {"on": call(called), "test": command("true", branches={"fail": {"maxTraversals": "unlimited"}})}
    assert codes(nodes, {}, ["test.fail > on"], budget={"turns": 5}) == found


def test_an_items_agent_is_held_to_its_sessions_deny():
    text = chain(
        {"fix": EACH | {"forEach": [{"by": "script"}], "agent": "<specflow_item.by>"}}, {"main": {"deny": "edit"}}
    )
    assert [error.code for error in analyse(text, FACTS).errors] == ["headless-deny"]


def test_items_do_not_remember_what_their_session_found():
    nodes = {
        "fix": EACH,
        "review": step("Review."),
        "verdict": gate(ok={}, again={"maxTraversals": 1, "whenSpent": "ok"}),
    }
    edges = ["start > fix", "fix > review", "review > verdict", "verdict.again > fix"]
    assert [finding.code for finding in findings(flow(nodes, edges))] == ["rework-without-findings"]


def test_a_merge_beside_its_items_is_offered_an_edge():
    (found,) = findings(
        flow({"fix": IN_TREES, "a": command("ls"), "land": LAND}, ["start > fix", "start > a", "a > land"])
    )
    assert (found.code, [fix.title for fix in found.fixes]) == ("name-too-early", ["Add an edge from fix to land"])


@pytest.mark.parametrize(("more", "found"), [({}, ["unsupported-mode"]), ({"agent": "script"}, [])])
def test_an_items_mode_is_held_to_its_sessions_agent_unless_it_has_another(more, found):
    text = chain({"fix": EACH | {"modeId": "fly"} | more}, {"main": {"agentServerId": "opencode"}})
    assert [finding.code for finding in analyse(text, FACTS).findings] == found
