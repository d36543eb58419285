from tests.support import flows
from tests.support.composing import asking
from tests.support.flows import rule
from tests.support.terminal import terminal


def test_a_run_asks_for_variables_and_confirmation_and_shows_progress(project):
    agent = project.fake_agent(rule("Do", "Half [bold]way\x1b]0;x\x07", {"wait": "go"}))
    project.workflow(flows.one_step("Do <specflow_task>", top={"variables": {"specflow_task": {"title": "Task"}}}))
    with terminal(project, "run", "flow") as screen:
        screen.prompted("Task (specflow_task):", "the thing\r")
        screen.prompted("Start? [Y/n]", "\r")
        screen.sees("Half [bold]way\\x1b]0;x")
        assert "work (main)" in screen.text
        agent.release("go")
        assert screen.exit_code() == 0
        assert "✓ work: success" in screen.text
    assert agent.prompts == ["Do the thing"]


def test_declining_starts_nothing(project):
    project.fake_agent()
    project.workflow(flows.one_step())
    with terminal(project, "run", "flow") as screen:
        screen.prompted("Start? [Y/n]", "n\r")
        assert screen.exit_code() == 2
    assert not project.workspace.runs.exists()


def test_a_permission_and_a_pause_are_answered_in_place(project):
    diff = {"type": "diff", "path": "a.txt", "oldText": "old", "newText": "new"}
    agent = project.fake_agent(rule("First", {"permission": {"title": "Edit a.txt", "content": [diff]}}))
    project.workflow(flows.two_steps(pauseAfterRun=True))
    with terminal(project, "run", "flow", "-y") as screen:
        screen.prompted("Your choice:", "3\r")
        assert "    -old\n    +new" in screen.text
        screen.prompted("q leaves the run paused:", "c\r")
        assert "3. Yes (allow_once)\nYour choice: 3\n" in screen.text
        screen.prompted("you>", "Redo\r")
        screen.sees("did: Redo")
        screen.prompted("you>", "\x04")
        screen.prompted("q leaves the run paused:", "\r")
        assert screen.exit_code() == 0
    assert agent.prompts[-1] == "Second. <got>did: Redo</got>"


def test_a_question_that_is_answered_elsewhere_goes_away(project):
    project.fake_agent(rule("Work", {"permission": {"title": "Edit"}}))
    project.workflow(flows.one_step())
    with terminal(project, "run", "flow", "-y") as screen:
        screen.sees("Your choice:")
        project.specflow("answer", "last", "allow")
        assert screen.exit_code() == 0


def test_ctrl_c_interrupts_the_run_and_says_how_to_go_on(project):
    agent = project.fake_agent(rule("Work", {"wait": "go"}))
    project.workflow(flows.one_step())
    with terminal(project, "run", "flow", "-y") as screen:
        agent.wait_until_at("go")
        screen.sees("work (main)")
        screen.child.sendintr()
        assert screen.exit_code() == 3
        assert f"specflow play {project.status()['id']}" in screen.text
    assert project.status()["status"] == "interrupted"


def test_the_chat(project):
    tool = {"sessionUpdate": "tool_call", "toolCallId": "t", "title": "Read a.txt"}
    plan = {"sessionUpdate": "plan", "entries": [{"content": "Look", "status": "completed"}]}
    reply = "Some **bold** <b>text</b> &#27;[2J [a](http://x)"
    agent = project.fake_agent(
        rule("^one\ntwo", {"update": plan}, {"update": tool}, reply), rule("^slow", "Streaming", {"wait": "never"})
    )
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    with terminal(project, "resume", "last", "main") as screen:
        screen.prompted("you>", "one\x1b\rtwo\r")
        assert "work> Work.\ndid: Work." in screen.text
        screen.sees("[x] Look\n[tool started] Read a.txt\nSome bold <b>text</b> &#27;[2J a (http://x)")
        screen.prompted("you>", "slow\r")
        screen.sees("Streaming")
        screen.child.sendintr()
        screen.sees("Cancelled.")
        screen.prompted("you>", "again\r")
        screen.sees("did: again")
        screen.prompted("you>", "\x04")
        assert screen.exit_code() == 0
    assert len(agent.calls("session/cancel")) == 1


def test_a_decision_shows_its_trade_offs_and_enter_takes_the_recommended_option(project):
    agent = project.fake_agent(rule("Plan.", asking(recommended="own")))
    project.workflow(flows.one_step("Plan.", maxQuestions=1))
    with terminal(project, "run", "flow", "--yes") as screen:
        screen.prompted("Your choice (Enter takes own):", "\r")
        assert screen.exit_code() == 0
        assert "1. In greeting.py (same)\n     The price of same.\n" in screen.text
    assert "→ In a module of its own" in agent.prompts[-1]
