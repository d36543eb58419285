"""Step Back, Reverse and Restart Frame."""

import re
import shlex

import pytest

from tests.dap.test_debugging import INNER, OUTER
from tests.support.debugger import Refused, start_debugger
from tests.support.flows import END, chain, command, flow, review_loop, rule, sh, step, two_steps, verdict
from tests.support.going_back import set_up_three_steps, state_of, three_steps


def test_step_back_restores_the_files_takes_the_present_prompt_and_tells_how_to_redo(project):
    agent = set_up_three_steps(project)
    path = project.workspace.workflow_called("flow")
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ['"build": {']}, workflow="flow")
        debugger.stopped()
        before = state_of(project.root)
        assert debugger.do("next") == "check"
        messy = state_of(project.root)
        project.workflow(three_steps("Better."))
        for file, words in ((path, "Save flow.yaml first"), (project.root / "code.txt", "unsaved edits: code.txt")):
            with pytest.raises(Refused, match=words):
                debugger.do("stepBack", unsaved=[str(file)])
        assert (state_of(project.root), project.status()["status"]) == (messy, "paused")

        assert debugger.do("stepBack") == "build"
        assert state_of(project.root) == before
        assert "Restored 2 files:\n  change code.txt\n  remove mess.txt\n" in debugger.console
        assert "outside the tree" not in debugger.console
        prompt = debugger.evaluate("prompt")
        assert "Sketched it." in prompt
        assert "mess" not in prompt
        assert debugger.do("next") == "check"
        assert agent.prompts[-1] == prompt
        assert debugger.finish() == 0
        assert (project.read("better.txt"), len(agent.prompts)) == ("better\n", 4)
    for line in re.findall(r"^  specflow (.*)", debugger.console, re.MULTILINE):
        project.specflow(*shlex.split(line))
    assert state_of(project.root) == messy


def test_a_clash_with_the_persons_edit_changes_nothing_and_reverse_goes_to_a_breakpoint(project):
    set_up_three_steps(project)
    path, start = project.workspace.workflow_called("flow"), state_of(project.root)
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ['"plan": {', '"check": {']}, workflow="flow")
        debugger.stopped()
        for move, words in (("stepBack", "No node has run"), ("reverseContinue", "passed no breakpoint")):
            with pytest.raises(Refused, match=words):
                debugger.do(move)
        debugger.do("continue")
        code = project.read("code.txt")
        project.write({"code.txt": code.replace("messy", "mine")})
        with pytest.raises(Refused, match=r"in conflict:\n  code.txt"):
            debugger.do("stepBack")
        assert ("mine" in project.read("code.txt"), project.status()["status"]) == (True, "paused")
        project.write({"code.txt": code})
        assert debugger.do("reverseContinue") == "plan"
        assert state_of(project.root) == start


def test_an_edit_is_never_passed_over_in_silence_and_restart_frame_takes_it(project):
    agent = project.fake_agent()
    path = project.workflow(two_steps())
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ['"second": {']}, workflow="flow")
        debugger.stopped()
        with pytest.raises(Refused, match=r"Save flow\.yaml, and use Restart Frame"):
            debugger.do("next", unsaved=[str(path)])
        project.workflow(two_steps().replace("Second.", "Again."))
        with pytest.raises(Refused, match="edits that this run lacks"):
            debugger.do("next")
        debugger.ask("restartFrame", frameId=debugger.frames()[0]["id"])
        assert debugger.stopped()[1] == "second"
        assert "not in a git repository" in debugger.console
        assert debugger.finish() == 0
    assert [prompt[:6] for prompt in agent.prompts] == ["First.", "Again."]


def test_a_failed_node_in_an_item_is_gone_back_to_and_the_other_items_stay_done(project):
    project.use_git({"a.txt": "a\n"})
    agent = project.fake_agent(rule("^Review b", {"error": {"code": -32603, "message": "Boom"}}))
    project.workflow(OUTER), project.workflow(INNER, "inner")
    with start_debugger(project) as debugger:
        debugger.begin("launch", filters=["error"], workflow="flow")
        debugger.stopped()
        project.workflow(INNER.replace("Review", "Judge"), "inner")
        assert debugger.do("stepBack") == "each/1/review"
        assert debugger.do("stepBack") == "each/1/build"
        debugger.ask("restartFrame", frameId=debugger.frames()[1]["id"])
        assert debugger.stopped()[1] == "each/1"
        assert debugger.finish() == 0
    assert [prompt.splitlines()[-1] for prompt in agent.prompts[4:]] == ["Build b.", "Judge b.", "Build c.", "Judge c."]


