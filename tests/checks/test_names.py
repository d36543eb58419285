import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.engine import events as ev
from specflow_ls.ide.actions import quick_fixes
from specflow_ls.ide.source import Source
from specflow_ls.syntax.rewriting import apply_edits
from specflow_ls.syntax.tree import Span
from specflow_ls.workflow.precedence import Precedence
from tests.engine.test_properties import play
from tests.support.flows import END, command, flow, gate, route, step, tagged, triage

TEXT = """\
version: 2
variables:
  specflow_rounds: {schema: {type: integer}, defaultValue: 2}
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  first-look:
    kind: step
    session: main
    prompt: Look, <specflow_rounds> times.
    outputSchema:
      $defs:
        finding: {properties: {file: {type: string}, level: {enum: [minor, major]}}}
      properties:
        severity: {enum: [low, high]}
        ok: {type: boolean}
        has-tests: {type: boolean}
        note: {type: [string, "null"]}
        findings: {type: array, items: {$ref: "#/$defs/finding"}}
        extra: {type: object}
  route:
    kind: gate
    branches:
      urgent:
        when: WHEN
      later:
  fix: {kind: step, session: main, prompt: PROMPT}
  done: {kind: end}
edges:
  - {from: start, to: first-look}
  - {from: first-look, to: route}
  - {from: route, branch: urgent, to: fix}
  - {from: route, branch: later, to: done}
  - {from: fix, to: done}
"""


def written(when="first_look.output.ok", prompt="Fix."):
    return TEXT.replace("WHEN", json.dumps(when.replace("OUT", "first_look.output"))).replace("PROMPT", prompt)


def found(text, facts=None):
    return [(one.code, text[slice(*one.span)]) for one in analyse(text, facts or Facts()).findings]


def first_fix(text):
    return apply_edits(text, next(quick_fixes(Source(text, Facts()), Span(0, len(text)))).edits)


@pytest.mark.parametrize(
    "when",
    [
        "OUT.severity in ['low', 'high'] and not OUT['has-tests']",
        "OUT.findings | selectattr('level', 'eq', 'major') | list | length > rounds - 1",
        "OUT.findings[0].file == 'a' or OUT.note == null",
        "OUT.extra.anything.goes == 3",
        "OUT.extra.flag",
        "OUT.severity in 'high,critical'",
        "first_look.status == 'success' and first_look.exitCode is none",
        "OUT.note | default('', true) | length < 7.5",
    ],
)
def test_a_sound_condition_gets_no_finding(when):
    assert found(written(when)) == []


@pytest.mark.parametrize(
    ("when", "code", "marked", "fixed"),
    [
        ("OUT.severty == 'low'", "unknown-field", "severty", "OUT.severity == 'low'"),
        ("first_look.severity == 'low'", "unknown-field", "severity", "OUT.severity == 'low'"),
        ("OUT.findings.0.levl == 'major'", "unknown-field", "levl", "OUT.findings.0.level == 'major'"),
        ("OUT.has-tests", "unknown-field", ".has-tests", "OUT['has-tests']"),
        ("OUT.findings | selectattr('fil') | length > 0", "unknown-field", "'fil'", None),
        ("OUT.severity == 'hihg'", "not-in-enum", "'hihg'", "OUT.severity == 'high'"),
        ("OUT.severity in ['lo']", "not-in-enum", "'lo'", "OUT.severity in ['low']"),
        ("OUT.findings | selectattr('level', '==', 'mayor') | length > 0", "not-in-enum", "'mayor'", None),
        ("first_look.status == 'sucess'", "not-in-enum", "'sucess'", "first_look.status == 'success'"),
        ("OUT.severity == high", "unknown-name", "high", "OUT.severity == 'high'"),
        ("specflow_rounds > 1", "unknown-name", "specflow_rounds", "rounds > 1"),
        ("rounds == '2'", "unlike-types", "'2'", "rounds == 2"),
        ("OUT.ok == 'true'", "unlike-types", "'true'", "OUT.ok == true"),
        ("OUT.findings > 0", "unlike-types", "first_look.output.findings", "OUT.findings | length > 0"),
        ("(OUT.findings | slice(2))[rounds] | selectattr('fil') | length > 0", "unknown-field", "'fil'", None),
        ("OUT.findings", "not-a-condition", "first_look.output.findings", "OUT.findings | length > 0"),
        ("OUT.ok && !OUT.ok||true", "bad-expression", "&&", "OUT.ok and not OUT.ok or true"),
        ("rounds = 2", "bad-expression", "=", "rounds == 2"),
        ("first-look.output.ok", "bad-expression", "first-look", "OUT.ok"),
        ("{{ OUT.ok }}", "bad-expression", "{{", "OUT.ok"),
        ("<specflow_first-look.output.ok>", "bad-expression", "<specflow_first-look.output.ok>", "OUT.ok"),
        ("OUT.findings | lenght > 0", "bad-expression", "lenght", "OUT.findings | length > 0"),
        ("fix.status == 'success'", "name-too-early", "fix", "first_look.status == 'success'"),
    ],
)
def test_a_wrong_condition_is_marked_and_fixed(when, code, marked, fixed):
    text = written(when)
    assert found(text) == [(code, marked)]
    after = analyse(first_fix(text), Facts())
    assert after.findings == []
    assert fixed is None or after.graph.nodes["route"].branches["urgent"].when == fixed.replace(
        "OUT", "first_look.output"
    )


