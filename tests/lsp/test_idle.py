"""The server sleeps, and still misses nothing."""

import shutil

import pytest
from lsprotocol import types

from specflow_ls.checks.context import KnownAgents
from specflow_ls.workspace import skills
from specflow_ls.workspace.layout import Workspace, listing_once
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.waiting import eventually

BROKEN = "version: 2\nnodes: 3\n"


async def shows(editor, path, *, errors):
    def latest():
        published = (one for one in editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] if one.uri == path.as_uri())
        return [any(one.severity == 1 for one in params.diagnostics) for params in published][-1:]

    await eventually(lambda: latest() == [errors], f"{'' if errors else 'no '}errors in {path.name}")


@pytest.mark.parametrize("polling", ["", "1"], ids=["with notifications", "without"])
async def test_what_others_do_reaches_the_editor_and_its_page(project, polling):
    project.env["WATCHFILES_FORCE_POLLING"] = polling
    agent = project.fake_agent(flows.rule("Work", {"wait": "start"}, "Hello.", {"wait": "end"}))
    first = project.workflow(BROKEN, "first")
    async with start_editor(project) as editor:
        await editor.page("follow", "lists")
        await shows(editor, first, errors=True)
        shutil.rmtree(first.parent)
        await shows(editor, first, errors=False)

        first.parent.mkdir()
        project.workflow(flows.one_step())
        step = {"kind": "step", "session": "main", "promptFile": "not/yet/there.md"}
        second = project.workflow(flows.chain({"work": step}), "second")
        await shows(editor, second, errors=True)
        await eventually(lambda: [row["id"] for row in editor.page_state()["lists"]["workflows"]] == ["flow", "second"])
        project.write({second.parent / "not/yet/there.md": "Work."})
        await shows(editor, second, errors=False)

        run = project.start()  # which makes the folder of runs
        await editor.reaches(run, "running")
        agent.release("start")
        await eventually(lambda: [one["text"] for one in editor.got["specflow/output"]] == ["Hello."])
        await eventually(lambda: [row["status"] for row in editor.page_state()["lists"]["runs"]] == ["running"])
        project.kill_runner()
        await editor.reaches(run, "interrupted")
        await eventually(lambda: editor.page_state()["lists"]["runs"][0]["status"] == "interrupted")
        agent.release("end")
        project.specflow("play", run)
        await editor.reaches(run, "success")


async def test_the_client_is_asked_to_watch_the_project_and_is_heard(project):
    first = project.workflow(BROKEN)
    async with start_editor(project) as editor:
        asked = await eventually(lambda: editor.registration(types.WORKSPACE_DID_CHANGE_WATCHED_FILES))
        assert {"globPattern": "**/*.specflow.yaml"} in asked.register_options["watchers"]
        await shows(editor, first, errors=True)  # so the search is over
        project.write({(deep := project.root / "a/b/deep.specflow.yaml"): BROKEN})
        change = types.FileEvent(deep.as_uri(), types.FileChangeType.Created)
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([change]))
        await editor.lenses(editor.open(first))
        assert str(deep) in [row["path"] for row in (await editor.page("lists"))["workflows"]]
        await shows(editor, deep, errors=True)

        (other := Workspace(project.base / "other")).workflow_folders[0].mkdir(parents=True)
        (added := other.workflow_folders[0] / "added.yaml").write_text(BROKEN)
        event = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(other.root.as_uri(), "other")], [])
        editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
        await shows(editor, added, errors=True)


def test_a_look_at_many_workflows_lists_the_skills_once(project, monkeypatch):
    listed, plain = [], skills.skill_files
    monkeypatch.setattr(skills, "skill_files", lambda top: listed.append(top) or plain(top))
    paths, own = [project.workflow(flows.one_step(), name) for name in "abc"], project.root / ".agents" / "skills"
    with listing_once():
        for path in paths:
            analyse_file(path, project.root, KnownAgents())
    assert listed.count(own) == 1
    analyse_file(paths[0], project.root, KnownAgents())
    assert listed.count(own) == 2
