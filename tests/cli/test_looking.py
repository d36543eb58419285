"""`list`, `output`, `runs` and `rm`. The commands run in this process, and only the runs are real."""

import json
from pathlib import Path

import pytest

from specflow_ls.cli.arguments import build_parser, parse_arguments
from specflow_ls.cli.main import handler_of
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import run_ids
from tests.support.flows import END, command, flow, gate, one_step, rule, step
from tests.support.waiting import is_running


@pytest.fixture
def say(project, monkeypatch, capsys):
    monkeypatch.setattr("gc.disable", lambda: None)

    def say(*words, cwd=None, expect=0):
        monkeypatch.chdir(cwd or project.root)
        arguments = parse_arguments(build_parser(), list(words))
        assert handler_of(arguments)(arguments) == expect
        return capsys.readouterr().out

    return say


def test_list_names_what_each_workflow_needs(project, say):
    assert "specflow init" in say("list")
    project.fake_agent()
    variables = {"specflow_task": {"required": True}, "specflow_token": {"defaultValue": "hunter2-hunter2"}}
    project.workflow(one_step("<specflow_task> <specflow_token>", top={"name": "A\x1b[2J", "variables": variables}))
    project.workflow("nodes: [", "broken")
    _, broken, good, *bundled = say("list").splitlines()
    assert [line.split()[-1] for line in bundled] == ["(bundled)"] * 5
    assert "a fix for 1 error" in broken
    assert good.split() == ["flow", "A\\x1b[2J", "-Dtask", ".aflow/.specflow/agentflow/agentflows/flow.yaml"]
    assert "hunter2" not in (text := say("list", "--json"))
    assert [(one["id"], one["errors"], one["local"]) for one in json.loads(text)[:2]] == [
        ("broken", 1, False),
        ("flow", 0, False),
    ]


def test_output_and_rm_of_a_run_that_is_at_work(project, say):
    agent = project.fake_agent(rule("Build", "line 1\n\x1b[1m"), rule("branchId", {"wait": "judging"}))
    nodes = {"say": command("echo hi"), "build": step("Build."), "judge": gate(ok={}, no={}), "done": END}
    project.workflow(flow(nodes, ["start > say", "say > build", "build > judge", "judge.ok > done", "judge.no > done"]))
    run = project.start()
    agent.wait_until_at("judging")
    assert say("output", "say") == "hi\n"
    assert say("output", run[:3], "build") == "line 1\n\x1b[1m\n"
    for words, why in [
        (["output", "biuld"], 'Did you mean "build"'),
        (["output", "judge"], "has no output. Its status is running. These have one: say, build"),
        (["save", run[:5]], "names a run, so ID is missing"),
        (["rm", run], f"it is running, and the output of say, build .* would be lost.*rm --force {run}"),
    ]:
        with pytest.raises(Refusal, match=why):
            say(*words)
    assert project.status()["status"] == "running"
    folder = project.folder()
    assert say("rm", "--force", run) == f"Removed run {run}.\n"
    assert not folder.path.exists() and not folder.log.exists() and not any(map(is_running, agent.pids))


def test_a_run_is_found_from_its_worktrees_and_kept_for_their_work(project, say):
    project.use_git({"sub/a": "1\n"})
    project.fake_agent()
    nodes = {"work": command("echo 2 > b", session="main"), "wait": step(pauseAfterRun=True), "done": END}
    edges, sessions = ["start > work", "work > wait", "wait > done"], {"main": {"workspace": "worktree"}}
    project.workflow(flow(nodes, edges, sessions, workspace="worktree"))
    project.git("add", ".")
    project.git("commit", "-m", "Workflow")
    for name in ("beside", "unrelated"):
        project.git("worktree", "add", "-b", name, project.base / name)
    run = project.start("--branch", "beside")
    session = Path(project.wait_for("paused")["worktrees"]["main"]["path"])
    for folder in (project.root, project.base / "beside/sub", session, session / "sub"):
        assert [one["id"] for one in json.loads(say("runs", "--json", cwd=folder))] == [run]
        assert say("output", "wait", cwd=folder, expect=3).startswith("did:")
    assert say("runs", cwd=project.base / "unrelated") == "There are no runs yet.\n"

    with pytest.raises(Refusal, match="it is paused, and the unmerged work of session main"):
        say("rm", "last")
    say("stop", cwd=session)
    with pytest.raises(Refusal, match="its work is not merged"):
        say("rm", "last")
    assert (session / "b").read_text() == "2\n"
    say("rm", "-f", "last", cwd=session)
    assert not session.exists() and (project.base / "beside/sub/a").exists()
    assert not any((project.root / ".git/specflow/runs").iterdir())


def test_rm_removes_a_finished_run_and_a_damaged_one_only_by_force(project, say):
    project.use_git({"a": "1\n"})
    project.fake_agent()
    project.workflow(flow({"work": command("echo 2 > a")}, ["start > work"], workspace="worktree"))
    run = project.start()
    checkout = Path(project.wait_for("success")["checkout"]["path"])
    assert run in say("runs", cwd=checkout)
    journal = project.folder().journal.read_bytes()
    say("rm", run)
    assert (checkout / "a").read_text() == "2\n"
    for damaged in (b"junk\n", journal.replace(b'"node-finished"', b'"junk"', 1)):
        project.write({f".aflow/.specflow/agentflow/runs/{run}/journal.jsonl": damaged})
        with pytest.raises(Refusal, match=r"not known what it holds.*damaged"):
            say("rm", run)
        say("rm", "--force", run)
        assert run_ids(project.workspace) == []
