"""`specflow dap`: breakpoints, values and steps."""

import json

import pytest

from tests.support.debugger import Refused, line_of, start_debugger
from tests.support.flows import one_step, rule, two_steps
from tests.support.waiting import until

TRIAGE = """
    version: 2
    variables:
      specflow_task: {defaultValue: a shed}
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      triage:
        kind: step
        session: main
        prompt: Triage <specflow_task>.
        outputSchema: {type: object, required: [tests], properties: {tests: {type: array}}}

      # The repair.
      fix-it:
        kind: step
        session: main
        let: {first: "triage.output.tests[0]"}
        prompt: |
          Fix <specflow_first>.
          Then report.
      check:
        kind: command
        run: [sh, -c, 'test "$1" = Fixed.', sh, <specflow_fix-it.output>]
      done: {kind: end}
    edges:
      - {from: start, to: triage}
      - {from: triage, to: fix-it}
      - {from: fix-it, to: check}
      - {from: check, to: done}
"""
OUTER = """
    version: 2
    nodes:
      start: {kind: start}
      each: {kind: call, workflow: inner, forEach: [a, b, c], with: {name: <specflow_item>}}
      last: {kind: command, run: "true"}
      done: {kind: end}
    edges: [{from: start, to: each}, {from: each, to: last}, {from: last, to: done}]
"""
INNER = """
    version: 2
    variables:
      specflow_name: {}
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      build: {kind: step, session: main, prompt: Build <specflow_name>.}
      review: {kind: step, session: main, prompt: Review <specflow_name>.}
      done: {kind: end}
    edges: [{from: start, to: build}, {from: build, to: review}, {from: review, to: done}]
"""


def set_up(project, *rules):
    agent = project.fake_agent(*rules, rule("^Triage", '{"tests": ["a_test", "b_test"]}'), rule("^Fix", "Fixed."))
    return agent, project.workflow(TRIAGE)


def test_a_breakpoint_shows_the_prompt_that_is_then_sent_and_all_that_it_can_name(project):
    agent, path = set_up(project)
    with start_debugger(project) as debugger:
        (placed,) = debugger.begin("launch", {path: ["Then report"]}, workflow=str(path), variables={"task": "a hut"})
        assert (placed["verified"], placed["line"]) == (True, line_of(path, "  fix-it:"))
        assert debugger.stopped() == ("breakpoint", "fix-it")
        assert len(agent.prompts) == 1
        (frame,) = debugger.frames()
        assert (frame["source"]["path"], frame["line"]) == (str(path), placed["line"])
        assert debugger.values("This node", "prompt") == {"1": "Fix a_test.", "2": "Then report."}
        assert debugger.values("This node")["first"] == '"a_test"'
        assert debugger.values("Variables")["task"] == '"a hut"'
        row = debugger.rows("Nodes", "triage", "output", "tests")["1"]
        assert (row["value"], debugger.evaluate(row["evaluateName"])) == ('"b_test"', "b_test")
        assert debugger.evaluate("triage.output.tests | length > 1") == "true"
        assert debugger.evaluate("specflow_triage.output.tests.0", "hover") == '"a_test"'
        assert json.loads(debugger.evaluate("triage"))["status"] == "success"
        with pytest.raises(Refused, match='no name "trige"'):
            debugger.evaluate("trige.output")
        offered = debugger.ask("completions", text="1 + triage.output.t", column=20)["targets"]
        assert [(one["label"], one["length"]) for one in offered] == [("tests", 1)]
        prompt = debugger.evaluate("prompt")

        assert debugger.do("next") == "check"
        assert debugger.stop["reason"] == "step"
        assert agent.prompts[1] == prompt
        assert json.loads(debugger.values("This node")["command"])[-1] == "Fixed."
        assert debugger.do("next") == "done"
        assert debugger.finish() == 0
        assert "── fix-it\nFixed.\nfix-it: success\n" in debugger.console


def test_a_breakpoint_that_cannot_hold_says_why_and_a_failed_condition_pauses(project):
    _, path = set_up(project)
    other = project.workflow(one_step(), "other")
    marks = [
        "# The repair",
        "edges:",
        ("  check:", "triage.outpt"),
        ("  check:", "a &&"),
        ("  triage:", "task == 'no'"),
    ]
    with start_debugger(project) as debugger:
        placed = debugger.begin(
            "launch", {path: [*marks, ("  check:", "triage.output.none > 1")], other: ['"work"']}, workflow="flow"
        )
        assert [one["verified"] for one in placed] == [False] * 4 + [True, True, False]
        assert "line of a node" in placed[0]["message"]
        assert 'Did you mean "output"?' in placed[2]["message"]
        assert "neither the run's workflow" in placed[6]["message"]
        assert debugger.stopped() == ("breakpoint", "check")
        assert 'has no "none"' in debugger.console


