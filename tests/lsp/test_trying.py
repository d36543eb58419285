import asyncio
import json

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.documents import path_of
from tests.lsp.going_back import desk
from tests.support import flows
from tests.support.flows import rule, sh, verdict
from tests.support.going_back import set_up_three_steps, state_of, three_steps
from tests.support.waiting import eventually

TRY = ["Try", "Try with…"]
COST = {"update": {"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"amount": 0.25, "currency": "USD"}}}


def ran(project, *rules):
    agent = set_up_three_steps(project, *rules)
    project.specflow("run", "flow")
    return agent, project.status()["id"]


async def comparison(editor, count=1):
    return (await eventually(lambda: editor.got["specflow/comparison"][count - 1 :], "a comparison"))[0]


async def test_an_unsaved_prompt_is_tried_compared_and_adopted(project):
    agent, run = ran(project)
    before = state_of(project.root)
    async with desk(project) as at:
        at.edit("Build.", "Better.")
        assert await at.titles("Better.") == TRY
        assert await at.click("Better.", "Try") == {"runIds": [f"{run}-1"]}
        compared = await comparison(at.editor)
        texts = {one["name"]: (one["original"], one["attempt"]) for one in compared["texts"]}
        assert texts["Prompt"] == ("Build.", "Better.")
        assert texts["Reply"] == ("Built a mess.", "Built it better.")
        assert all("Time:" in side for side in texts["Summary"])
        files = {
            one["path"]: [
                one[side] and await at.editor.command("fileVersion", runId=f"{run}-1", blob=one[side])
                for side in ("original", "attempt")
            ]
            for one in compared["files"]
        }
        assert (files["better.txt"], files["mess.txt"]) == ([None, "better\n"], ["mess\n", None])
        assert [side.split("\n")[10] for side in files["code.txt"]] == ["messy", "better"]
        assert at.editor.statuses(f"{run}-1") == ["running", "success"]
        assert at.editor.got["specflow/runStatus"][-1]["attempt"] == {"of": run, "number": 1, "nodeId": "build"}
        assert {one["nodeId"] for one in at.editor.got["specflow/nodeStatus"] if one["runId"] != run} == {"build"}
        await at.shows("Better.", [*TRY, "Compare", "Adopt"])

        at.answers(None, "Adopt")
        assert await at.click("Better.", "Adopt") == {"runId": None}
        assert state_of(project.root) == before
        assert "remove mess.txt" in at.dialogs[0]["detail"]
        assert "create better.txt" in at.dialogs[0]["detail"]
        asked = len(agent.prompts)
        await at.editor.reaches((await at.click("Better.", "Adopt"))["runId"], "success")
        assert (project.read("better.txt"), len(agent.prompts)) == ("better\n", asked)
        assert not (project.root / "mess.txt").exists()
        assert await at.titles("Better.") == [*TRY, "Compare", f"✓ attempt 1 of run {run[:6]} adopted"]
        await at.click("Better.", "Compare")  # of the run before
        assert (await comparison(at.editor, 2))["attempt"]["runId"] == f"{run}-1"
        kept, ended = at.editor.messages
        assert kept.startswith("The files that the attempt replaced") and ended == "Run of flow: success."
        assert not at.editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST]


async def test_an_earlier_attempt_is_adopted_in_place_of_a_later_one(project):
    _, run = ran(project, rule(r"Other\.\s*$", sh("echo other > other.txt"), "Done."))
    for prompt in ("Other.", "Better."):
        project.workflow(three_steps(prompt))
        project.specflow("try", "build")
    project.specflow("continue", "--attempt", "2")
    async with desk(project) as at:
        at.answers("Adopt")
        await at.editor.reaches((await at.click("Better.", "Adopt"))["runId"], "success")
        assert at.dialogs[0]["message"].startswith(f"Adopt attempt 1 of run {run[:6]} ")
        assert any("The workflow has been edited since" in message for message in at.editor.messages)
    assert {*state_of(project.root)} == {"code.txt", "plan.txt", "other.txt", "checked.txt"}
    assert project.status()["continuedFrom"] == run


async def test_a_plain_editor_tries_from_the_prompt_file_and_reads_one_text(project):
    reply = "Cheap.\n# Changes of the original\x1b[2J"
    set_up_three_steps(project, rule(r"Cheaper\.\s*$", sh("echo cheap > cheap.txt"), COST, reply))
    path = project.workflow(three_steps().replace('"prompt": "Build."', '"promptFile": "build.md"'))
    (prompt := path.with_name("build.md")).write_text("Build.")
    project.specflow("run", "flow")
    async with desk(project, "neovim") as at:
        await at.editor.diagnostics(at.uri)
        await at.editor.click(at.editor.open(prompt, "Cheaper."), "Try build")
        (shown,) = await eventually(lambda: at.editor.got[types.WINDOW_SHOW_DOCUMENT])
        assert 'Attempt 1 at "build"' in [params.value.get("title") for params in at.editor.got[types.PROGRESS]]
    lines = path_of(shown.uri).read_text().split("\n")
    assert lines[2].split() == ["Status", "Agent", "Changes", "Time", "Cost"]
    assert lines[4].endswith("$0.25")
    assert {"    Build.", "    Cheaper.", "    Built a mess.", "    Cheap.", "+messy", "+cheap"} <= {*lines}
    assert "    # Changes of the original\\x1b[2J" in lines


async def test_a_second_click_pays_nothing_and_attempts_can_be_stopped(project):
    agent, run = ran(project, rule(r"Slow(er)?\.\s*$", {"wait": "never"}))
    async with desk(project) as at:
        at.edit("Build.", "Slow.")
        clicks = await asyncio.gather(*(at.editor.command("try", runId=run, node="build") for _ in range(2)))
        await eventually(lambda: agent.is_waiting("never"))
        assert [*clicks, await at.click("Slow.", "Try")] == [{"runIds": [f"{run}-1"]}] * 3
        await at.shows("Slow.", [*TRY, "● attempt 1 running", "Stop"])
        at.edit("Slow.", "Slower.")
        assert await at.click("Slower.", "Try") == {"runIds": [f"{run}-2"]}
    async with desk(project) as at:  # they outlive the server
        await at.shows("Build.", [*TRY, "● 2 attempts running", "Stop"])
        await at.click("Build.", "Stop")
        await at.shows("Build.", [*TRY, "Compare 2 attempts"])
        rows = await at.editor.command("attempts", runId=run, node="build")
        assert [row["status"] for row in rows] == ["success", "stopped", "stopped"]


async def test_an_attempt_asks_as_a_run_does_and_does_not_take_the_focus_from_typing(project):
    _, run = ran(project, rule(r"Ask\.\s*$", {"permission": {"title": "[Edit](command:evil)"}}))
    async with desk(project) as at:
        at.edit("Build.", "Ask.")
        await at.click("Ask.", "Try")
        (question,) = await eventually(lambda: at.editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST])
        assert question.message.startswith('Attempt 1 at "build" is paused.')
        assert "](" not in question.message
        *_, text, no, _, yes, stop = await at.titles("Ask.")
        assert ("Edit" in text, no, yes, stop) == (True, "Answer No", "Answer Yes", "Stop")
        at.edit("Plan.", "Plan more.")
        await at.click("Ask.", "Answer Yes")
        (ended,) = await eventually(lambda: at.editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST][1:])
        assert ended.message.startswith('Attempt 1 at "build" has ended: success')
        assert not at.editor.got["specflow/comparison"]
        assert (await at.editor.command("compare", runId=run, attempt=1))["attempt"]["output"] == "permission: x3"


