"""Diffs, attempts, undo and rewind over MCP, and the person's consent to them."""

import json
import shlex

import pytest
from mcp import types

from tests.support.editing import FLOW
from tests.support.flows import END, command, flow, gate, one_step, rule, sh, step, verdict
from tests.support.going_back import run_shell, set_up_three_steps, state_of, three_steps
from tests.support.mcp_client import connected

YES = types.ElicitResult(action="accept", content={"agree": True})
LAST = {"runId": "last"}


class Person:
    """Gives `answer` to each question, after doing `meanwhile`."""

    def __init__(self, answer=YES):
        self.answer, self.meanwhile, self.asked = answer, lambda: None, []

    async def __call__(self, _, form):
        self.asked.append(form.message)
        self.meanwhile()
        return self.answer


def command_in(refusal):
    assert "Only the person can agree" in refusal
    return refusal.rpartition("this does it: ")[2]


async def test_an_agent_reads_a_diff_tries_a_prompt_and_has_the_attempt_adopted(project):
    agent = set_up_three_steps(project, rule(r"Slowly\.\s*$", {"wait": "slow"}, "Slow."))
    project.specflow("run", "flow")
    before, person = state_of(project.root), Person()
    async with connected(project, elicitation_callback=person) as call:
        assert "+plan" in (await call("get_diff", **LAST))["text"]
        assert "plan.txt" not in (text := (await call("get_diff", **LAST, node="build", stat=True))["text"])
        assert "mess.txt | 1 +" in text

        project.workflow(three_steps("Slowly."))
        slow = await call("try_node", **LAST, node="build", seconds=0)
        assert (slow["done"], slow["attempts"][0]["status"]) == (False, "running")
        agent.release("slow")
        assert (await call("list_attempts", **LAST))["attempts"][0]["output"] == "Slow."
        project.workflow(three_steps("Better."))
        [better] = (await call("try_node", **LAST, node="build"))["attempts"]
        compared = await call("list_attempts", **LAST, node="build")
        outputs = [one["output"] for one in (compared["original"], *compared["attempts"])]
        assert outputs == ["Built a mess.", "Built it better.", "Slow."]
        assert (await call("list_attempts", **LAST, node="plan"))["attempts"] == []
        assert "+better" in (await call("get_diff", runId=better["runId"]))["text"]
        assert "is an attempt" in await call.refusal(
            "prompt_session", runId=better["runId"], session="main", prompt="Hi"
        )
        preview = await call("rewind_run", **LAST, attempt=2, preview=True)
        assert {"path": "mess.txt", "tree": "", "action": "remove"} in preview["restore"]["files"]
        assert (state_of(project.root), person.asked) == (before, [])

        adopted = await call("rewind_run", **LAST, attempt=2)
        assert (await call("wait_for_run", runId=adopted["runId"]))["status"] == "success"
    [question] = person.asked
    assert "adopt attempt 2" in question and "remove mess.txt" in question and "create better.txt" in question
    assert project.read("better.txt") == "better\n" and not (project.root / "mess.txt").exists()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_only_a_ticked_box_for_these_very_files_undoes_a_run(project, mode):
    project.use_git({"a.txt": "old\n"})
    run_shell(project, "echo new > a.txt; echo new > b.txt")
    after, person = state_of(project.root), Person()
    async with connected(project, elicitation_callback=person, mode=mode) as call:
        assert (call.client.protocol_version < "2026") == (mode == "legacy")
        assert (await call("undo_run", **LAST, preview=True))["changedFiles"] == 2 and not person.asked
        for action, content, refusal in (
            ("decline", None, "has declined"),
            ("accept", {}, "has declined"),
            ("accept", {"agree": False}, "has declined"),
            ("cancel", None, "specflow undo"),
        ):
            person.answer = types.ElicitResult(action=action, content=content)
            assert refusal in await call.refusal("undo_run", **LAST)
        assert state_of(project.root) == after and "remove b.txt" in person.asked[0]

        person.answer, person.meanwhile = YES, lambda: project.write({"a.txt": "mine\n"})
        assert "changed while the person was asked" in await call.refusal("undo_run", **LAST, force=True)
        person.asked.clear()
        assert "a.txt" in await call.refusal("undo_run", **LAST) and not person.asked
        assert (await call("undo_run", **LAST, force=True))["applied"] and project.read("a.txt") == "old\n"
        assert "Force replaces changes that were made since, in: a.txt" in person.asked[0]
        assert (await call("get_run", **LAST))["undone"] == ["work"]
        person.meanwhile = lambda: None
        await call("undo_run", **LAST, action="redo")
        assert (project.read("a.txt"), project.read("b.txt"), len(person.asked)) == ("mine\n", "new\n", 2)


