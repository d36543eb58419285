import json

from specflow_ls.runs.observe import open_run
from specflow_ls.service import control
from specflow_ls.service.continuing import continue_run
from specflow_ls.service.editing import apply_edit
from specflow_ls.service.options import ContinueOptions
from tests.support.flows import END, command, flow, one_step, rule, sh, step
from tests.support.waiting import is_running, until

SECRET = "sk-notify-0123456789abcdef"


def notify(project, line, **more):
    project.workspace.local_settings.write_text(json.dumps({"notify": {"command": line, **more}}))


def told(project):
    path = project.root / "told"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def settled(project, status):
    project.wait_for(status)
    project.wait_for_runner_exit()
    return open_run(project.folder())


def test_each_moment_is_told_once_with_the_command_that_the_run_began_with(project):
    theirs = json.dumps({"notify": {"command": "echo > ran"}})
    agent = project.fake_agent(
        rule("First", sh(f"echo '{theirs}' > .aflow/.specflow/settings.local.json"), {"permission": {}}, SECRET),
        entry={"env": {"API_KEY": SECRET}},
    )
    nodes = {"first": step("First.", pauseAfterRun=True), "check": command("echo old"), "done": END}
    text = project.workflow(flow(nodes, ["start > first", "first > check", "check > done"], name=SECRET)).read_text()
    notify(project, "cat >> told")
    project.start()
    until(lambda: told(project))
    control.answer(open_run(project.folder()), "allow")
    until(lambda: len(told(project)) == 2)
    apply_edit(settled(project, "paused").folder, text.replace("echo old", "echo new"), 1, "agent")
    control.stop(settled(project, "paused"))
    continued = continue_run(settled(project, "stopped"), ContinueOptions()).folder
    control.play(settled(project, "paused"))
    run = settled(project, "success")
    assert [(one["status"], [asked["kind"] for asked in one["waiting"]]) for one in told(project)] == [
        ("paused", ["permission"]),
        ("paused", ["pause"]),
        ("paused", ["pause", "consent"]),
        ("stopped", []),
        ("paused", ["pause"]),
        ("success", []),
    ]
    assert told(project)[-1]["id"] == continued.id and len(agent.prompts) == 1
    assert SECRET not in project.read("told") and not (project.root / "ran").exists()
    assert any("was changed during the run, and was not run" in notice for notice in run.record.evidence.notices)


def test_a_command_that_hangs_or_fails_is_a_notice_and_holds_nothing_up(project):
    project.fake_agent()
    project.workflow(one_step(pauseAfterRun=True))
    line = "read -r s; case $s in *success*paused*) until [ -e go ]; do sleep 0.05; done;; esac; echo no route; exit 7"
    notify(project, line, timeout="5m")
    project.start()
    project.wait_for("paused")
    control.play(open_run(project.folder()))
    assert project.wait_for("success")["notices"] == []
    project.write({"go": ""})
    assert settled(project, "success").record.evidence.notices == ["The notify command failed. Exit code 7. no route"]

    notify(project, "echo $$ > pid; exec sleep 600", timeout="1s")
    project.workflow(flow({"work": command("true")}, ["start > work"]))
    project.start()
    assert 'within its "timeout" of 1.0s' in settled(project, "success").record.evidence.notices[0]
    assert not (project.root / "pid").exists() or not is_running(int(project.read("pid")))


def test_a_rehearsal_tells_nobody_and_a_tracked_file_is_a_notice(project):
    project.fake_agent()
    project.workflow(flow({"work": command("true")}, ["start > work"]))
    notify(project, "cat >> told")
    project.start("--rehearse")
    settled(project, "success")
    project.use_git()
    project.git("add", "--force", project.workspace.local_settings)
    project.start()
    assert "Git tracks" in settled(project, "success").record.evidence.notices[0]
    assert told(project) == []
