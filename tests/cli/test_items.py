"""Calls and items at the command line: following them, and their addresses."""

import json
import shlex
from argparse import Namespace

from specflow_ls.cli import completion
from specflow_ls.runs.chat import native_session, resume_command
from specflow_ls.runs.observe import open_run
from tests.support.flows import END, call, chain, command, failure, flow, gate, one_step, rule, sh, step, variables
from tests.support.terminal import terminal
from tests.support.waiting import until

BOOM = {"error": {"code": -32603, "message": "Boom"}}
COSTS = {"update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.5, "currency": "USD"}}}
CLOSES = {"loadSession": True, "sessionCapabilities": {"close": {}}}


def set_up_approvals(project, *rules):
    """Item a asks at once, and item b works until it is released."""
    agent = project.fake_agent(rule("Fix b", {"wait": "b"}, "fixed b"), rule("Fix a", COSTS, "fixed a"), *rules)
    nodes = {"work": step("Fix <specflow_name>"), "ok": gate("Good?", {"decidedBy": "human"}, yes={}, no={})}
    edges = ["start > work", "work > ok", "ok.yes > done", "ok.no > bad"]
    nodes |= {"done": END, "bad": failure(message="Turned down.")}
    project.workflow(flow(nodes, edges, {"main": {"workspace": "read-only"}}, variables=variables(name=None)), "one")
    each = call("one", {"name": "<specflow_item>"}, forEach=["a", "b"], continueOnError=True)
    project.workflow(chain({"fix": each}, []))
    return agent


def hint(output, purpose):
    return shlex.split(output.split(f"  {purpose}:")[1].splitlines()[0])[1:]


def test_an_items_question_is_asked_while_the_others_work_under_a_bar(project):
    agent = set_up_approvals(project)
    project.workspace.local_settings.write_text(json.dumps({"notify": {"command": "cat >> $HOME/told"}}))
    with terminal(project, "run", "flow", "-y") as screen:
        screen.sees("of item fix/0: a")
        until((told := project.base / "home/told").exists)
        until(lambda: told.read_text().endswith("\n"))
        status = json.loads(told.read_text())
        assert (status["status"], status["waiting"][0]["nodeId"]) == ("running", "fix/0/ok")
        screen.prompted("Your choice:", "no\r")
        screen.sees("0 of 2 done, 1 failed, 1 at work")
        screen.sees("$0.50 so far")
        screen.sees("fix/1/work (b)")
        agent.release("b")
        screen.sees("of item fix/1: b")
        screen.prompted("Your choice:", "yes\r")
        assert screen.exit_code() == 0
        assert "✗ fix/0/bad (a): ends in failure" in screen.text
        assert "success, with 1 failed item" in screen.text


def test_without_a_terminal_a_follower_leaves_only_once_nothing_can_go_on(project):
    agent = set_up_approvals(project)
    project.start()
    until(lambda: project.status()["waiting"])
    with terminal(project, "wait", "--ci") as screen:
        screen.sees("It works in")
        agent.release("b")
        assert screen.exit_code() == 3
    assert len(project.status()["waiting"]) == 2
    assert "q1 at fix/0/ok, q2 at fix/1/ok" in project.specflow("answer", "yes", expect=2).output
    project.specflow("answer", "no", "--to", "fix@1/1", expect=3)
    assert "fix/1 (b): Turned down." in project.specflow("answer", "yes", "--to", "fix/0/ok").output


def test_a_long_list_is_told_by_its_counts_and_no_summary_hides_its_failed_item(project):
    agent = project.fake_agent(rule("Fix n7$", BOOM), rule("Fix", COSTS, "ok"), capabilities=CLOSES)
    each = step("Fix <specflow_item>", forEach=[f"n{number}" for number in range(40)], continueOnError=True)
    project.workflow(chain({"fix": each}, {"main": {"workspace": "read-only"}}))
    project.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary := project.base / "summary")}
    done = project.specflow("run", "flow", "--ci")
    assert "fix/7 (n7): failed:" in done.stdout and "fix: 39 of 40 done, 1 failed" in done.stdout
    assert "fix/20" not in done.stdout and "so far\n  $" not in done.stdout
    assert "::warning title=1 item failed::fix/7 (n7):" in done.stderr
    report = summary.read_text()
    assert "`fix/7` (`n7`) failed" in report and "--from fix/7" in report and "error edge" not in report
    assert report.count("| `fix") == 1
    for told in (report, project.specflow("runs").stdout, status := project.specflow("status").stdout):
        assert "success, with 1 failed item" in told
    assert "fix/7 (n7)" in status and "39 more" in status and "fix/20" not in status
    assert "fix/20 (n20)" in project.specflow("status", "fix").stdout
    [listed] = json.loads(project.specflow("runs", "--json").stdout)
    assert "children" not in listed["nodes"]["fix"] and [*listed["sessions"]] == ["main"]
    assert "has 40 items" in project.specflow("output", "fix/40", expect=2).output
    agent.script(capabilities=CLOSES)
    assert "failed item" not in project.specflow(*hint(done.stdout, "Again")).stdout
    assert len(agent.prompts) == 41


