import json

import pytest

from tests.support import flows
from tests.support.flows import rule, verdict

ASKS = {"variables": {"specflow_task": {"title": "Task"}, "specflow_note": {"required": False}}}


def test_a_review_loop_from_start_to_resume(project):
    agent = project.fake_agent(rule("^Review", "Two defects.", times=1), verdict("rework", times=1))
    project.workflow(flows.review_loop())
    output = project.specflow("run", "flow").stdout
    assert "verdict: success, branch rework (because rework)\nbuild: running (activation 2)\n" in output
    assert "\x1b" not in output
    assert agent.prompts[3] == "Build. <findings>Two defects.</findings>"

    status = json.loads(project.specflow("status", "last", "--json").stdout)
    expected = {"workflowId": "flow", "status": "success", "pid": None, "continuedFrom": None, "waiting": []}
    assert status.items() >= expected.items()
    build = {"status": "success", "activations": 2, "output": f"did: {agent.prompts[3]}"}
    assert status["nodes"]["build"].items() >= build.items()
    session = agent.calls("session/prompt")[0]["sessionId"]
    assert status["sessions"]["main"] == {"agentServerId": "fake", "acpSessionId": session}
    assert json.loads(project.specflow("runs", "--json").stdout) == [status]
    assert "> Build.\n\ndid: Build." in project.specflow("logs", status["id"][:4]).stdout

    assert project.specflow("resume", "last", "main", input="One?\n\nTwo?\n").stdout == "did: One?\ndid: Two?\n"
    assert agent.calls("session/load")[0]["sessionId"] == agent.calls("session/prompt")[-1]["sessionId"] == session
    assert project.status()["nodes"] == status["nodes"]
    assert "> Two?\n\ndid: Two?" in project.specflow("resume", "last", "main", "--print").stdout
    assert 'Did you mean "main"?' in project.specflow("resume", "last", "mian", expect=2).stderr


def test_the_samples_rehearse_with_no_agent_and_are_labelled(project):
    project.copy_samples()
    before = set(project.root.iterdir())
    for name in ("review-loop", "fix-bug", "second-opinion"):
        assert project.specflow("run", name, "--rehearse").stdout.startswith("Rehearsal ")
        assert project.status()["rehearsal"]
    assert project.specflow("runs").stdout.count("success (rehearsal)") == 3
    assert "1 earlier turn" in project.specflow("resume", "last", "editor", input="Hello\n").stdout
    assert set(project.root.iterdir()) == before


def test_a_rehearsal_starts_no_configured_agent_and_accepts_anything(project):
    agent = project.fake_agent()
    odd = {"modeId": "odd", "configOptions": {"model": "x", "fast": True}, "images": [{"path": "gone.png"}]}
    project.workflow(flows.one_step(pauseAfterRun=True, paths=["gone"], **odd))
    project.specflow("run", "flow", "--rehearse")
    assert agent.pids == []


def test_variables(project):
    agent = project.fake_agent()
    project.workflow(flows.one_step("<specflow_task>|<specflow_note>", top=ASKS))
    assert "-Dtask=" in project.specflow("run", "flow", "--yes", expect=2).stderr
    assert 'Did you mean "task"?' in project.specflow("run", "flow", "-Dtsak=x", expect=2).stderr
    assert "cannot be read" in project.specflow("run", "flow", "-F", "task=gone", expect=2).stderr
    assert not project.workspace.runs.exists()
    (project.root / "note.txt").write_bytes("\ufeff中\r\n文".encode())
    project.specflow("run", "flow", "-Dtask=a=$(b)")
    project.specflow("run", "flow", "-Dspecflow_task=x", "-F", "note=note.txt")
    assert agent.prompts == ["a=$(b)|", "x|中\n文"]


@pytest.mark.parametrize(
    ("agents", "text", "code", "words"),
    [
        ({}, flows.one_step(), 2, 'No agent file defines the agent "fake"'),
        ({"fake": {"type": "custom", "command": "gone"}}, flows.one_step(), 2, '"gone" of agent "fake" was not found'),
        ({}, flows.one_step(session="nope"), 1, "unknown-session"),
        ({}, "version: 1", 1, "version 1"),
    ],
    ids=["unknown agent", "missing program", "invalid", "version 1"],
)
def test_a_run_that_cannot_start_stores_nothing(project, agents, text, code, words):
    project.agents(**agents)
    project.workflow(text)
    assert words in project.specflow("run", "flow", expect=code).stderr
    assert not project.workspace.runs.exists()


def test_a_pause_waits_without_a_runner_and_a_chat_there_replaces_the_output(project):
    agent = project.fake_agent()
    path = project.workflow(flows.two_steps(pauseAfterRun=True))
    output = project.specflow("run", "flow", expect=3).stdout
    assert f"specflow play {project.status()['id']}" in output
    project.wait_for_runner_exit()
    assert [(question["kind"], question["nodeId"]) for question in project.status()["waiting"]] == [("pause", "first")]
    path.unlink()  # the run has its own snapshot
    project.specflow("resume", "last", "main", input="Better.\n")
    project.specflow("play", "last")
    assert agent.prompts == ["First.", "Better.", "Second. <got>did: Better.</got>"]


def test_a_spent_branch_waits_for_an_answer(project):
    project.fake_agent(verdict("rework"))
    project.workflow(flows.review_loop({"maxTraversals": 1}))
    assert "rework\n" in project.specflow("run", "flow", "--yes", expect=3).stdout
    project.specflow("play", "last", expect=3)
    assert 'Did you mean "rework"?' in project.specflow("answer", "last", "rewrok", expect=2).stderr
    project.specflow("answer", "last", "rework", "--to", "q1", expect=3)
    assert "It waits for q2" in project.specflow("answer", "last", "ok", "--to", "q1", expect=2).stderr
    project.specflow("answer", "last", "ok")
    assert project.status()["nodes"]["build"]["activations"] == 3


def test_stop_cancels_the_turn_and_is_harmless_to_repeat(project):
    agent = project.fake_agent(rule("First", {"wait": "go"}))
    project.workflow(flows.two_steps())
    run = project.start()
    agent.wait_until_at("go")
    assert "middle of a turn" in project.specflow("resume", run, "main", expect=2).stderr
    project.specflow("stop", run)
    status = project.status()
    assert (status["status"], status["nodes"]["first"]["status"]) == ("stopped", "cancelled")
    assert len(agent.calls("session/cancel")) == 1
    assert "already ended" in project.specflow("stop", run).stdout
    project.specflow("play", run, expect=1)


def test_an_agents_escape_sequences_reach_no_terminal(project):
    project.fake_agent(rule("Work", "\x1b]0;owned\x07\x9b2J", {"stderr": "\x1b[2J"}))
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    for command in (["logs", "last"], ["status", "last"], ["status", "last", "--json"]):
        output = project.specflow(*command).stdout
        assert "owned" in output
        assert not {"\x1b", "\x07", "\x9b"} & set(output)