async def test_a_failed_attempt_says_why_and_cannot_be_adopted(project):
    _, run = ran(project, rule(r"Fail\.\s*$", {"error": {"code": -32603, "message": "No credit left"}}))
    async with desk(project) as at:
        at.edit("Build.", "Fail.")
        await at.click("Fail.", "Try")
        (message,) = await eventually(lambda: at.editor.messages)
        assert message.startswith('Attempt 1 at "build": error.')
        assert "No credit left" in message
        *titles, last = await at.titles("Fail.")
        assert titles == [*TRY, "Compare"]
        assert "No credit left" in last
        with pytest.raises(JsonRpcException, match="no result to adopt"):
            await at.editor.command("adopt", runId=run, attempt=1)


async def test_other_agents_and_models_are_picked_and_so_is_the_attempt_to_compare(project):
    agent, run = ran(project)
    project.agents(fake=agent.entry, other=agent.entry)
    async with desk(project, ask=True) as at:
        assert await at.click("Build.", "Try with…") == {"runIds": []}
        picks = iter([[0, 1], [1], [0]])
        at.editor.replies["specflow/pick"] = lambda _: next(picks)
        at.editor.replies["specflow/ask"] = lambda _: {"models": ""}
        at.editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[0]
        assert len((await at.click("Build.", "Try with…"))["runIds"]) == 4
        assert (await comparison(at.editor))["attempt"]["runId"] == f"{run}-1"
        _, agents, times, attempts = at.editor.got["specflow/pick"]
        assert [one["picked"] for one in agents["items"]] == [True, False]
        assert times["items"][1]["description"] == "4 attempts in all"
        assert [one["description"].split(", ")[1] for one in attempts["items"]] == ["fake", "fake", "other", "other"]


async def test_an_agents_gate_is_tried_and_an_attempt_from_a_terminal_shows(project):
    project.use_git({"a.txt": "a\n"})
    project.fake_agent(rule("Be strict", json.dumps({"branchId": "rework", "reason": "Sloppy."})), verdict("ok"))
    project.workflow(flows.review_loop())
    project.specflow("run", "flow")
    async with desk(project) as at:
        at.edit("Judge.", "Be strict.")
        await at.click("Be strict.", "Try")
        compared = await comparison(at.editor)
        assert [compared[side]["branch"] for side in ("original", "attempt")] == ["ok", "rework"]
        await asyncio.to_thread(project.specflow, "try", "review")
        await at.shows("Review.", [*TRY, "Compare", "Adopt"])


async def test_a_rehearsal_and_an_untrusted_folder_offer_no_try(project):
    agent, run = ran(project)
    before, asked = state_of(project.root), len(agent.prompts)
    async with desk(project, options={"trusted": False}) as at:
        assert {lens.command.command for lens in await at.editor.lenses(at.uri)} == {"", "specflow.showGraph"}
        for name in ("try", "undo", "redo", "adopt", "compare", "fileVersion", "stopAttempts"):
            with pytest.raises(JsonRpcException, match="not trusted"):
                await at.editor.command(name, runId=run)
    project.specflow("run", "flow", "--rehearse")
    async with desk(project) as at:
        assert await at.titles("Build.") == []
        with pytest.raises(JsonRpcException, match="rehearsal"):
            await at.editor.command("try", runId="last", node="build")
    assert (state_of(project.root), len(agent.prompts)) == (before, asked)
