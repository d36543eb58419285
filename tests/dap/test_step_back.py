"""Step Back, Reverse and Restart Frame."""

import re
import shlex

import pytest

from tests.dap.test_debugging import INNER, OUTER
from tests.support.debugger import Refused, start_debugger
from tests.support.flows import rule, two_steps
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
        for command, words in (("stepBack", "No node has run"), ("reverseContinue", "passed no breakpoint")):
            with pytest.raises(Refused, match=words):
                debugger.do(command)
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
