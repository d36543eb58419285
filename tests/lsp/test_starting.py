"""What Run asks before it starts anything."""

import asyncio
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.exceptions import JsonRpcMethodNotFound

from specflow_ls.runs.store.folder import run_ids
from tests.lsp.going_back import Desk
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.flows import rule

ASKING = {"run": {"confirm": "new"}}
TASK = {"specflow_task": {"defaultValue": "usual"}}
FLOW = flows.chain({"work": flows.step("Work."), "say": flows.command(["cat", "<specflow_task>"])}, variables=TASK)


async def test_programs_are_shown_before_the_first_run_and_then_only_when_one_is_new(project):
    agent, path = project.fake_agent(), project.workflow(FLOW)

    async def run(*answers, task="typed"):
        """Gives the dialogs. Another `jobs` each time, or it would be a double click."""
        at.answers(*answers)
        before = len(at.dialogs)
        started = await editor.command("run", uri=at.uri, confirm=True, variables={"task": task}, jobs=next(jobs))
        assert bool(started["runId"]) == (answers[-1:] != (None,))
        if started["runId"]:
            await editor.reaches(started["runId"], "error")
        return [one["detail"] for one in at.dialogs[before:]]

    jobs = iter(range(1, 20))
    async with start_editor(project, options=ASKING, dialogs=True) as editor:
        at = Desk(editor, path)
        at.answers(None)
        assert await at.click('"version"', "Run") == {"runId": None}
        assert "Agent fake, for main\n  $ " in at.dialogs[0]["detail"] and "$ cat usual" in at.dialogs[0]["detail"]
        at.answers(None)
        assert await editor.command("prepareLaunch", launch={"workflow": str(path)}) is None
        assert at.dialogs[1] == at.dialogs[0]
        assert not agent.pids and not project.workspace.runs.exists()
        assert "$ cat typed" in (await run("Run"))[0]

    async with start_editor(project, options=ASKING, dialogs=True) as editor:
        at = Desk(editor, path)
        at.edit('"say"', '"tell"')
        at.edit("Work.", "Toil.")
        assert await run(task="typed anew") == []
        assert "Command tell (new)\n  $ cat usual" in (await run(None, task="usual"))[0]

        def agent_file_changes():
            project.agents(fake=agent.entry | {"env": {"NODE_OPTIONS": "--require=x"}})
            return "Run"

        first, second = await run(agent_file_changes, None, task="usual")
        assert "NODE_OPTIONS" not in first and "env NODE_OPTIONS=--require=x" in second


async def test_going_on_with_the_files_text_shows_only_the_programs_that_the_run_lacked(project):
    path = project.workflow(flows.chain({"old": flows.command("true"), "last": flows.command("false")}, {}))
    project.specflow("run", "flow", expect=1)
    async with start_editor(project, options=ASKING, dialogs=True) as editor:
        at = Desk(editor, path)
        at.edit('"false"', '"echo pulled"')
        at.answers(None, "Go on")
        how = {"runId": project.folder().id, "withEdits": True, "from": "last"}
        assert await editor.command("continue", **how) == {"runId": None}
        await editor.reaches((await editor.command("continue", **how))["runId"], "success")
    assert [one["detail"] for one in at.dialogs] == ["Command last\n  $ echo pulled"] * 2


async def test_a_list_that_no_dialog_has_room_for_opens_whole(project):
    path = project.workflow(flows.chain({"long": flows.command("true\n" * 60 + "echo last")}, {}))
    async with start_editor(project, options=ASKING, dialogs=True) as editor:
        editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: {"success": True}
        assert await editor.click(editor.open(path), "Run") == {"runId": None}
    [shown], [asked] = editor.got[types.WINDOW_SHOW_DOCUMENT], editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST]
    assert "| echo last" in Path(unquote(urlsplit(shown.uri).path)).read_text()
    assert "Read flow.programs.txt first" in asked.message and not editor.got["specflow/confirm"]


async def test_an_editor_with_no_buttons_shows_the_list_and_takes_a_repeated_command_for_a_yes(project):
    def no_buttons(_):
        raise JsonRpcMethodNotFound

    path = project.workflow(flows.chain({"say": flows.command("echo hi")}, {}))
    async with start_editor(project, options=ASKING) as editor:
        editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: {"success": True}
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = no_buttons
        editor.client.report_server_error = lambda *_: None
        assert await editor.click(uri := editor.open(path), "Run") == {"runId": None}
        assert 'repeat your command for "Run"' in editor.messages[-1]
        assert (await editor.command("run", uri=uri, confirm=True, jobs=1))["runId"]


async def test_a_double_click_starts_one_run_and_a_second_run_is_asked_about(project):
    project.fake_agent(rule("Work", {"wait": "never"}))
    path = project.workflow(flows.one_step())
    async with start_editor(project, dialogs=True) as editor, start_editor(project, dialogs=True) as other:
        at = Desk(editor, path)
        first, second, elsewhere = await asyncio.gather(
            *(one.command("run", uri=at.uri, confirm=True) for one in (editor, editor, other))
        )
        [run] = run_ids(project.workspace)
        assert first == second and {first["runId"], elsewhere["runId"]} == {run, None}
        [asked] = [*at.dialogs, *other.got["specflow/confirm"]]
        assert f"Run {run[:6]} of this workflow began" in asked["detail"] and "still running" in asked["detail"]

        assert (await editor.click(at.uri, "Rehearse"))["runId"]
        at.answers(f"Stop {run[:6]} and run", "Run another")
        later = [(await editor.command("run", uri=at.uri, confirm=True, jobs=jobs))["runId"] for jobs in (1, 2)]
    assert [project.status(one)["status"] for one in (run, *later)] == ["stopped", "running", "running"]
