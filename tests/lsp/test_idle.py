"""The server sleeps, and still misses nothing."""

import shutil
from contextlib import aclosing

import pytest
from lsprotocol import types

from specflow_ls.checks.context import KnownAgents
from specflow_ls.lsp.documents import path_of
from specflow_ls.service import documents
from specflow_ls.web.arguments import View
from specflow_ls.web.feed import Feed
from specflow_ls.web.requests import Panel
from specflow_ls.workspace import skills
from specflow_ls.workspace.layout import Workspace, listing_once, workflows_under
from specflow_ls.workspace.workflow_files import analyse_file
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.waiting import eventually

BROKEN = "version: 2\nnodes: 3\n"


async def shows(editor, path, *, errors):
    def latest():
        published = (one for one in editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] if path_of(one.uri) == path)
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
        deep, named = project.root / "a/b/deep.specflow.yaml", first.relative_to(project.root)
        made = [deep, project.root / ".worktrees/a" / named, project.root / "node_modules/a/deep.specflow.yaml"]
        project.write(dict.fromkeys(made, BROKEN))
        changes = [types.FileEvent(path.as_uri(), types.FileChangeType.Created) for path in made]
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(changes))
        await editor.lenses(editor.open(first))
        assert {row["path"] for row in (await editor.page("lists"))["workflows"]} == {str(first), str(deep)}
        await shows(editor, deep, errors=True)

        (other := Workspace(project.base / "other")).workflow_folders[0].mkdir(parents=True)
        (added := other.workflow_folders[0] / "added.yaml").write_text(BROKEN)
        event = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(other.root.as_uri(), "other")], [])
        editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
        await shows(editor, added, errors=True)


async def test_only_a_page_that_stays_open_puts_off_the_search_of_a_large_project(project, monkeypatch):
    monkeypatch.setattr(documents, "_SEARCH_SECONDS", -1)
    monkeypatch.setattr(documents, "search_for_workflows", lambda top: (workflows_under(top), 3600))
    host = documents.DiskHost(project.workspace)
    assert await host.workflows(is_routine=True) == []
    project.write({(new := project.root / "new.specflow.yaml"): BROKEN})
    assert await host.workflows(is_routine=True) == []
    async with aclosing(Feed(Panel(host), View()).messages()) as messages:
        lists = await anext(message["lists"] async for message in messages if "lists" in message)
    assert [row["path"] for row in lists["workflows"]] == [str(new)]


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