def test_steps_go_into_over_and_out_of_calls_and_items(project):
    agent = project.fake_agent()
    outer, inner = project.workflow(OUTER), project.workflow(INNER, "inner")
    with start_debugger(project, linesStartAt1=False) as debugger:
        debugger.begin("launch", workflow="flow", stopOnEntry=True)
        assert debugger.stopped() == ("step", "each")
        assert debugger.values("This node", "items") == {"0": '"a"', "1": '"b"', "2": '"c"'}
        assert debugger.do("stepIn") == "each/0"
        assert debugger.values("This node", "with") == {"name": '"a"'}
        assert debugger.do("stepIn") == "each/0/build"
        assert [(one["name"], one["source"]["path"], one["line"] + 1) for one in debugger.frames()] == [
            ("build", str(inner), line_of(inner, "  build:")),
            ("item 0: a", str(outer), line_of(outer, "  each:")),
            ("each", str(outer), line_of(outer, "  each:")),
        ]
        assert debugger.values("This node", frame=1)["item"] == '"a"'
        assert debugger.do("next") == "each/0/review"
        assert debugger.do("stepOut") == "each/1"
        assert debugger.do("next") == "each/2"
        assert debugger.do("stepOut") == "last"
        assert len(agent.prompts) == 6


def test_a_condition_in_a_called_file_or_on_a_list_picks_one_item(project):
    project.fake_agent()
    outer, inner = project.workflow(OUTER), project.workflow(INNER, "inner")
    with start_debugger(project) as debugger:
        marks = {inner: [("  review:", "name == 'b'")], outer: [("  each:", "item == 'c'")]}
        debugger.begin("launch", marks, workflow="flow", rehearse=True, jobs=1)
        assert debugger.stopped() == ("breakpoint", "each/1/review")
        assert debugger.do("continue") == "each/2"
        assert debugger.finish() == 0


def test_the_error_filter_pauses_at_the_innermost_failure(project):
    project.fake_agent(rule("^Review b", {"error": {"code": -32603, "message": "Boom {x}"}}))
    project.workflow(OUTER), project.workflow(INNER, "inner")
    with start_debugger(project) as debugger:
        debugger.begin("launch", filters=["error"], workflow="flow")
        assert debugger.stopped() == ("exception", "each/1/review")
        assert "Boom {x}" in debugger.ask("exceptionInfo", threadId=debugger.stop["threadId"])["description"]
        assert debugger.evaluate("name") == "b"
        assert "Review b." in debugger.evaluate("prompt")
        assert "has failed" in project.specflow("edit", "last", project.workflow(OUTER + "# x\n"), expect=2).stderr
        with pytest.raises(Refused, match="edits that this run lacks"):
            debugger.finish()
        assert debugger.finish() == 1
    assert project.status()["status"] == "error"


def test_a_run_is_joined_paused_left_and_stopped(project):
    agent = project.fake_agent(rule("^First", {"wait": "first"}, "One."))
    path = project.workflow(two_steps())
    run = project.start("--break", "done")
    agent.wait_until_at("first")
    with start_debugger(project) as debugger:
        debugger.begin("attach", run=run)
        thread = debugger.wait_for("thread")["threadId"]
        assert debugger.threads() == {thread: "first"}
        with pytest.raises(Refused, match="Pause it first"):
            debugger.ask("next", threadId=thread)
        debugger.ask("pause", threadId=thread)
        agent.release("first")
        assert debugger.stopped() == ("pause", "second")
        assert debugger.evaluate("prompt") == "Second. <got>One.</got>"
        assert debugger.evaluate("<specflow_got>") == "One."
        debugger.set_breakpoints(path, '"second": {')
        project.specflow("play", expect=3)  # from another front
        debugger.wait_for("continued")
        while debugger.stopped()[0] != "breakpoint":
            pass
        debugger.ask("disconnect")
    assert (project.status()["status"], len(agent.prompts)) == ("paused", 1)
    with start_debugger(project) as debugger:
        debugger.begin("attach")
        assert debugger.stopped() == ("breakpoint", "second")
        assert debugger.do("continue") == "done"
        debugger.ask("terminate")
        debugger.wait_for("terminated")
    assert project.status()["status"] == "stopped"
    with start_debugger(project) as debugger, pytest.raises(Refused, match="has ended"):
        debugger.ask("attach")


def test_a_gate_is_answered_as_ever_and_the_step_goes_on_after_it(project):
    text = TRIAGE.replace("kind: command", "kind: gate\n        decidedBy: human\n        branches: {ship: {}, no: {}}")
    text = text.replace("run: [sh", "# [").replace("from: check,", "from: check, branch: ship,")
    set_up(project)
    path = project.workflow(text)
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ["  check:"]}, workflow="flow")
        debugger.stopped()
        assert debugger.do("next") == "check"
        assert debugger.stop["description"] == "Waits for your answer"
        with pytest.raises(Refused, match="Answer that first: ship, no"):
            debugger.finish()
        project.specflow("answer", "ship", expect=3)
        assert debugger.stopped() == ("step", "done")