def test_an_address_means_the_latest_activation_in_every_command(project, monkeypatch):
    project.use_git({"a.txt": ""})
    project.fake_agent(
        rule("Fix", sh("echo first >> a.txt"), "first", times=1),
        rule("Fix", sh("echo second >> a.txt"), "second"),
        entry={"resumeCommand": ["sh", "{sessionId}"]},
    )
    project.workflow(one_step("Fix it"), "one")
    test = command("grep second a.txt", branches={"fail": {"maxTraversals": 1}})
    nodes = {"fix": call("one", forEach=["a"], workspace="worktree"), "land": {"kind": "merge", "items": "fix"}}
    project.workflow(chain(nodes | {"test": test}, [], ["test.fail > fix"]))
    project.specflow("run", "flow")
    for address, word, other in (("fix/0", "second", "first"), ("fix@1/0", "first", "second")):
        assert project.specflow("output", f"{address}/work").stdout == f"{word}\n"
        assert f"+{word}" in project.specflow("diff", address).stdout
        for told in (project.specflow("logs", address), project.specflow("resume", address, "--print")):
            assert word in told.stdout and other not in told.stdout
    assert json.loads(project.specflow("try", "fix/0/work", "--json").stdout)[0]["nodeId"] == "fix/0/work"
    project.specflow("undo", "--to", "fix/0/work")
    assert project.read("a.txt") == "first\n"
    assert 'Did you mean "fix/0/work"?' in project.specflow("undo", "--to", "fix/0/wrok", expect=2).output

    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.root)
    run = open_run(project.folder())
    assert native_session(run, run.session_at("fix/0")).cwd.name == f"{run.id}-fix+2_0"
    assert "fix@1/0@1/main" in repr(resume_command(run, run.session_at("fix@1/0")))
    assert [*completion._nodes(Namespace(run="last"), "fi")] == ["fix", "fix/"]
    assert [*completion._nodes(Namespace(run="last"), "fix/0/w")] == ["fix/0/work"]


def test_unmerged_items_are_summed_up_and_keep_their_run_but_copies_and_failed_setups_do_not(project):
    project.use_git({"a.txt": ""})
    trees = project.base / "home/.local/share/specflow-ls/worktrees"
    project.workflow(chain({"fix": command("echo x > a.txt", forEach=[*"abcdef"], workspace="worktree")}, []))
    told = project.specflow("run", "flow").stdout
    assert told.count("is not merged") == 1 and "5 more worktrees" in told
    assert "so do 3 more" in project.specflow("rm", "last", expect=2).output
    assert len([*trees.glob("*/*-*")]) == 6
    project.specflow("rm", "last", "--force")
    nodes = {
        "look": command("echo x > a.txt", forEach=["a"], workspace="scratch"),
        "fix": command("echo x > a.txt", forEach=["a"], workspace="worktree", setup="exit 1"),
    }
    project.workflow(chain(nodes, []))
    project.specflow("run", "flow", expect=1)
    assert [*trees.glob("*/*-fix_0*")]
    project.specflow("rm", "last")
    assert not [*trees.glob("*/*-*")]


def test_a_workflow_of_the_home_folder_runs_here_unless_the_workspace_has_its_id(project):
    project.fake_agent()
    home = project.base / "home" / project.workspace.workflow_folders[0].relative_to(project.root)
    project.write({home / "tidy.yaml": one_step("At home"), home / "flow.yaml": one_step("At home")})
    project.workflow(one_step("Here"))
    listed = json.loads(project.specflow("list", "--json").stdout)
    assert [one["id"] for one in listed if not one["bundled"]] == ["flow", "tidy"]
    assert project.specflow("run", "flow", "--print").stdout == "did: Here\n"
    assert project.specflow("run", "tidy", "--print").stdout == "did: At home\n"
    assert project.status()["workflowId"] == "tidy"
