"""Answers and Play, while files are being edited, or when a click comes twice or late."""

import asyncio

import pytest
from pygls.exceptions import JsonRpcException

from tests.lsp.going_back import desk
from tests.support import flows
from tests.support.editing import FLOW, inserted
from tests.support.flows import rule
from tests.support.questions import PLAN, SHELL, gated
from tests.support.waiting import eventually

TOP, APPLY, SAVE = "version: 2", "Apply and go on", "Save and go on"


def waiting(project):
    return [one["id"] for one in project.status()["waiting"]]


async def test_a_shown_file_is_saved_before_the_answer_and_a_double_click_asks_once(project):
    project.fake_agent()
    project.write({"PLAN.md": PLAN})
    project.workflow(gated().replace('"kind": "gate",', '"kind": "gate", "title": "Sign the plan",'))
    assert 'Gate "Sign the plan" (sign) waits' in project.specflow("run", "flow", expect=3).output
    answer = {"runId": project.folder().id, "id": "q1", "choice": "ship"}
    edited = [(project.root / name).as_uri() for name in ("other.md", "PLAN.md")]
    async with desk(project, unsaved=True) as at:
        editor = at.editor
        editor.replies |= {"specflow/unsaved": lambda _: edited, "specflow/save": lambda _: None}
        at.answers(None, None, SAVE, SAVE)
        await asyncio.gather(editor.command("answer", **answer), editor.command("answer", **answer))
        assert [one["message"] for one in at.dialogs] == ["The run will not see your unsaved edits in PLAN.md."]
        with pytest.raises(JsonRpcException, match="still waits"):
            await editor.client.protocol.send_request_async("specflow/page", {"request": "answer", "argument": answer})
        with pytest.raises(JsonRpcException, match="unsaved edits: PLAN"):  # saving has failed
            await editor.command("answer", **answer)
        assert waiting(project) == ["q1"]
        editor.replies["specflow/save"] = lambda params: edited.remove(*params["uris"])
        await editor.command("answer", **answer)
        await eventually(lambda: project.status()["status"] == "success")
        assert len(edited) == 1
        assert (await editor.command("answer", **answer))["status"] == "success"
        with pytest.raises(JsonRpcException, match="does not wait"):
            await editor.command("answer", **answer | {"choice": "redo"})


async def test_an_answer_in_a_turn_tells_once_of_an_edit_that_a_pause_then_offers(project):
    agent = project.fake_agent(rule("First", *[{"permission": SHELL}] * 3))
    path = project.workflow(flows.two_steps(pauseAfterRun=True))
    run = project.start("--permissions=ask")
    async with desk(project) as at:
        at.edit("Second.", "Better.")
        for question in ("q1", "q2"):
            await eventually(lambda question=question: waiting(project) == [question])
            await at.editor.command("answer", runId=run, id=question, choice="allow")
        await eventually(lambda: waiting(project) == ["q3"])
        assert len([one for one in at.editor.messages if "lacks an edit that was made in flow.yaml" in one]) == 1
        path.write_text(at.text.replace("Better.", "Best."))
        assert "Pause it, and Play then offers" in project.specflow("answer", "allow", expect=3).stderr
        at.answers(APPLY)
        await at.editor.command("play", runId=run)
        await eventually(lambda: agent.prompts[-1].startswith("Better."))


async def test_a_late_play_passes_no_pause_that_was_not_seen(project):
    agent = project.fake_agent()
    project.workflow(inserted(FLOW))
    project.specflow("run", "flow", *(f"--break={name}" for name in ("first", "extra", "second")), expect=3)
    async with desk(project) as at:
        await at.shows("first:", lambda row: row[-1:] == ['It is at a breakpoint, before step "first".'])
        plays = [one.command for one in await at.editor.lenses(at.uri) if one.command.title == "Play"]
        at.edit("floor", "tiles")
        at.answers(APPLY)
        await at.click("first:", "Play")
        await eventually(lambda: agent.prompts == ["Lay the tiles."] and waiting(project))
        second_pause = waiting(project)
        assert len(plays) == 2
        for play in plays:
            await at.editor.command("play", **play.arguments[0])
        assert waiting(project) == second_pause

        def after_a_play_elsewhere():
            project.specflow("play", expect=3)
            return APPLY

        at.edit("walls", "tent")
        at.answers(after_a_play_elsewhere)
        with pytest.raises(JsonRpcException, match="has moved on meanwhile"):
            await at.click("extra:", "Play")
        assert project.status()["status"] == "paused" and agent.prompts == ["Lay the tiles.", "Sweep up."]
