import asyncio
import shutil

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.documents import path_of
from tests.lsp.going_back import desk
from tests.support import flows
from tests.support.flows import rule, sh, verdict
from tests.support.going_back import LINES, set_up_three_steps, state_of
from tests.support.waiting import eventually

TOP, PLAN, BUILD, AGAIN = '"version"', '"plan": {', '"build": {', "Run again from here"


@pytest.fixture
def agent(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    return agent


def clash(project):
    project.write({"code.txt": project.read("code.txt").replace("messy", "mine")})


async def test_undo_and_redo_show_the_files_first_and_the_lenses_follow(project, agent):
    done = state_of(project.root)
    async with desk(project) as at:
        assert (await at.titles(TOP))[4:] == ["Changes", "Undo", "Save as test"]
        at.answers(None, "Undo", "Undo", "Redo")
        assert await at.click(BUILD, "Undo from here") is None
        assert state_of(project.root) == done
        assert 'from "build" on' in at.dialogs[0]["message"]
        assert "remove mess.txt" in at.dialogs[0]["detail"]
        assert "outside the tree is not taken back: check" in at.dialogs[0]["detail"]

        await at.click(BUILD, "Undo from here")
        assert {*state_of(project.root)} == {"code.txt", "plan.txt"}
        assert await at.titles(BUILD) == ["↶ undone", "2 files taken back", "Resume", AGAIN, "Redo from here"]
        assert (await at.titles(PLAN))[0] == "✓ success"
        assert (await at.titles(TOP))[3].endswith("partly undone")
        marks = await at.editor.client.protocol.send_request_async("specflow/marks", {"uri": at.uri})
        assert [mark["nodeId"] for mark in marks if mark["status"] == "undone"] == ["build", "check"]

        await at.click(TOP, "Undo")
        assert ({*state_of(project.root)}, project.read("code.txt")) == ({"code.txt"}, LINES)
        assert (await at.titles(TOP))[4:] == ["Redo", "Save as test"]
        await at.click(TOP, "Redo")
        assert state_of(project.root) == done
        assert (await at.titles(BUILD))[0] == "✓ success"


async def test_an_undo_from_a_terminal_shows_and_lenses_run_no_git(project, agent):
    (git := project.base / "bin" / "git").unlink()
    git.write_text(f'#!/bin/sh\necho >> "{project.base}/git-calls"\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    async with desk(project) as at:
        await at.titles(TOP)
        project.specflow("undo")
        await at.shows(BUILD, lambda titles: titles[0] == "↶ undone")
        assert at.editor.got["specflow/undone"][-1] == {"runId": project.folder().id, "undone": "undone"}
        calls = (project.base / "git-calls").read_text()
        for number in range(5):
            at.editor.change(at.uri, at.text + "\n" * number)
            await at.titles(TOP)
        assert (project.base / "git-calls").read_text() == calls


async def test_a_conflict_names_the_file_and_only_force_changes_it(project, agent):
    async with desk(project) as at:
        at.answers(lambda: clash(project) or "Undo", None, "Force undo")  # a save while the dialog is open
        assert await at.click(TOP, "Undo") is None
        assert at.dialogs[1]["choices"] == ["Change nothing", "Force undo"]
        assert "In conflict:\n  code.txt" in at.dialogs[1]["detail"]
        with pytest.raises(JsonRpcException, match=r"in conflict:\s+code\.txt"):
            await at.editor.command("undo", runId="last", confirm=False)
        assert "mine" in project.read("code.txt")
        assert (project.root / "mess.txt").exists()
        await at.click(TOP, "Undo")
        assert project.read("code.txt") == LINES
        assert "The replaced files are in" in at.editor.messages[-1]


async def test_a_double_click_asks_once(project, agent):
    async with desk(project) as at:
        at.answers("Undo", "Undo")
        first, second = await asyncio.gather(*(at.editor.command("undo", runId="last") for _ in range(2)))
        assert (len(at.dialogs), len(first["files"]), second) == (1, 4, first)


async def test_unsaved_edits_are_saved_first_and_then_stay(project, agent):
    code, other = (project.root / "code.txt").as_uri(), (project.root / "other.txt").as_uri()
    edited = [code, other]

    def save(params):
        assert params == {"uris": [code]}
        project.write({"code.txt": "mine\n" + project.read("code.txt")})
        edited.remove(code)

    async with desk(project, unsaved=True) as at:
        at.editor.replies |= {"specflow/unsaved": lambda _: edited, "specflow/save": save}
        at.answers("Undo", None, "Undo", "Save and go on")
        assert await at.click(TOP, "Undo") is None
        assert "messy" in project.read("code.txt")
        assert at.dialogs[1]["detail"].startswith("code.txt\n\n")
        await at.click(TOP, "Undo")
    assert project.read("code.txt") == "mine\n" + LINES


async def test_a_plain_editor_confirms_with_buttons_and_has_to_save_by_itself(project, agent):
    async with desk(project, "neovim") as at:
        await at.click(TOP, "Changes")
        (shown,) = await eventually(lambda: at.editor.got[types.WINDOW_SHOW_DOCUMENT])
        assert {"+plan", "+sketched", "+messy", "+checked"} <= {*path_of(shown.uri).read_text().split("\n")}
        at.editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[0]
        uri = at.editor.open(project.root / "code.txt", "typing")
        for name, argument in (("undo", {}), ("continue", {"from": "build", "restore": True})):
            with pytest.raises(JsonRpcException, match=r"unsaved edits: code\.txt"):
                await at.editor.command(name, runId="last", **argument)
        assert "remove mess.txt" in at.editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST][0].message
        at.editor.change(uri, project.read("code.txt"))
        await at.click(TOP, "Undo")
    assert project.read("code.txt") == LINES


async def test_the_whole_runs_changes_are_given_with_both_versions(project, agent):
    async with desk(project) as at:
        changes = {one["path"]: one for one in (await at.click(TOP, "Changes"))["changes"]}
        assert {*changes} == {"plan.txt", "code.txt", "mess.txt", "checked.txt"}
        texts = [
            await at.editor.command("fileVersion", runId="last", blob=changes["code.txt"][side])
            for side in ("before", "after")
        ]
        assert texts == [LINES, project.read("code.txt")]
        with pytest.raises(JsonRpcException, match="blob"):
            await at.editor.command("fileVersion", runId="last", blob="HEAD:code.txt")


@pytest.mark.parametrize(("choice", "has_mess"), [("Restore files and run", False), ("Keep files and run", True)])
async def test_run_again_uses_the_present_prompt_and_asks_about_the_files(project, agent, choice, has_mess):
    agent.script(rules=[rule(r"Better\.", sh("echo better > better.txt"), "Built it better.")])
    async with desk(project) as at:
        at.edit("Build.", "Better.")
        at.answers(choice)
        await at.editor.reaches((await at.click(BUILD, AGAIN))["runId"], "success")
        assert at.dialogs[0]["choices"] == ["Restore files and run", "Keep files and run"]
        assert "as they are in the editor now, with your edits" in at.dialogs[0]["detail"]
        assert "Run from first edit" not in await at.titles(TOP)
    assert (project.read("better.txt"), (project.root / "mess.txt").exists()) == ("better\n", has_mess)


async def test_run_from_the_first_edit_names_its_node_and_offers_force(project, agent):
    clash(project)
    async with desk(project) as at:
        assert "Run from first edit" not in await at.titles(TOP)
        at.edit("Build.", "Better.")
        at.answers("Force restore and run")
        await at.editor.reaches((await at.click(TOP, "Run from first edit"))["runId"], "success")
        assert at.dialogs[0]["message"] == 'Run again from "build", the first node that you edited?'
        assert at.dialogs[0]["choices"] == ["Keep files and run", "Force restore and run"]
        assert "In conflict:\n  code.txt" in at.dialogs[0]["detail"]
    assert project.read("code.txt").split("\n")[10] == "better"


async def test_a_paused_loop_is_stopped_only_once_agreed_and_goes_back_to_the_picked_activation(project):
    project.use_git({"code.txt": LINES})
    project.fake_agent(verdict("rework"), rule(r"Build\.", sh("echo pass >> passes.txt"), "Built."))
    project.workflow(flows.review_loop({"maxTraversals": 1}))
    project.specflow("run", "flow", expect=3)
    paused = project.status()["id"]
    async with desk(project) as at:
        at.answers(None, "Other activation…", "Restore files and run")
        at.editor.replies["specflow/pick"] = lambda _: [1]
        assert await at.click(BUILD, AGAIN) == {"runId": None}
        assert "is paused, and is stopped first" in at.dialogs[0]["detail"]
        assert project.status(paused)["status"] == "paused"
        await at.editor.reaches((await at.click(BUILD, AGAIN))["runId"], "paused")
        assert [one["message"] for one in at.dialogs[1:]] == [
            f'Run again from "build" (activation {number} of 2)?' for number in (2, 1)
        ]
        assert "remove passes.txt" in at.dialogs[2]["detail"]
    assert (project.status(paused)["status"], project.read("passes.txt")) == ("stopped", "pass\npass\n")


async def test_restore_is_completed_explained_and_fixed(project):
    project.fake_agent()
    project.workflow(flows.one_step(retries=1, restore=True))
    async with desk(project) as at:
        document = types.TextDocumentIdentifier(at.uri)

        async def fix(code, title):
            (finding,) = await at.editor.diagnostics(at.uri)
            assert finding.code == code
            params = types.CodeActionParams(document, finding.range, types.CodeActionContext([finding]))
            actions = await at.editor.client.text_document_code_action_async(params)
            edit = next(action.edit for action in actions if title in action.title)
            for one in reversed(edit.changes[at.uri] if edit.changes else edit.document_changes[0].edits):
                ends = [(place.line, place.character) for place in (one.range.start, one.range.end)]
                at.editor.change(at.uri, one.new_text, *ends)
            assert await at.editor.diagnostics(at.uri) == []

        where = types.Position(at.line('"restore"'), 9)
        hover = await at.editor.client.text_document_hover_async(types.HoverParams(document, where))
        assert "back" in hover.contents.value
        await fix("restore-in-checkout", "branch of its own")
        at.edit('"retries": 1', '"retries": 0')
        await fix("idle-restore", "restore")
        holders = ("sessions:\n  main:", "nodes:\n  a:\n    kind: step", "edges:\n  - from: a")
        at.editor.change(at.uri, "version: 2\n" + "".join(f"{holder}\n    res\n" for holder in holders))
        for line in (3, 7, 10):
            assert "restore" in [item.label for item in await at.editor.completions(at.uri, line, 7)]


async def test_a_shortened_list_of_files_can_be_read_whole_before_the_answer(project):
    project.use_git({"a.py": "a = 1\n"})
    many = flows.command("n=0; while [ $n -lt 20 ]; do n=$((n+1)); echo > f$n; done")
    project.workflow(flows.chain({"make": many}, {}))
    project.specflow("run", "flow")
    async with desk(project) as at:
        at.answers("List all…")
        at.editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(success=True)
        at.editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda _: types.MessageActionItem("Undo")
        await at.editor.command("undo", runId="last")
        assert "and 5 more files" in at.dialogs[0]["detail"]
        assert path_of(at.editor.got[types.WINDOW_SHOW_DOCUMENT][0].uri).read_text().count("remove f") == 20
    assert not (project.root / "f20").exists()
