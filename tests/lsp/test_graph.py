import asyncio

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support import flows
from tests.support.editor import start_editor
from tests.support.site import Site
from tests.support.waiting import eventually, is_running


async def test_the_graph_is_that_of_the_buffer_or_of_a_run(project):
    project.fake_agent()
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(flows.one_step()), flows.one_step(title="Unsaved"))
        plain = await editor.command("graph", uri=uri)
        assert (plain["format"], "Unsaved" in plain["content"], "<svg" in plain["content"]) == ("svg", True, True)
        run = (await editor.command("run", uri=uri))["runId"]
        await editor.reaches(run, "success")
        marked = await editor.command("graph", uri=uri, format="dot", runId=run)
        assert r"Unsaved\nmain · fake\nsuccess" in marked["content"]
        with pytest.raises(JsonRpcException, match="format"):
            await editor.command("graph", uri=uri, format="png")


async def test_another_editor_shows_the_page_in_a_browser_and_takes_its_edits(project):
    project.fake_agent()
    path = project.workflow(flows.one_step())
    async with start_editor(project, "neovim") as editor:
        editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(True)
        editor.replies[types.WORKSPACE_APPLY_EDIT] = lambda _: types.ApplyWorkspaceEditResult(True)
        uri = editor.open(path, text := flows.one_step(title="Unsaved"))
        await editor.click(uri, "Graph")
        (shown,) = await eventually(lambda: editor.got[types.WINDOW_SHOW_DOCUMENT])
        assert shown.external
        site = Site(shown.uri)
        picture = await asyncio.to_thread(site.picture, path)
        assert picture["nodes"][1]["title"] == "Unsaved"

        await asyncio.to_thread(site.ask, "reveal", path=path, node="work")
        revealed = editor.got[types.WINDOW_SHOW_DOCUMENT][1]
        assert (revealed.uri, text.splitlines()[revealed.selection.start.line].strip()) == (uri, '"work": {')
        await asyncio.to_thread(site.fill, path, "node", "work", prompt="Rest.")
        (applied,) = editor.got[types.WORKSPACE_APPLY_EDIT]
        assert [edit.new_text.strip(" ,\n") for edit in applied.edit.changes[uri]] == ['"prompt": "Rest."']
    assert path.read_text() == flows.one_step()


async def test_diagnostics_do_not_wait_for_a_layout(project):
    async with start_editor(project) as editor:
        uri = editor.open(path := project.workflow(flows.one_step()))
        await editor.page("follow", "one", path=str(path))
        await eventually(lambda: editor.page_state().get("picture"))
        (worker,) = psutil.Process(editor.pid).children()
        worker.suspend()
        try:
            for text in (flows.two_steps(), flows.two_steps(session="nobody")):
                editor.change(uri, text)
                codes = [one.code for one in await editor.diagnostics(uri)]
            assert "unknown-session" in codes
            assert len(editor.page_state()["picture"]["nodes"]) == 3
        finally:
            worker.resume()
        await eventually(lambda: editor.page_state()["picture"]["nodes"][1]["findings"], "the last text's picture")
    await eventually(lambda: not is_running(worker.pid), "the layout's process to end with the server")


async def test_an_untrusted_folder_is_checked_and_drawn_but_nothing_runs(project):
    agent = project.fake_agent()
    path = project.workflow(flows.two_steps(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    async with start_editor(project, options={"trusted": False}) as editor:
        uri = editor.open(path)
        assert {lens.command.command for lens in await editor.lenses(uri)} == {"", "specflow.showGraph"}
        assert "<svg" in (await editor.command("graph", uri=uri))["content"]
        for attempt in (
            editor.command("run", uri=uri, rehearse=True),
            editor.command("play", runId="last"),
            editor.command("resumeSession", runId="last", session="main"),
            editor.page("run", path=str(path), rehearse=False),
            editor.page("chat", runId="last", session="main", text="Hello."),
        ):
            with pytest.raises(JsonRpcException, match="not trusted"):
                await attempt
    assert agent.prompts == ["First."]
