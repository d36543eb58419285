"""Play after an edit that the run does not have."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.lsp.going_back import desk
from tests.lsp.test_drafts import save
from tests.lsp.test_side_files import codes_become
from tests.support.editing import FLOW, inserted
from tests.support.editor import start_editor
from tests.support.waiting import eventually

TOP, APPLY, WITHOUT = "version: 2", "Apply and go on", "Go on without it"


def paused(project, text=FLOW):
    """After the first step. Gives the run's id, and where its draft is."""
    project.workflow(text)
    project.specflow("run", "flow", "--dynamic", expect=3)
    return project.folder().id, project.folder().path / "flow.run.specflow.yaml"


async def test_the_files_edit_is_offered_without_what_has_run_and_merged_with_the_drafts(project):
    agent = project.fake_agent()
    run, draft = paused(project)
    async with desk(project) as at:
        editor = at.editor
        await editor.command("editRun", runId=run)
        editor.change(editor.open(draft), draft.read_text().replace("to: first}", "to: first}  # mine"))
        at.edit("floor", "tiles")
        at.edit("walls", "tent")
        at.answers(None, APPLY, APPLY)
        assert (await at.click(TOP, "Play"))["revision"] == 1 and len(agent.prompts) == 1
        await at.click(TOP, "Play")
        await eventually(lambda: agent.prompts == ["Lay the floor.", "Raise the tent."])
        _, of_draft, of_file = at.dialogs
        assert (
            "its Edit run text" in of_draft["message"] and "+  - {from: start, to: first}  # mine" in of_draft["detail"]
        )
        assert "+  second: {kind: step, session: main, prompt: Raise the tent.}" in of_file["detail"]
        assert "tiles" not in of_file["detail"] and "stays as it was: first." in of_file["detail"]

        await eventually(lambda: project.status()["status"] == "paused")
        assert "# mine" in project.specflow("edit", "--print").stdout
        await at.shows(TOP, lambda titles: "Run from first edit" in titles)
        await at.click(TOP, "Play")  # with no further dialog
        await editor.reaches(run, "success")
        assert len(at.dialogs) == 3


async def test_an_edit_that_is_declined_or_unfit_is_asked_about_once(project):
    agent = project.fake_agent()
    prompt = project.workspace.workflow_folders[0] / "second.md"
    prompt.write_text("Raise the walls.")
    run, _ = paused(project, inserted().replace("prompt: Raise the walls.", "promptFile: second.md"))

    async def play(count):
        await at.editor.command("play", runId=run)
        await eventually(lambda: len(agent.prompts) == count and project.status()["status"] == "paused")

    async with desk(project) as at:
        at.answers("Leave it waiting", WITHOUT, APPLY)
        at.edit("to: done", "to: dome")
        await play(1)
        assert "It cannot be applied.\nLine 17: " in at.dialogs[0]["detail"] and APPLY not in at.dialogs[0]["choices"]
        with pytest.raises(JsonRpcException, match="cannot be applied"):
            await at.editor.command("play", runId=run, withEdits=True)
        await play(2)

        at.edit("to: dome", "to: done")
        at.editor.open(prompt, "Pitch a tent.")
        [question] = project.status()["waiting"]
        await at.editor.command("answer", runId=run, id=question["id"], choice="play")
        await eventually(lambda: agent.prompts[2:] == ["Pitch a tent."] and project.status()["status"] == "paused")
        assert "second.md\n@@ -1 +1 @@\n-Raise the walls.\n+Pitch a tent." in at.dialogs[2]["detail"]
        assert "Save as workflow" not in await at.titles(TOP)


async def test_a_draft_is_applied_by_no_automatic_save_starts_no_run_and_outlasts_the_server(project):
    project.fake_agent()
    run, draft = paused(project)

    def write(editor, new, reason):
        editor.change(uri, text.replace("walls", new))
        editor.client.text_document_will_save(
            types.WillSaveTextDocumentParams(types.TextDocumentIdentifier(uri), reason)
        )
        draft.write_text(text.replace("walls", new))
        save(editor, uri)

    async with start_editor(project) as editor:
        assert editor.hello.capabilities.text_document_sync.will_save
        await editor.command("editRun", runId=run)
        uri, text = editor.open(draft), draft.read_text()
        with pytest.raises(JsonRpcException, match=f"the text of run {run}, so it starts no new run"):
            await editor.command("run", uri=uri)
        for half, reason in (("t", "AfterDelay"), ("te", "FocusOut")):
            write(editor, half, types.TextDocumentSaveReason[reason])
            assert (await editor.lenses(uri))[0].command.title == "Apply edit"
        write(editor, "tent", types.TextDocumentSaveReason.Manual)
        await eventually(lambda: "flow is at revision 2" in editor.messages)
    assert "Raise the tent." in project.specflow("edit", "--print").stdout

    async with start_editor(project) as editor:
        editor.open(draft, text.replace("walls", "hut"))
        await codes_become(editor, uri)
        assert (await editor.command("applyEdit", uri=uri))["revision"] == 3
    draft.write_text(text.replace("walls", "barn"))
    assert "is at revision 4" in project.specflow("edit", run, draft).stdout
    assert "starts no new run" in project.specflow("run", draft, expect=2).stderr
