"""Editing a paused run from two editors."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from tests.lsp.test_side_files import codes_become
from tests.mcp.test_tools import connected
from tests.support.editing import A_COMMAND, FLOW, SUPERVISE, WITH_EXTRA, inserted, ruling
from tests.support.editor import start_editor
from tests.support.flows import rule
from tests.support.waiting import eventually


def save(editor, uri):
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))


async def test_saving_applies_again_and_again_but_never_over_another_editors_revision(project):
    agent = project.fake_agent()
    async with start_editor(project) as editor, start_editor(project) as other:
        workflow = editor.open(project.workflow(FLOW))
        run = (await editor.command("run", uri=workflow, dynamic=True))["runId"]
        await editor.reaches(run, "paused")
        path = Path(unquote(urlsplit((await editor.click(workflow, "Edit run"))["uri"]).path))
        uri, text = editor.open(path), path.read_text()
        other.open(path)
        await codes_become(other, uri)

        editor.change(uri, text.replace("floor", "roof"))
        [breach] = await editor.diagnostics(uri)
        assert (breach.code, text.splitlines()[breach.range.start.line].strip()) == (
            "fixed-history",
            "prompt: Lay the floor.",
        )
        titles = [lens.command.title for lens in await editor.lenses(uri)]
        assert titles[0] == "Apply edit" and not {"Run", "Play"} & {*titles}

        for revision, edited in enumerate((text.replace("walls", "tent"), inserted(text)), 2):
            editor.change(uri, edited)
            save(editor, uri)
            await eventually(lambda revision=revision: f"flow is at revision {revision}" in editor.messages)
        await codes_become(other, uri, "run-not-editable")
        other.change(uri, text.replace("walls", "hedge"))
        save(other, uri)
        await eventually(
            lambda: any("made on revision 1, but the run is at revision 3" in one for one in other.messages)
        )
        assert [row["id"] for row in (await editor.page("lists"))["workflows"]] == ["flow"]

        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[0]  # play, and then Save
        await editor.click(uri, "Play")
        await eventually((project.workspace.workflow_folders[1] / "flow-edited.yaml").exists)
    assert agent.prompts == WITH_EXTRA


async def test_a_finding_can_be_handed_to_the_agent(project):
    project.fake_agent()
    async with start_editor(project, terminal=True) as editor:
        uri = editor.open(project.workflow(FLOW.replace("to: done", "to: dome")))
        [finding] = await editor.diagnostics(uri)
        place = {"line": finding.range.start.line, "character": finding.range.start.character}
        params = {"textDocument": {"uri": uri}, "range": {"start": place, "end": place}, "context": {"diagnostics": []}}
        *_, action = await editor.raw_request(method="textDocument/codeAction", params=params)
        terminal = await editor.command("chat", **action["command"]["arguments"][0])
        assert (action["title"], terminal["args"][-1]) == (
            "Fix with agent",
            "/fix .aflow/.specflow/agentflow/agentflows/flow.yaml",
        )
        assert (await editor.command("mcpServer", uri=project.root.as_uri()))["args"][-3:] == [
            "mcp",
            "--root",
            str(project.root),
        ]


async def test_an_edit_that_waits_for_consent_is_opened_whole_and_no_tool_withdraws_it(project):
    edits = [{**edit, "new": edit["new"].replace("echo hi", f"echo {'x' * 2000} last")} for edit in A_COMMAND]
    project.fake_agent(rule(SUPERVISE, ruling("edit", edits=edits)))
    async with start_editor(project) as editor:
        opened = []
        editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda params: opened.append(params.uri) or {"success": True}
        await editor.command("run", uri=editor.open(project.workflow(FLOW)), supervisor="fake")
        await eventually(lambda: opened)
    assert "x last" in Path(unquote(urlsplit(opened[0]).path)).read_text().replace("\n  ↪ ", "")
    async with connected(project) as call:
        assert "answer first" in await call.refusal(
            "edit_run", runId="last", revision=1, reason="No.", content=inserted()
        )
        await call("control_run", runId="last", action="stop")
        assert "Only the person" in await call.refusal("control_run", runId="last", action="continue")
