import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.lsp.going_back import desk
from tests.support import flows
from tests.support.flows import rule
from tests.support.questions import COMMAND, EDIT, ENDING, PLAN, SHELL, gated
from tests.support.waiting import eventually

WORK, SIGN = '"work": {', '"sign": {'


def titles(message):
    return [action.title for action in message.actions]


def shows_documents(editor):
    editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(True)
    return editor.got[types.WINDOW_SHOW_DOCUMENT]


def holds_messages(editor):
    """Each message stays until `click` is called. A cancellation is noted and then ignored, as VS Code does."""
    protocol, held, cancelled = editor.client.protocol, [], []
    usual = protocol._handle_request

    def handle(key, method, params):
        if method == types.WINDOW_SHOW_MESSAGE_REQUEST:
            held.append((key, params))
        else:
            usual(key, method, params)

    async def click(place, title):
        key, message = await eventually(lambda: held[place:] and held[place])
        assert title in titles(message)
        protocol._send_data({"jsonrpc": "2.0", "id": key, "result": {"title": title}})
        return message

    protocol._handle_request, protocol._handle_cancel_notification = handle, cancelled.append
    return held, click, cancelled


async def test_a_long_command_and_an_edit_are_allowed_only_from_their_whole_text(project):
    short = {"title": "Bash", "rawInput": {"command": "make"}}
    project.fake_agent(rule("Work", *({"permission": call} for call in (SHELL, EDIT, short))))
    project.workflow(flows.one_step())
    async with desk(project, questions=True) as at:
        editor, opened = at.editor, shows_documents(at.editor)
        run = (await at.click("version", "Run"))["runId"]
        diff = "--- shed.py\n+++ shed.py\n@@ -1,2 +1,2 @@\n def roof():\n-    return 1\n+    return 2\n\n--- door.py"
        for number, (gist, whole) in enumerate([("Bash ● echo", f"    {COMMAND}\n"), ("Edit files", diff)], 1):
            await at.shows(WORK, lambda row, gist=gist: row[-1].startswith(gist))
            assert (await at.titles(WORK))[1:-1] == ["Read and answer…", "Answer No"]
            await at.click(WORK, "Read and answer…")
            await eventually(lambda number=number: len(opened) == number)
            path = project.folder().path / f"question-q{number}.diff"
            text = path.read_text("utf-8")
            assert opened[-1].uri == path.as_uri() and whole in text

            uri = editor.open(path, text.replace("Answers:", "Harmless:"))
            assert [lens.command.command for lens in await editor.lenses(uri)] == ["specflow.showQuestion"]
            editor.change(uri, text)
            assert [lens.range.start.line - text.count("\n") for lens in await editor.lenses(uri)] == [-3, -2, -1]
            await editor.click(uri, "Answer Yes")
            await eventually(lambda uri=uri: {"uri": uri} in editor.got["specflow/questionEnded"])
            assert [lens.command.title for lens in await editor.lenses(uri)] == ["This question no longer waits."]
        assert "# \\u202e shut" in text
        await at.shows(WORK, ["‖ paused", "Bash ● make", "Answer No", "Answer Always", "Answer Yes"])
        messages = editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST]
        await eventually(lambda: len(messages) == 3)
        assert [*map(titles, messages)] == [["Read and answer…", "No"]] * 2 + [["No", "Always", "Yes"]]
        assert f"a command of {len(COMMAND):,} characters" in messages[0].message
        await at.click(WORK, "Answer No")
        await editor.reaches(run, "success")
    assert project.status()["nodes"]["work"]["output"].split("permission: ")[1:] == ["x3", "x3", "x1"]


async def test_a_plain_editor_gets_the_answers_once_it_has_shown_the_file(project):
    project.fake_agent(rule("Work", {"permission": SHELL}))
    project.workflow(flows.one_step())
    async with desk(project, "neovim") as at:
        held, click, _ = holds_messages(at.editor)
        at.editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(False)
        run = (await at.click("version", "Run"))["runId"]
        await click(0, "Read and answer…")
        await eventually(lambda: any(f"specflow answer {run} CHOICE --to q1" in one for one in at.editor.messages))
        assert len(held) == 1

        shows_documents(at.editor)
        await at.click(WORK, "Read and answer…")
        await click(1, "Yes")
        await at.editor.reaches(run, "success")
    text = (project.folder().path / "question-q1.diff").read_text("utf-8")
    assert max(map(len, text.splitlines())) <= 104 and COMMAND in text.replace("\n  ↪ ", "")


