import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from specflow_ls.runs.observe import open_run
from specflow_ls.service import control
from specflow_ls.service.continuing import continue_run
from specflow_ls.service.options import ContinueOptions
from tests.support import flows
from tests.support.flows import rule, verdict
from tests.support.project import SPECFLOW
from tests.support.waiting import is_running, until

FAILS = {"error": {"code": -32603, "message": "down"}}


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: action(), range(count)))


def test_pause_lets_the_turn_finish_and_starts_nothing(project):
    agent = project.fake_agent(rule("First", {"wait": "go"}, "Done."))
    project.workflow(flows.two_steps())
    project.start()
    agent.wait_until_at("go")
    for _ in range(2):
        assert "pauses when its turn has ended" in project.specflow("pause", "last").stdout
    agent.release("go")
    status = project.wait_for("paused")
    assert [node["status"] for node in status["nodes"].values()] == ["success", "success", "pending", "pending"]
    project.wait_for_runner_exit()

    at_once(4, lambda: control.play(open_run(project.folder())))
    project.wait_for("success")
    assert agent.prompts == ["First.", "Second. <got>Done.</got>"]
    assert [event["type"] for event in project.events()].count("played") == 1


@pytest.mark.parametrize(
    "held",
    [
        {"wait": "never", "after_cancel": "late words"},
        {"wait": "never", "deaf": True},
        {"permission": {"title": "Edit"}},
    ],
    ids=["chunks after cancel", "ignores cancel", "permission open"],
)
def test_interrupt_then_play(project, held):
    agent = project.fake_agent(rule("Work", "Half", {"orphan": True}, held, times=1))
    project.workflow(flows.one_step())
    project.start()
    until(lambda: agent.is_waiting("never") or project.status()["waiting"])
    at_once(2, lambda: project.specflow("interrupt", "last"))
    status = project.status()
    assert (status["status"], status["nodes"]["work"]["status"], status["waiting"]) == (
        "interrupted",
        "interrupted",
        [],
    )
    assert len(agent.calls("session/cancel")) == 1
    if "permission" in held:
        assert '"outcome": "cancelled"' in (agent.folder / "calls.jsonl").read_text()
    project.wait_for_runner_exit()
    assert not any(map(is_running, agent.pids))

    project.specflow("play", "last")
    assert project.status()["nodes"]["work"]["output"].startswith("did: Your work on the task below was interrupted")
    assert len(agent.calls("session/new")) == 1


def test_what_trails_a_cancelled_turn_is_not_the_next_reply(project):
    agent = project.fake_agent(rule("Work", {"wait": "never", "trailing": "stale"}, times=1), capabilities={})
    project.workflow(flows.one_step())
    project.start()
    agent.wait_until_at("never")
    control.interrupt(open_run(project.folder()))
    control.play(open_run(project.folder()))
    assert "stale" not in project.wait_for("success")["nodes"]["work"]["output"]
    assert len(agent.pids) == 1


def test_continue_keeps_work_sessions_and_history_and_is_harmless_to_repeat(project):
    agent = project.fake_agent(verdict("rework", times=1), rule("findings", FAILS, times=1))
    project.workflow(flows.review_loop())
    assert "specflow continue" in project.specflow("run", "flow", expect=1).stdout
    failed = project.status()
    (new,) = {
        folder.id
        for folder in at_once(3, lambda: continue_run(open_run(project.folder(failed["id"])), ContinueOptions()).folder)
    }
    status = project.wait_for("success", new)
    assert (status["continuedFrom"], status["sessions"]) == (failed["id"], failed["sessions"])
    assert project.status(failed["id"]) == failed
    assert len(agent.prompts) == 7
    assert new in project.specflow("continue", failed["id"]).stdout

    assert project.specflow("runs", "--prune").stdout.startswith("Removed 0 runs")
    assert "--from" in project.specflow("continue", new, expect=2).stderr
    project.workflow(flows.review_loop().replace("Review.", "Edited."))
    output = project.specflow("continue", new, "--from", "review").output
    assert "as it was, from its snapshot" in output
    assert "kept from the earlier run: start, build, review, verdict\nreview: running (activation 2)" in output
    assert [prompt[:6] for prompt in agent.prompts[7:]] == ["Review", "Decide"]


def test_a_stopped_run_continues_and_prune_spares_unfinished_runs(project):
    agent = project.fake_agent()
    project.workflow(flows.two_steps(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    assert "has not ended" in project.specflow("continue", "last", expect=2).stderr
    project.specflow("stop", "last")
    stopped = project.folder()
    project.wait_for_runner_exit()
    project.specflow("continue", "last", expect=3)
    assert json.loads(project.specflow("runs", "--prune", "--older-than", "0s", "--json").stdout) == [stopped.id]
    assert not stopped.path.exists()
    assert not stopped.log.exists()
    project.specflow("play", "last")
    assert agent.prompts == ["First.", "Second. <got>did: First.</got>"]
    assert "did: First." in project.specflow("resume", "last", "main", "--print").stdout


def test_stop_ends_a_chats_turn_too_and_an_empty_reply_erases_nothing(project):
    call = {"sessionUpdate": "tool_call", "toolCallId": "t", "status": "completed"}
    agent = project.fake_agent(rule("quiet", {"update": call}), rule("slow", {"wait": "never"}))
    project.workflow(flows.two_steps(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    command = [SPECFLOW, "resume", "last", "main"]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdin=subprocess.PIPE) as chat:
        chat.stdin.write(b"quiet\nslow\n")
        chat.stdin.close()
        agent.wait_until_at("never")
        assert "is replying in a chat" in project.specflow("play", "last", expect=2).stderr
        project.specflow("stop", "last")
        assert len(agent.calls("session/cancel")) == 1
    assert project.status()["nodes"]["first"]["output"] == "did: First."


def test_a_human_gate_keeps_waiting_with_no_runner(project):
    project.fake_agent()
    project.workflow(flows.review_loop(gate_fields={"decidedBy": "human"}))
    assert "waits for your decision" in project.specflow("run", "flow", "--yes", "--permissions=allow", expect=3).stdout
    project.wait_for_runner_exit()
    project.specflow("play", "last", expect=3)
    project.specflow("answer", "last", "ok")
