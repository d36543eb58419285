"""Workflow tests that go through calls and items."""

import json

import pytest

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.cases import check_suite
from specflow_ls.engine.testing.case_runner import CaseRunner
from specflow_ls.engine.testing.expectations import misses
from specflow_ls.ide.case_occurrences import in_tests
from specflow_ls.ide.cases import complete_case
from specflow_ls.ide.schema_fields import SchemaFields
from specflow_ls.workspace.suites import OpenSuite
from tests.cli.test_cases import suite
from tests.support.flows import END, call, chain, command, flow, gate, rule, sh, step, variables
from tests.support.simulation import facts_with
from tests.support.styles import load

SCORE = {"type": "object", "required": ["score"], "properties": {"score": {"type": "integer"}}}
INNER = flow(
    {
        "repair": step("Repair <specflow_test>.", outputSchema=SCORE),
        "verdict": gate(ok={}, rework={"maxTraversals": 1}),
        "done": END,
    },
    ["start > repair", "repair > verdict", "verdict.ok > done", "verdict.rework > repair"],
    variables=variables(test=None),
    outputs={"score": "<specflow_repair.output.score>"},
)
NODES = {
    "list": command("echo a; echo b; echo c"),
    "fix": call(
        "inner",
        {"test": "<specflow_item>"},
        forEach="list.output | split('\\n')",
        workspace="worktree",
        continueOnError=True,
    ),
    "land": {"kind": "merge", "items": "fix", "where": "output.score > 5"},
    "lint": command(
        "[ -e seen ] || { echo > seen; exit 1; }",
        stdin="<specflow_item>",
        forEach=["x", "y"],
        branches={"fail": {"maxTraversals": 1}},
    ),
}
TOP = ["list", "fix", "land", "lint"]


OUTER = chain(NODES, {}, ["lint.fail > fix"])
GRAPH = analyse(OUTER, facts_with({"inner": INNER})).graph


@pytest.fixture
def fanning(project):
    project.workflow(INNER, "inner")
    project.workflow(OUTER)
    return project


def result_of(replies, **more):
    written = {"replies": {"list": {"text": "a\nb\nc"}} | replies, **more}
    case = check_suite(json.dumps({"cases": {"it": written}}), GRAPH).cases["it"]
    return [one.message for one in (case if isinstance(case, list) else misses(CaseRunner(GRAPH, case, None)))]


def scores(*values):
    return [{"json": {"score": value}} for value in values]


@pytest.mark.parametrize(
    ("replies", "expect"),
    [
        ({}, {"path": TOP, "prompts": {"fix/1/repair": "Repair b.", "fix/2": "c"}, "notInPrompts": {"lint/0": "y"}}),
        ({"fix/repair": scores(9, 1, 7)}, {"merged": {"land": [0, 2]}}),
        ({"fix/repair": scores(9), "fix/1": {"error": "No."}}, {"merged": {"land": [0, 2]}}),
        (
            {"fix": scores(9), "fix/1/repair": scores(1)},
            {"merged": {"land": [0, 2]}, "path": ["list", "fix", "fix/1/repair", "fix/verdict", "land", "lint"]},
        ),
        (
            {"fix": scores(1), "fix@2/1": scores(9), "lint/1": ["fail", "pass"]},
            {"merged": {"land": [1]}, "path": [*TOP, "lint/0", "lint/1", *TOP[1:], "lint@2/0", "lint/1"]},
        ),
        ({"fix": {"error": "No."}}, {"error": "3 of 3 items failed"}),
        ({"fix/0/verdict": "rework"}, {"status": "paused", "prompts": {"fix/2/repair": "c"}}),
    ],
)
def test_replies_and_expectations_take_addresses(replies, expect):
    assert result_of(replies, expect=expect) == []


def test_an_item_gets_its_answer_before_the_next_begins():
    inside = [*["fix/0/repair", "fix/0/verdict"] * 2, "fix/1/repair", "fix/1/verdict"]
    replies = {"list": {"text": "a\nb"}, "fix/verdict": ["rework", "rework", "ok"]}
    expect = {"status": "success", "path": ["list", "fix", *inside, "land", "lint"]}
    assert result_of(replies, answers={"fix/verdict": "ok"}, expect=expect) == []


