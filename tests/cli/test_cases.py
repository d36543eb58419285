"""`specflow test` and `specflow save-test`."""

import json
import textwrap
from xml.etree import ElementTree

import jsonschema
import pytest

from specflow_ls.workspace.suites import OpenSuite
from tests.support.composing import asking
from tests.support.flows import END, command, flow, gate, one_step, review_loop, rule, step, tagged, verdict
from tests.support.project import REPOSITORY
from tests.support.styles import load


def suite(project, text, name="flow"):
    (path := project.workspace.test_folders[0] / f"{name}.yaml").parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def outcome(project, case):
    path = suite(project, f"cases:\n  it: {case}")
    result = OpenSuite(project.workspace, path, {}).run()
    failures = result.errors or result.cases[0].failures
    return [(result.text[slice(*one.span)], one.message) for one in failures]


def test_the_samples_pass_their_tests_which_take_every_branch_and_fit_the_schema(project):
    project.copy_samples()
    assert project.specflow("test").stdout.endswith("7 passed.\n")
    schema = json.loads((REPOSITORY / "schemas/workflow-tests.schema.json").read_text())
    for path in project.workspace.test_files():
        assert OpenSuite(project.workspace, path, {}).run().untaken == []
        jsonschema.validate(load(path.read_text()), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"cases": {"it": {"expect": {"status": "fine"}}}})
    assert not project.workspace.runs.exists()