def test_no_secret_is_shown_and_no_control_character(project):
    secret = "sk-live-0123456789abcdef"
    project.fake_agent(rule("^Say", f"It is {secret}.\x1b[2J"))
    path = project.workflow("""
        version: 2
        variables: {specflow_key: {}}
        sessions: {main: {agentServerId: fake}}
        nodes:
          start: {kind: start}
          say: {kind: step, session: main, prompt: Say <specflow_key>.}
          use: {kind: command, run: "true", env: {API_TOKEN: <specflow_key>}}
        edges: [{from: start, to: say}, {from: say, to: use}]
    """)
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ["  say:", "  use:"]}, workflow="flow", variables={"key": secret})
        debugger.stopped()
        seen = [debugger.evaluate("prompt"), debugger.evaluate("key | upper"), debugger.evaluate("key | list")]
        debugger.do("continue")
        seen += [debugger.values(scope) for scope in ("This node", "Variables", "Nodes")]
        text = str([*seen, debugger.evaluate("say.output")]).lower() + debugger.console
        assert "api_token" in text
        assert "0123456789" not in text.replace('", "', "")
        assert "\x1b" not in debugger.console + debugger.evaluate("say.output")


def test_a_long_list_comes_in_pages(project):
    project.workflow(one_step(top={"variables": {"specflow_all": {"schema": {"type": "array"}}}}))
    with start_debugger(project) as debugger:
        debugger.begin("launch", workflow="flow", rehearse=True, stopOnEntry=True, variables={"all": [*range(5000)]})
        debugger.stopped()
        row = debugger.rows("Variables")["all"]
        page = debugger.ask("variables", variablesReference=row["variablesReference"], start=4000, count=2)
        assert (row["indexedVariables"], [one["value"] for one in page["variables"]]) == (5000, ["4000", "4001"])


def test_bad_requests_are_refused_and_start_nothing(project):
    agent, path = set_up(project)
    project.workflow(one_step(top={"variables": {"specflow_need": {}}}), "needy")
    project.workflow(one_step(session="mian"), "broken")
    with start_debugger(project) as debugger:
        for configuration, words in (
            ({}, "workflow: Field required"),
            ({"workflow": "flw"}, 'Did you mean "flow"'),
            ({"workflow": "flow", "rehears": True}, 'there is "rehearse"'),
            ({"workflow": "flow", "rehearse": "true"}, "valid boolean"),
            ({"workflow": "flow", "variables": {"tsk": "x"}}, 'Did you mean "task"'),
            ({"workflow": "flow", "agent": "nobody"}, "nobody"),
            ({"workflow": "needy"}, "needs a value for specflow_need"),
            ({"workflow": "broken"}, "has errors"),
        ):
            with pytest.raises(Refused, match=words):
                debugger.ask("launch", **configuration)
        for command, words in (("next", "no run yet"), ("attach", "no runs"), ("goto", 'no request "goto"')):
            with pytest.raises(Refused, match=words):
                debugger.ask(command, checked=False)
        assert not agent.prompts
        editors_own = {"type": "specflow", "name": "x", "request": "launch", "program": "x", "args": [], "__id": 1}
        debugger.begin("launch", {path: ["  check:"]}, workflow="flow", noDebug=True, **editors_own)
        assert debugger.wait_for("exited", "stopped") == {"exitCode": 0}
    assert (
        "not the Debug Adapter Protocol"
        in project.specflow("dap", input="Content-Length: 2\r\n\r\n[]", expect=2).stderr
    )


def test_a_debugger_that_dies_leaves_the_run_at_its_breakpoint(project):
    agent, path = set_up(project, rule("^Triage", {"wait": "go"}, '{"tests": ["a"]}'))
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ["  fix-it:"]}, workflow="flow")
        agent.wait_until_at("go")
    agent.release("go")
    until(lambda: project.status()["status"] == "paused")
    assert len(agent.prompts) == 1
    project.specflow("play")


def test_after_a_runner_is_killed_the_prompt_is_shown_as_it_is_then_sent(project):
    agent = project.fake_agent(rule("^First", {"wait": "first"}))
    project.workflow(two_steps())
    with start_debugger(project) as debugger:
        debugger.begin("launch", workflow="flow")
        agent.wait_until_at("first")
        project.kill_runner()
        assert debugger.stopped() == ("pause", "first")
        prompt = debugger.evaluate("prompt")
        assert debugger.do("next") == "second"
    assert agent.prompts == ["First.", prompt]


def test_a_line_is_one_of_the_editors_unsaved_text(project):
    _, path = set_up(project)
    with start_debugger(project) as debugger:
        debugger.ask("launch", workflow="flow")
        wanted, text = [{"line": line_of(path, "  triage:") + 9}], "\n" * 9 + path.read_text()
        debugger.ask("setBreakpoints", source={"path": str(path)}, breakpoints=wanted, unsavedText=text)
        debugger.ask("configurationDone")
        assert debugger.stopped() == ("breakpoint", "triage")


def test_play_with_other_breakpoints_drops_all_that_a_debugger_has_left(project):
    _, path = set_up(project, rule("^Fix", "Not at all."))
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ["  triage:", "  fix-it:"]}, filters=["error"], workflow="flow")
        debugger.stopped()
    project.specflow("play", "--break", "done", expect=1)