@pytest.mark.parametrize(("sliced", "marked"), [("OUT.severity | slice(2)", "slice"), ("[1] | slice('2')", "'2'")])
def test_slice_takes_a_list_and_a_number(sliced, marked):
    assert found(written(f"{sliced} | length > 0")) == [("unlike-types", marked)]


@pytest.mark.parametrize(
    ("token", "code", "marked", "fixed"),
    [
        ("first-look.output.severty", "unknown-field", "severty", "first-look.output.severity"),
        ("first_look.outptu", "unknown-field", "outptu", "first_look.output"),
        ("frist-look.output", "unknown-name", "frist-look", "first-look.output"),
        ("run.dri", "unknown-field", "dri", "run.dir"),
        ("first-look", "unknown-token", "<specflow_first-look>", "first-look.output"),
    ],
)
def test_a_wrong_token_is_marked_and_fixed_also_in_a_prompt_file(token, code, marked, fixed):
    prompt = f"Fix <specflow_{token}> now."
    text = written(prompt=prompt)
    assert found(text) == [(code, marked)]
    assert first_fix(text) == written(prompt=f"Fix <specflow_{fixed}> now.")

    files = {"role.md": "You fix <specflow_route.branch> things.\n", "task.md": f"# Task\n{prompt}\n"}
    text = written(prompt="X").replace("prompt: X", "promptFile: [role.md, task.md]")
    (finding,) = analyse(text, Facts(read_prompt=files.get)).findings
    assert (text[slice(*finding.span)], finding.file.name) == ("task.md", "task.md")
    assert files["task.md"][slice(*finding.file.span)] == marked
    assert apply_edits(files["task.md"], finding.fixes[0].changes) == f"# Task\nFix <specflow_{fixed}> now.\n"


def codes(nodes, edges, sessions=("main", "other"), **top):
    findings = analyse(flow(nodes | {"done": END}, edges, sessions, **top), Facts()).findings
    return [one.code for one in findings if one.code not in ("unused-session", "pauses-when-spent")]


def test_a_name_is_no_edge():
    nodes = {"a": step("A."), "b": step("<specflow_a.output>", "other")}
    assert codes(nodes, ["start > a", "start > b", "a > done", "b > done"]) == ["name-too-early"]
    nodes = {"a": step("A."), "b": step("B.", "other"), "join": step("<specflow_a.output> <specflow_b.output>")}
    assert codes(nodes, ["start > a", "start > b", "a > join", "b > join", "join > done"]) == []


def test_an_output_that_may_be_absent_is_a_warning_unless_something_guards_it():
    def after_route(last):
        text = json.loads(triage())
        text["nodes"] |= {"last": last}
        text["edges"] = [edge | {"to": "last"} if edge["to"] == "done" else edge for edge in text["edges"]]
        text["edges"].append({"from": "last", "to": "done"})
        return [one.code for one in analyse(json.dumps(text), Facts()).findings]

    assert after_route(step("<specflow_fix.output>")) == ["may-be-absent"]
    assert after_route(step("<specflow_fix.status> <specflow_triage.output>")) == []
    assert after_route(step("<specflow_x>", let={"x": "fix.output | default('none')"})) == []
    assert after_route(step("<specflow_x>", let={"x": "fix.status == 'success' and fix.output"})) == []


def test_a_loop_may_name_its_last_pass_in_a_prompt_but_not_in_an_argument():
    def loop(first):
        nodes = {"work": first, "review": step("R.", "other"), "verdict": gate(ok={}, again={"maxTraversals": 1})}
        return codes(
            nodes, ["start > work", "work > review", "review > verdict", "verdict.again > work", "verdict.ok > done"]
        )

    assert loop(step("<specflow_review.output>")) == []
    assert loop(command(["echo", "<specflow_review.output>"])) == ["may-be-absent"]


def test_a_tag_that_may_be_absent_in_an_argument_is_a_warning():
    def with_use(**use):
        nodes = {"a": step("A."), "pick": route(yes="true", no={}), "b": step("B."), "use": {"kind": "command", **use}}
        edges = ["start > a", "a > pick", "pick.yes > b", "pick.no > use", tagged("b > use", "b"), "use > done"]
        return codes(nodes, edges)

    assert with_use(run=["rm", "-r", "build/<specflow_b>"]) == ["may-be-absent"]
    assert with_use(run=["cat"], stdin="<specflow_b>") == []