def test_failures_and_untaken_branches_are_printed_and_go_into_junit(project):
    project.workflow(review_loop())
    suite(
        project, 'cases:\n  good:\n  "bad <\\e>":\n    expect: {path: [build, verdict]}\n  odd: {replies: {reviw: x}}\n'
    )
    suite(project, "cases: {it: }", "gone")
    output = project.specflow("test", "--junit", "out/junit.xml", expect=1).stdout
    assert 'flow.yaml:4:14 After "build", as node 2, comes "review", not "verdict".' in output
    assert "No case takes: verdict.rework" in output and "\x1b" not in output
    assert output.endswith("1 passed, 1 failed, 2 could not run.\n")
    report = ElementTree.parse(project.root / "out/junit.xml").getroot()
    assert [report.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert report.find(".//testcase[@name='odd']/error").get("message").endswith('Did you mean "review"?')
    project.workflow(one_step(), "bare")
    assert "has no tests" in project.specflow("test", "bare", expect=2).stderr


@pytest.mark.parametrize(
    ("case", "marked", "message"),
    [
        ("{replies: {verdict: rework}}", "it", 'The status is paused, not success. Gate "verdict" picked "rework"'),
        ("{expect: {prompts: {build: Nothing}}}", "build", 'No prompt of "build" contains "Nothing".'),
        ("{expect: {notInPrompts: {review: Output of build}}}", "review", 'A prompt of "review" contains'),
        ("{expect: {path: [build]}}", "path", 'comes "review", not nothing'),
        ("{expect: {error: Boom}}", "error", "There is none."),
        ("{replies: {verdict: {text: Hmm.}}}", "it", "no usable answer"),
        ("{replies: {verdict: [rework, okay]}}", "okay", 'has no branch "okay". Did you mean "ok"?'),
        ("{replies: {verdict: {branch: nope}}}", "nope", "has no branch"),
        ("{replies: {done: x}}", "done", "gives no reply"),
        ("{replies: {build: {completed: []}}}", "completed", 'goes under "json"'),
        ("{expect: {path: [build, rewiew]}}", "rewiew", 'no node "rewiew"'),
        ("{expect: {status: passed}}", "passed", 'must be "success", "error" or "paused"'),
        ("{expcet: {status: error}}", "expcet", 'Did you mean "expect"?'),
        ("{variables: {task: x}}", "task", "It declares none."),
        ("{replies: {build: {error: Boom}}, expect: {notInPrompts: {review: x}}}", "expect", "error, not success"),
        ("{expect: {prompts: {review: }}}", "review", "checks nothing"),
        ("[a]", "it", "must be a map"),
    ],
)
def test_what_is_wrong_is_marked_and_named(project, case, marked, message):
    project.workflow(review_loop())
    [(found, said)] = outcome(project, case)
    assert found == marked and message in said


def test_people_commands_schemas_and_failures_can_all_be_scripted(project):
    nodes = {
        "plan": step(
            "Plan <specflow_wish>", maxQuestions=1, retries=1, pauseAfterRun=True, outputSchema={"required": ["n"]}
        ),
        "check": command(["cat"], stdin="<specflow_plan>", branches={"fail": {"maxTraversals": 1}}),
        "ok": gate(fields={"decidedBy": "human"}, yes={}, no={"maxTraversals": 1}),
        "done": END,
    }
    edges = ["start > plan", tagged("plan > check", "plan"), "check > ok", "check.fail > plan", "ok.yes > done"]
    project.workflow(flow(nodes, [*edges, tagged("ok.no > plan", "wish", carry="answer")], budget={"turns": 1}))
    cases = [
        {"replies": {"ok": "no"}, "expect": {"status": "paused", "path": ["plan", "check", "ok"] * 2}},
        {"replies": {"ok": [{"branch": "no", "text": "Less."}, "yes"]}, "expect": {"prompts": {"plan": "<wish>Less."}}},
        {
            "replies": {"check": "fail"},
            "answers": {"check": ["fail", "pass"]},
            "expect": {"path": [*["plan", "check"] * 3, "ok", "done"]},
        },
        {
            "replies": {"plan": [{"error": "Busy."}, "Prose.", {"json": {"n": 1}}]},
            "expect": {"prompts": {"check": '{"n": 1}'}},
        },
        {"replies": {"plan": "Prose."}, "expect": {"status": "error", "error": "outputSchema"}},
        {
            "replies": {"plan": [asking(), '{"n": 1}']},
            "answers": {"plan": "Elsewhere"},
            "expect": {"prompts": {"plan": "→ Elsewhere"}},
        },
        {"replies": {"plan": asking()}, "expect": {"status": "paused"}},
    ]
    assert [outcome(project, json.dumps(case)) for case in cases] == [[]] * len(cases)


def test_a_run_is_saved_beside_the_cases_that_are_there_and_then_guards_the_workflow(project):
    project.fake_agent(verdict("rework", times=3), rule("^Review", 'No: "x" # y\n  z\x1b\n'))
    project.workflow(review_loop())
    path = suite(project, "cases: # mine\r\n    first:\r\n        expect: {status: success}\r\n")
    before = path.read_bytes()
    project.specflow("run", "flow", expect=3)
    assert "Only a run that ended" in project.specflow("save-test", "last", expect=2).stderr
    project.specflow("answer", "last", "ok")
    assert "Choose another name" in project.specflow("save-test", "last", "first", expect=2).stderr
    assert project.specflow("save-test", "last", "overruled").stdout.endswith("flow.yaml.\n")

    assert path.read_bytes().startswith(before.rstrip())
    saved = load(path.read_text())["cases"]["overruled"]
    assert saved["answers"] == {"verdict": ["ok"]} and saved["expect"]["path"] == ["build", "review", "verdict"] * 3
    project.specflow("test")
    project.workflow(review_loop({"maxTraversals": 1}))
    assert "✗ overruled" in project.specflow("test", expect=1).stdout


def test_a_failed_run_and_a_rehearsal_are_saved_too(project):
    project.fake_agent(rule("^Review", {"stop": "refusal"}))
    project.workflow(review_loop())
    for flags, code in (([], 1), (["--rehearse"], 0)):
        project.specflow("run", "flow", *flags, expect=code)
        project.specflow("save-test", "last")
    failed, rehearsed = load(project.workspace.test_files()[0].read_text())["cases"].values()
    assert failed["expect"] == {"status": "error", "path": ["build", "review"]}
    assert rehearsed["replies"] == {"verdict": ["rework", "ok"]}
    project.specflow("test")