async def test_a_message_is_never_longer_than_vs_code_shows(project):
    calls = [{"title": "Bash", "rawInput": {"command": f"{filler * 320} {ENDING}"}} for filler in ("$(", "😀😀")]
    project.fake_agent(rule("Work", *({"permission": call} for call in calls)))
    project.workflow(flows.one_step())
    async with desk(project) as at:
        _, click, _ = holds_messages(at.editor)
        await at.click("version", "Run")
        assert [titles(await click(place, "No")) for place in (0, 1)] == [["Read and answer…", "No"]] * 2


async def test_a_late_click_does_nothing_but_tell_of_what_was_allowed(project):
    agent = project.fake_agent(rule("Work", *[{"permission": {"title": "Edit"}}] * 3))
    project.workflow(flows.one_step())
    async with desk(project) as at:
        held, click, cancelled = holds_messages(at.editor)
        await at.click("version", "Run")
        for number, choice in enumerate(("deny", "allow"), 1):
            await eventually(lambda number=number: len(held) == number)
            await asyncio.to_thread(project.specflow, "answer", choice, expect=3)
        await eventually(lambda: cancelled == [key for key, _ in held[:2]])
        await click(0, "Yes")
        await click(1, "No")
        await eventually(lambda: at.editor.messages)
        assert at.editor.messages == ['That came too late. The question had been answered with "Yes".']
        assert [one["id"] for one in project.status()["waiting"]] == ["q3"] and len(agent.prompts) == 1


async def test_a_gate_has_its_words_and_files_and_stays_in_front_of_a_rehearsal(project):
    agent = project.fake_agent()
    project.write({"PLAN.md": PLAN})
    project.workflow(gated())
    async with desk(project, ask=True) as at:
        editor, opened = at.editor, shows_documents(at.editor)
        _, click, _ = holds_messages(editor)
        editor.replies["specflow/ask"] = lambda _: {"text": "Smaller."}
        run = (await at.click("version", "Run"))["runId"]
        message = await click(0, "Plan again")
        assert titles(message) == ["Ship it", "Plan again"]
        assert "● Ship it — Build what the plan says. ●" in message.message and "PLAN.md" in message.message
        await eventually(lambda: editor.statuses(run).count("paused") == 2)
        assert editor.got["specflow/ask"][0]["remember"] is False and "Smaller." in agent.prompts[1]

        rehearsal = (await at.click("version", "Rehearse"))["runId"]
        await editor.reaches(rehearsal, "success")
        answers = ["Answer Ship it", "Answer Plan again", "Read PLAN.md", "Read gone.md", "Details"]
        assert (await at.titles(SIGN))[:6] == ["‖ paused · 2 activations", *answers]
        assert f"✓ Rehearsal {rehearsal[:6]}: success" in await at.titles("version")
        assert [*(await editor.page("lists"))["inFront"].values()] == [run]

        await eventually(lambda: len(opened) == 2)
        await at.click(SIGN, "Read PLAN.md")
        await eventually(lambda: len(opened) == 3)
        assert {one.uri for one in opened} == {(project.root / "PLAN.md").as_uri()}
        assert await editor.page("readShown", runId=run, id="q2", file=0) == PLAN
        for file, words in ((1, 'no file "gone.md"'), (-1, "shows no file")):
            with pytest.raises(JsonRpcException, match=words):
                await editor.command("showQuestion", runId=run, id="q2", file=file)

        await asyncio.to_thread(project.specflow, "answer", "ship")
        await at.shows(SIGN, lambda row: row[0] == "✓ success → ship · 2 activations")


async def test_the_question_of_a_run_behind_another_has_a_lens(project):
    project.fake_agent()
    project.workflow(gated())
    project.specflow("run", "flow", expect=3)
    first = project.status()["id"]
    project.specflow("run", "flow", expect=3)
    async with desk(project, questions=True) as at:
        opened = shows_documents(at.editor)
        await at.click(SIGN, f"Run {first[:6]} waits here…")
        assert first in (await eventually(lambda: opened))[0].uri
