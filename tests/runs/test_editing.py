"""Editing a run, by a person and by a supervisor."""

import json

import pytest

from tests.support.editing import A_COMMAND, FLOW, INSERTION, SUPERVISE, WITH_EXTRA, inserted, ruling
from tests.support.flows import rule
from tests.support.terminal import terminal


def edit(project, text, *flags, expect=0):
    project.write({"edit.yaml": text})
    return project.specflow("edit", "last", "edit.yaml", *flags, expect=expect).output


def work_of(agent):
    return [prompt for prompt in agent.prompts if "ruling" not in prompt]


@pytest.mark.parametrize("capabilities", [{"loadSession": True}, {}], ids=["no runner", "a live runner"])
def test_an_edit_is_whole_or_refused_and_outlasts_a_kill(project, capabilities):
    agent = project.fake_agent(capabilities=capabilities)
    path = project.workflow(FLOW)
    assert "specflow edit" in project.specflow("run", "flow", "--dynamic", expect=3).output
    capabilities and project.wait_for_runner_exit()
    text, journal = project.specflow("edit", "last", "--print").stdout, project.folder().journal.read_bytes()

    assert 'Line 9: Step "first" has run and cannot run again' in edit(
        project, inserted(FLOW).replace("floor", "roof"), expect=2
    )
    assert "Line 11: Step" in edit(project, "# A note\n" + inserted(text).replace("floor", "roof"), expect=2)
    assert "which is not defined" in edit(project, inserted(text).replace("to: extra", "to: nowhere"), expect=2)
    assert 'defines the agent "nobody"' in edit(
        project,
        inserted(text)
        .replace("session: main, prompt: Sw", "session: new, prompt: Sw")
        .replace("sessions:", "sessions:\n  new: {agentServerId: nobody}"),
        expect=2,
    )
    assert "Nothing has changed" in edit(project, text) and project.folder().journal.read_bytes() == journal
    assert "is at revision 2" in edit(project, inserted(text), "--reason", "It is dusty.")
    assert "made on revision 1, but the run is at revision 2" in edit(project, text.replace("walls", "tent"), expect=2)
    capabilities or project.kill_runner()

    for code in (3, 3, 0):
        output = project.specflow("play", "last", expect=code).output
    assert [prompt.rpartition("\n")[2] for prompt in agent.prompts] == WITH_EXTRA and "specflow save" in output
    assert "revision 2: It is dusty." in project.specflow("status", "last").stdout and path.read_text() == FLOW
    assert "has ended (success)" in edit(project, FLOW, expect=2)
    assert 'data-node="extra"' in project.specflow("graph", "flow", "--run", "last").stdout
    project.specflow("save", "last", "swept")
    assert (project.workspace.workflow_folders[1] / "swept.yaml").read_text() == inserted()

    project.specflow("continue", "last", "--from", "first", expect=3)
    assert project.status()["revision"] == 2 and project.status()["nodes"]["extra"]["status"] == "pending"


def test_a_running_run_is_refused_and_an_interrupted_one_is_edited_in_an_editor(project):
    agent = project.fake_agent(rule("^Lay", {"wait": "never"}))
    project.workflow(FLOW)
    project.start()
    agent.wait_until_at("never")
    assert "is running. Pause or interrupt it" in edit(project, inserted(), expect=2)
    project.kill_runner()
    (project.base / "edit.sh").write_text(f"cat '{project.base}/next' > \"$1\"")
    project.env["EDITOR"] = f"sh '{project.base}/edit.sh'"
    (project.base / "next").write_text("nodes: [")
    with terminal(project, "edit", "last") as screen:
        screen.sees("The edit is refused")
        (project.base / "next").write_text(inserted())
        screen.prompted("Edit it again? [Y/n]", "\r")
        assert screen.exit_code() == 0
    with terminal(project, "play", "last") as screen:
        screen.prompted("type a name for it:", "flow\r")
        screen.sees("exists already")
        screen.prompted("type a name for it:", "mine\r")
        assert screen.exit_code() == 0
    assert agent.prompts[-2:] == WITH_EXTRA[1:] and (project.workspace.workflow_folders[1] / "mine.yaml").exists()