@pytest.mark.parametrize(
    ("replies", "expect", "message"),
    [
        ({"fix/2/repiar": "x"}, {}, 'that "fix/2" calls has no node "repiar". Did you mean "repair"?'),
        ({"repair": "x"}, {}, 'Did you mean "fix/repair"?'),
        ({"lint/2": "pass"}, {}, '"lint" has 2 items, and they count from 0.'),
        ({"lint/x": "pass"}, {}, 'as in "lint/0"'),
        ({"land/0": "x"}, {}, "nothing is inside it"),
        ({"fix/1/2": "x"}, {}, "has no items"),
        ({"fix@1": "x"}, {}, 'only before a "/"'),
        ({"fix/verdict": "okay"}, {}, 'Did you mean "ok"?'),
        ({"fix": "Done."}, {}, "a map of its outputs: score."),
        ({"fix": {"json": {"scor": 1}}}, {}, 'Did you mean "score"?'),
        ({"fix": scores("high")}, {}, "must be integer"),
        ({"fix": scores(1), "fix/repair": "x"}, {}, "so this never runs"),
        ({}, {"merged": {"fix": []}}, "is no merge"),
        ({"fix": scores(9)}, {"merged": {"land": [0]}}, "took the items [0, 1, 2], not [0]"),
        ({}, {"prompts": {"fix/0/repair": "Repair b."}}, "No prompt"),
        ({}, {"prompts": {"fix@2/0/repair": "Repair"}}, "It never ran."),
        ({}, {"notInPrompts": {"fix/repair": "Repair c."}}, "A prompt"),
        ({}, {"path": ["list", "fix", "fix/1"]}, 'comes "fix/0", not "fix/1"'),
    ],
)
def test_a_wrong_address_or_expectation_is_named(replies, expect, message):
    [said] = result_of(replies, expect=expect)
    assert message in said


@pytest.mark.parametrize(("replies", "inner"), [("{}", []), ("{fix/verdict: ok}", [("fix/verdict", "rework")])])
def test_a_called_files_branches_count_once_a_case_scripts_it(fanning, replies, inner):
    path = suite(fanning, f"cases: {{it: {{replies: {replies}}}}}")
    assert OpenSuite(fanning.workspace, path, {}).run().untaken == [("lint", "fail"), *inner]


@pytest.mark.parametrize(
    ("typed", "offered", "replaced"),
    [
        ("fi", {"fix", "fix/0", "fix/repair", "lint/1"}, "fi"),
        ("fix@1/2/re", {"fix@1/2/repair", "fix@1/2/verdict"}, "fix@1/2/re"),
        ("fix@2/", {"fix@2/0", "fix@2/repair"}, "fix@2/"),
        ("fix/2/verdict: ", {"ok", "rework"}, ""),
        ("fix/2:\n        json:\n          ", {"score"}, ""),
    ],
)
def test_addresses_are_completed(typed, offered, replaced):
    text = f"cases:\n  it:\n    replies:\n      {typed}"
    found = complete_case(text + "\n", len(text), GRAPH)
    assert offered <= {one.label for one in found}
    assert {text[slice(*one.span)] for one in found} == {replaced}


def test_only_the_first_part_of_an_address_is_a_name_of_the_workflow():
    text = "cases: {it: {replies: {lint/1: fail, 'fix@2/0/verdict': ok}, expect: {merged: {land: []}, path: [fix/0]}}}"
    found = [(text[slice(*one.span)], one.symbol.kind) for one in in_tests(text, GRAPH, SchemaFields(GRAPH))]
    assert found == [("lint", "node"), ("fix", "node"), ("land", "node"), ("fix", "node"), ("fail", "branch")]


def test_a_run_with_calls_items_and_failures_is_saved_as_a_case_that_passes(fanning):
    fanning.use_git()
    fanning.fake_agent(
        rule("branchId", json.dumps({"branchId": "ok", "reason": "Fine."})),
        rule("Repair a", sh("echo a > a"), '{"score": 9}'),
        rule("Repair b", {"stop": "refusal"}),
        rule("Repair c", '{"score": 1}'),
    )
    fanning.specflow("run", "flow")
    assert fanning.specflow("save-test", "last", "it").stderr == ""
    saved = load(fanning.workspace.test_files()[0].read_text())["cases"]["it"]
    assert saved["expect"]["merged"] == {"land": [0]} and "fix/2/verdict" in saved["expect"]["path"]
    assert [[*reply] for reply in saved["replies"]["fix/1/repair"]] == [["error"], ["error"]]
    fanning.specflow("test")