def test_the_fix_for_a_bypass_keeps_the_tags_in_the_prompt():
    text = json.loads(triage(prompt="Fix <specflow_t>"))
    text["edges"].append({"from": "triage", "to": "fix", "transmit": True, "outputTag": "t"})
    assert json.loads(first_fix(json.dumps(text))) == json.loads(triage(prompt="Fix <t><specflow_triage.output></t>"))


def test_a_mistake_in_a_list_of_ends_is_marked_and_fixed_on_its_item():
    text = written().replace("{from: fix, to: done}", "{from: [fix], to: [done, dnoe]}")
    assert found(text) == [("unknown-node", "dnoe")]
    assert found(text.replace("dnoe", "start")) == [("edge-into-start", "start")]
    assert "to: [done]}" in first_fix(text.replace("dnoe", "start"))
    assert found(text.replace("dnoe", "{a: b}")) == [("wrong-type", "to")]


@pytest.mark.parametrize(
    ("branches", "expected"),
    [
        ({"a": "true", "b": "false"}, ["bad-condition"]),
        ({"b": {}, "a": "true"}, ["bad-condition"]),
        ({"a": "true", "b": {"maxTraversals": "<specflow_x>"}}, ["bad-bound"]),
        ({"a": "true", "b": {"maxTraversals": "2"}}, []),
        ({"a": "true", "b": {"maxTraversals": "unlimited"}}, ["unbounded-loop"]),
    ],
)
def test_the_branches_of_a_gate_with_conditions(branches, expected):
    assert codes({"pick": route(**branches)}, ["start > pick", "pick.a > done", "pick.b > done"]) == expected


def test_a_gate_with_several_edges_has_no_output_to_judge_or_pass_on():
    nodes = {"a": step("A."), "b": step("B.", "other"), "join": route(x="true", y={}), "next": gate(ok={})}
    edges = ["start > a", "start > b", "a > join", "b > join", "join.x > next", "join.y > done", "next.ok > done"]
    assert codes(nodes, edges) == ["source-not-step"]


def test_a_default_value_is_held_to_its_schema():
    assert found(written().replace("defaultValue: 2", "defaultValue: two")) == [("wrong-type", "two")]


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_what_is_said_of_the_order_holds_in_runs(seed):
    _, run = play(seed)
    precedence, finished, rng = Precedence(run.graph), {}, random.Random(seed)
    for event in run.events:
        if isinstance(event, ev.NodeFinished):
            finished[event.node] = event.branch
        elif isinstance(event, ev.NodeStarted):
            for named in rng.sample(sorted(run.graph.nodes), 4):
                relation = precedence.relation(named, event.node)
                assert relation != "sure" or finished.get(named, "error") != "error", (named, event.node)
                assert relation != "never" or named not in finished, (named, event.node)


def test_a_text_is_no_truth():
    assert found(written("OUT.severity == 'high' or 'low'")) == [("not-a-condition", "'low'")]
    text = written("not rounds").replace("{schema: {type: integer}, defaultValue: 2}", "{defaultValue: false}")
    assert found(text) == [("not-a-condition", "rounds")]


def test_a_token_that_is_not_nearly_a_name_is_only_a_warning():
    assert found(written(prompt="See <specflow_route.md>.")) == [("unknown-token", "<specflow_route.md>")]


def test_a_name_with_the_wrong_marks_is_found_in_a_prompt_file():
    text = written(prompt="X").replace("prompt: X", "promptFile: task.md")
    (finding,) = analyse(text, Facts(read_prompt=lambda _: "Fix {{ specflow_route.branch }}.")).findings
    assert (finding.file.span, finding.fixes[0].title) == ((4, 31), "Change to <specflow_route.branch>")


def fixes_for(code, text):
    return [fix.title for one in analyse(text, Facts()).findings if one.code == code for fix in one.fixes]


def test_no_fix_leads_round_a_gate():
    nodes = {"notes": step("N.", "other"), "pick": route(ok="false", no={}), "ship": step("<specflow_notes.output>")}
    assert (
        fixes_for("name-too-early", flow(nodes, ["start > notes", "start > pick", "pick.ok > ship"], ["main", "other"]))
        == []
    )
    edges = ["start > notes", "start > pick", "pick.ok > ship", "pick.no > ship"]
    assert fixes_for("name-too-early", flow(nodes, edges, ["main", "other"])) == ["Add an edge from notes to ship"]


def test_turns_hold_an_unlimited_loop_only_if_each_pass_takes_one():
    nodes = {"test": command("x"), "pick": route(quick={"when": "true", "maxTraversals": "unlimited"}, slow={})}
    nodes |= {"work": step("W."), "more": gate(ok={}, again={"maxTraversals": 1})}
    edges = ["start > test", "test > pick", "pick.quick > test", "pick.slow > work", "work > more", "more.again > test"]
    assert codes(nodes, [*edges, "more.ok > done"], budget={"turns": 3}) == ["unbounded-loop"]
    assert codes(nodes, [*edges, "more.ok > done"], budget={"time": "1m"}) == []