def test_continue_keeps_a_runs_edits_and_does_not_undo_them_unasked(project):
    agent = project.fake_agent()
    project.workflow(FLOW)
    project.specflow("run", "flow", "--dynamic", expect=3)
    edit(project, FLOW.replace("walls", "tent"))
    project.specflow("stop", "last", expect=None)
    assert "only undo" in project.specflow("continue", "last", "--with-edits", expect=2).output
    assert "--with-edits" not in project.specflow("continue", "last", expect=3).output
    project.specflow("play", "last", expect=None)
    assert agent.prompts == ["Lay the floor.", "Raise the tent."]


def test_a_supervisor_edits_within_its_bound_and_asks_before_a_command(project):
    renaming = [{"old": "Raise the walls.", "new": "Raise a tent."}]
    agent = project.fake_agent(
        rule(SUPERVISE, ruling("edit", "Redo it.", [{"old": "floor", "new": "roof"}]), times=1),
        rule(SUPERVISE, ruling("edit", "Say hello.", A_COMMAND), times=1),
        rule(SUPERVISE, ruling("edit", "Once more.", renaming)),
    )
    project.workflow(FLOW)
    output = project.specflow("run", "flow", "--supervisor", "fake", "--max-edits", "1", expect=3).output
    assert 'needs your consent: it adds the command "extra".' in output and "+  extra: {kind: command" in output
    assert (
        "did: Lay the floor." in agent.prompts[1] and "history, and cannot be edited: start, first" in agent.prompts[1]
    )
    assert "has run and cannot run again" in agent.prompts[2] and project.status()["revision"] == 1

    output = project.specflow("answer", "last", "accept").output
    assert "revision 2, by the supervisor: Say hello." in output and "refused. It has had its 1 edit." in output
    assert project.status()["nodes"]["extra"]["output"] == "hi\n" and work_of(agent)[-1] == "Raise the walls."


@pytest.mark.parametrize(
    ("actions", "told"),
    [
        (["Looks good to me!"], "refused twice. The reply is no ruling"),
        ([{"exit": 1}], "The supervisor gave no ruling."),
        ([ruling("pause", "The floor is wet.")], "wants you to look: The floor is wet."),
        ([ruling("edit", "Hm.", A_COMMAND)], "needs your consent"),
    ],
)
def test_a_supervisor_that_is_no_help_leaves_the_run_to_a_person(project, actions, told):
    agent = project.fake_agent(rule('"second" has finished', ruling("continue")), rule(SUPERVISE, *actions))
    project.workflow(FLOW)
    assert told in project.specflow("run", "flow", "--supervisor", "fake", expect=3).output
    project.specflow("answer", "last", project.status()["waiting"][0]["choices"][-1])
    assert project.status()["revision"] == 1 and len(work_of(agent)) == 2


def test_a_supervisor_that_never_answers_can_be_interrupted_and_is_asked_again(project):
    agent = project.fake_agent(
        rule(SUPERVISE, {"wait": "never"}, times=1),
        rule(SUPERVISE, ruling("edit", "Dust.", INSERTION), times=1),
        rule(SUPERVISE, ruling("continue")),
    )
    project.workflow(FLOW)
    assert (
        "cannot have a supervisor"
        in project.specflow("run", "flow", "--rehearse", "--supervisor", "fake", expect=2).stderr
    )
    project.start("--supervisor", "fake")
    agent.wait_until_at("never")
    project.specflow("interrupt", "last")
    project.specflow("play", "last")
    assert work_of(agent) == WITH_EXTRA
    [revision] = json.loads(project.specflow("status", "last", "--json").stdout)["revisions"]
    assert (revision["by"], revision["reason"]) == ("supervisor", "Dust.")


def test_forking_and_promoting_overwrite_nothing(project):
    project.copy_samples()
    shared, local = project.workspace.workflow_folders
    for name, refusal in (("../x", "cannot name a workflow"), ("fix-bug", "exists already")):
        assert refusal in project.specflow("fork", "review-loop", name, expect=2).stderr
    project.specflow("fork", "review-loop", "mine")
    project.specflow("test", "mine")
    text = (local / "mine.yaml").read_text()
    (local / "mine.yaml").write_text("nodes: [")
    assert "has errors" in project.specflow("promote", "mine", expect=2).stderr
    (local / "mine.yaml").write_text(text)
    (local / "fix-bug.yml").write_text(text)
    assert "of this name already" in project.specflow("promote", "fix-bug", expect=2).stderr
    project.specflow("promote", "mine")
    assert (shared / "mine.yaml").read_text() == (shared / "review-loop.yaml").read_text()
    assert not list(local.rglob("mine*")) and (project.workspace.test_folders[0] / "mine.yaml").exists()