async def test_without_elicitation_the_person_gets_a_command_that_works(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    run, before = project.folder().id, state_of(project.root)
    project.workflow(three_steps("Better."))
    async with connected(project) as call:
        await call("try_node", **LAST, node="build")
        commands = [
            command_in(await call.refusal(tool, **LAST, **arguments))
            for tool, arguments in (
                ("undo_run", {"to": "build", "force": True}),
                ("rewind_run", {"from": "build", "activation": 1, "restore": True, "withEdits": True}),
                ("rewind_run", {"attempt": 1}),
                ("rewind_run", {"fromEdit": True, "restore": True}),
            )
        ]
        assert "agree" in await call.refusal("undo_run", **LAST, agree=True)
        assert "Give one of" in await call.refusal("rewind_run", **LAST, restore=True)
        assert (state_of(project.root), project.folder().id) == (before, run)
        assert commands == [
            f"specflow undo {run} --to build --force",
            f"specflow continue {run} --from build --activation 1 --with-edits --restore",
            f"specflow continue {run} --attempt 1",
            f"specflow continue {run} --from-edit --restore",
        ]
        kept = await call("rewind_run", **LAST, fromEdit=True)
        await call("wait_for_run", **LAST)
        assert kept["restored"] is None and project.read("mess.txt") == "mess\n"
    project.specflow(*shlex.split(commands[-1])[1:])
    assert project.read("better.txt") == "better\n" and not (project.root / "mess.txt").exists()


def guarded(decider="human", order=("test", "work", "sign"), **session):
    nodes = {"work": step("Work."), "test": command("true"), "sign": gate(fields={"decidedBy": decider}, ok={})}
    edges = [f"{one} > {other}" for one, other in zip(("start", *order), order, strict=False)]
    return flow({**nodes, "done": END}, [*edges, "sign.ok > done"], {"main": {"deny": ["edit"], **session}})


async def test_no_way_back_leads_round_a_human_gate_or_a_limit(project):
    project.use_git({"a.txt": ""})
    agent = project.fake_agent(verdict("ok"))
    project.workflow(guarded())
    project.specflow("run", "flow", expect=3)
    run = project.folder().id
    async with connected(project) as call:
        assert "No agent works" in await call.refusal("try_node", **LAST, node="sign")
        for text, why in (
            (guarded("agent"), 'alters "decidedBy" of the gate "sign"'),
            (guarded(deny=[]), 'alters "deny" of the session "main"'),
            (guarded(order=("work", "test", "sign")), 'alters what the gate "sign" judges'),
        ):
            project.workflow(text)
            for tool, arguments in (
                ("try_node", {"node": "work"}),
                ("rewind_run", {"fromEdit": True, "stop": True}),
                ("rewind_run", {"from": "start", "withEdits": True, "stop": True}),
            ):
                assert why in (refusal := await call.refusal(tool, **LAST, **arguments)) and command_in(refusal)
        assert (project.folder().id, project.status()["status"], agent.prompts) == (run, "paused", ["Work."])

        assert "drops its question" in await call.refusal("rewind_run", **LAST, stop=True, **{"from": "sign"})
        await call("control_run", **LAST, action="stop")
        await call("rewind_run", **LAST, **{"from": "sign"})
        [waiting] = (await call("wait_for_run", **LAST))["waiting"]
        assert (waiting["kind"], waiting["needsPerson"]) == ("gate", True)

        project.workflow(FLOW)
        project.specflow("run", "flow", "--dynamic", expect=3)
        assert "Only the person" in await call.refusal("rewind_run", **LAST, stop=True, **{"from": "first"})
        assert project.status()["status"] == "paused"


@pytest.mark.parametrize("ending", ["waits", "stopped", "rejected"])
async def test_an_old_approval_does_not_ship_later_work(project, ending):
    project.use_git({"v": ""})
    project.fake_agent(rule("Work", sh("echo good > v"), "One.", times=1), rule("Work", sh("echo bad > v"), "Two."))
    sign = gate(fields={"decidedBy": "human"}, ship={"maxTraversals": 3}, reject={})
    nodes = {"work": step("Work."), "sign": sign, "deploy": command("cat v >> ../deployed"), "done": END}
    edges = ["start > work", "work > sign", "sign.ship > deploy", "deploy > work", "sign.reject > done"]
    project.workflow(flow(nodes, edges))
    project.specflow("run", "flow", expect=3)
    project.specflow("answer", "last", "ship", expect=3)
    if ending == "rejected":
        project.specflow("answer", "last", "reject")
    run, person, back = project.folder().id, Person(types.ElicitResult(action="decline")), {"from": "deploy"}
    async with connected(project, elicitation_callback=person) as call:
        if ending == "stopped":
            await call("control_run", **LAST, action="stop")
        assert "has declined" in await call.refusal("rewind_run", **LAST, **back, stop=True)
        assert '"deploy" comes after "sign"' in person.asked[0]
        assert ("drops its question" in person.asked[0]) == (ending == "waits")
        assert "person has to agree" in await call.refusal("control_run", **LAST, **back, action="continue")
        assert (project.folder().id, (project.base / "deployed").read_text()) == (run, "good\n")

        person.answer = YES
        await call("rewind_run", **LAST, **back, stop=True)
        await call("wait_for_run", **LAST)
    assert (project.base / "deployed").read_text() == "good\nbad\n"


async def test_a_restore_with_no_file_to_change_does_not_reuse_an_answer(project):
    project.use_git({"v": ""})
    project.fake_agent()
    nodes = {"look": step("Look.", pauseAfterRun=True), "deploy": command("true"), "done": END}
    project.workflow(flow(nodes, ["start > look", "look > deploy", "deploy > done"]))
    project.specflow("run", "flow", expect=3)
    project.specflow("play", "last")
    project.write({"v": "unseen\n"})
    async with connected(project) as call:
        assert 'comes after "look"' in await call.refusal("rewind_run", **LAST, restore=True, **{"from": "deploy"})
        await call("rewind_run", **LAST, **{"from": "look"})
        assert (await call("wait_for_run", **LAST))["waiting"][0]["needsPerson"]


async def test_a_pause_that_the_run_has_passed_lies_ahead_again(project):
    nodes = {"look": step("Look.", pauseAfterRun=True), "ship": step("Ship."), "done": END}
    project.fake_agent()
    project.workflow(flow(nodes, ["start > look", "look > ship", "ship > done"]))
    project.specflow("run", "flow", expect=3)
    project.specflow("play", "last")
    project.workflow(flow(nodes, ["start > ship", "ship > look", "look > done"]))
    async with connected(project) as call:
        assert 'while the step "look" lies ahead' in await call.refusal("rewind_run", **LAST, fromEdit=True)


async def test_adopting_names_the_edits_that_come_with_the_attempt(project):
    project.use_git({"a.txt": ""})
    project.fake_agent()
    project.workflow(guarded())
    project.specflow("run", "flow", expect=3)
    project.workflow(guarded("agent"))
    project.specflow("try", "work")
    project.workflow(guarded())
    async with connected(project) as call:
        refusal = await call.refusal("rewind_run", **LAST, attempt=1, stop=True)
    assert '"decidedBy"' in refusal and command_in(refusal).startswith(f"specflow stop {project.folder().id} && ")


@pytest.mark.parametrize(("of_run", "of_server", "kept"), [("allow", "ask", "ask"), ("deny", "allow", "deny")])
async def test_an_agents_prompt_gets_the_stricter_permissions_and_answers_nothing(project, of_run, of_server, kept):
    project.use_git({"a.txt": ""})
    project.fake_agent(rule("Risk", {"permission": {"title": "Delete all"}}, "Done."))
    project.workflow(one_step())
    project.specflow("run", "flow", "--permissions", of_run)
    project.workflow(one_step("Risk it."))
    async with connected(project, "--permissions", of_server) as call:
        [attempt] = (await call("try_node", **LAST, node="work"))["attempts"]
        own = {"runId": attempt["runId"]}
        assert [one["needsPerson"] for one in attempt["waiting"]] == [True] * (kept == "ask")
        if attempt["waiting"]:
            assert "Only the person" in await call.refusal("control_run", **own, action="play")
            assert (await call("control_run", **own, action="stop"))["status"] == "stopped"
        again = await call("rewind_run", **LAST, fromEdit=True)
    for run in (attempt, again):
        assert json.loads(project.folder(run["runId"]).journal.read_text().splitlines()[0])["permissions"] == kept


async def test_a_diff_and_an_attempt_show_no_secret(project):
    project.use_git({"a.txt": ""})
    env = {"API_KEY": "literal-12345", "PRIVATE_KEY": "first-half-0123456789\nsecond-half-0123456789"}
    leak = sh('echo "$API_KEY" > a.txt; echo "$PRIVATE_KEY" > b.txt')
    project.fake_agent(rule("Work", leak, "It is literal-12345."), entry={"env": env})
    project.workflow(one_step())
    project.specflow("run", "flow")
    async with connected(project) as call:
        tried = await call("try_node", **LAST, node="work")
        diffs = [(await call("get_diff", runId=run))["text"] for run in ("last", tried["attempts"][0]["runId"])]
    assert all("+[masked:API_KEY]" in one and "+[masked:PRIVATE_KEY]" in one for one in diffs)
    assert "12345" not in "".join([*diffs, tried["original"]["output"], tried["attempts"][0]["output"]])


async def test_a_patch_is_withheld_if_the_server_lacks_a_secret_of_the_run(project):
    project.use_git({"a.txt": ""})
    project.env["MY_API_TOKEN"] = secret = "sk-inherited-0123456789abcdef"
    project.fake_agent(rule("Work", sh('echo "$MY_API_TOKEN" > a.txt'), f"It is {secret}."))
    project.workflow(one_step())
    project.specflow("run", "flow")
    async with connected(project) as call:
        assert "+[masked:MY_API_TOKEN]" in (await call("get_diff", **LAST))["text"]
    del project.env["MY_API_TOKEN"]
    async with connected(project) as call:
        assert "masked MY_API_TOKEN" in await call.refusal("get_diff", **LAST)
        assert "masked MY_API_TOKEN" in await call.refusal("prompt_session", **LAST, session="main", prompt="Work")
        assert "a.txt" in (await call("get_diff", **LAST, stat=True))["text"]
        assert secret not in json.dumps(await call("list_attempts", **LAST, node="work"))