@pytest.mark.parametrize("has_git", [True, False])
def test_step_back_comes_to_the_item_before_although_the_next_one_had_the_tree(project, has_git):
    if has_git:
        project.use_git({"a.txt": "a\n"})
    agent = project.fake_agent()
    path = project.workflow(chain({"each": step("Do <specflow_item>.", forEach=["a", "b"])}))
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: [('"each": {', "item == 'b'")]}, workflow="flow")
        assert debugger.stopped()[1] == "each/1"
        assert (debugger.do("stepBack"), len(agent.prompts)) == ("each/0", 1)
        assert debugger.do("continue") == "each/1"
        assert [debugger.do("next"), debugger.do("reverseContinue")] == ["done", "each/1"]
    assert agent.prompts == ["Do a.", "Do a.", "Do b."]


def test_step_back_lets_no_other_item_work_or_stop_first(project):
    agent = project.fake_agent()
    project.workflow(OUTER)
    inner = project.workflow(INNER.replace("fake}", "fake, workspace: read-only}"), "inner")
    project.use_git({"a.txt": "a\n"})
    with start_debugger(project) as debugger:
        debugger.begin("launch", {inner: ["  review:"]}, workflow="flow", jobs=3)
        node, sent = debugger.stopped()[1], len(agent.prompts)
        assert (debugger.do("stepBack"), len(agent.prompts)) == (node.replace("review", "build"), sent)


def test_after_an_edit_of_the_nodes_step_back_runs_nothing_and_a_breakpoint_follows_its_node(project):
    agent = project.fake_agent()
    path = project.workflow(chain({name: step(f"{name}.") for name in ("one", "two", "three")}))
    with start_debugger(project) as debugger:
        debugger.begin("launch", {path: ['"two": {', '"three": {']}, workflow="flow")
        debugger.stopped()
        path.write_text(path.read_text().replace('"one"', '"first"').replace('"three"', '"third"'))
        assert (debugger.do("stepBack"), len(agent.prompts)) == ("first", 1)
        assert [debugger.do("continue"), debugger.do("continue"), debugger.do("next")] == ["two", "third", "done"]
        with pytest.raises(Refused, match='"done" is an end'):
            debugger.ask("restartFrame", frameId=debugger.frames()[0]["id"])


def test_restart_frame_at_a_pause_in_a_loop_takes_back_nothing(project):
    project.use_git({"a.txt": "a\n"})
    second = rule("^Build", sh("echo two >> a.txt"), {"wait": "second"})
    agent = project.fake_agent(verdict("rework"), rule("^Build", "Built.", times=1), second)
    project.workflow(review_loop())
    with start_debugger(project) as debugger:
        debugger.begin("launch", workflow="flow")
        agent.wait_until_at("second")
        debugger.ask("pause", threadId=1)
        agent.release("second")
        debugger.stopped()
        (frame,) = debugger.frames()
        debugger.ask("restartFrame", frameId=frame["id"])
        debugger.stopped()
        assert frame["name"] == debugger.frames()[0]["name"] == "review, activation 2"
    assert project.read("a.txt") == "a\ntwo\n"


def test_step_back_at_a_failure_takes_that_node_and_not_one_that_began_beside_it(project):
    project.use_git({"a.txt": "a\n"})
    nodes = {"bad": command("exit 1", session="left"), "good": command("true", session="right"), "done": END}
    sessions = {name: {"workspace": "scratch"} for name in ("left", "right")}
    project.workflow(flow(nodes, ["start > bad", "start > good", "bad > done", "good > done"], sessions))
    with start_debugger(project) as debugger:
        debugger.begin("launch", filters=["error"], workflow="flow")
        assert debugger.stopped() == ("exception", "bad")
        assert debugger.do("stepBack") == "bad"
        assert project.status()["nodes"]["good"]["status"] == "success"


def test_restart_leaves_a_joined_run_and_finds_it_again_after_a_step_back(project):
    project.fake_agent()
    project.workflow(two_steps())
    project.specflow("run", "flow", "--break", "second", expect=3)
    run = project.folder().id
    with start_debugger(project) as debugger:
        debugger.begin("attach", run=run)
        debugger.stopped()
        debugger.do("stepBack")
        debugger.ask("disconnect", restart=True, terminateDebuggee=True)
    with start_debugger(project) as debugger:
        debugger.begin("attach", run=run)
        assert debugger.stopped() == ("step", "first")
