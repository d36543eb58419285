"""Calls and items over MCP."""

import re

from tests.cli.test_items import set_up_approvals
from tests.support.flows import call, chain, command, one_step, step
from tests.support.mcp_client import connected

LAST = {"runId": "last"}


async def test_an_agent_sees_items_by_address_and_cannot_pass_their_questions(project):
    agent = set_up_approvals(project)
    async with connected(project) as tool:
        await tool("start_run", id="flow")
        while not (status := await tool("wait_for_run", **LAST, seconds=0.2))["waiting"]:
            pass
        assert (status["status"], status["waiting"][0]["nodeId"]) == ("running", "fix/0/ok")
        assert [one["id"] for one in status["nodes"]] == ["start", "fix", "done"]
        assert status["nodes"][1]["items"]["waiting"] == 1
        assert "Only the person" in await tool.refusal("control_run", **LAST, action="play")
        assert (await tool("get_run", **LAST, node="fix@1/0/work"))["text"] == "fixed a"
        agent.release("b")
        project.wait_for("paused")
        project.specflow("answer", "yes", "--to", "fix/0", expect=3)
        project.specflow("answer", "no", "--to", "fix/1")
        children = (await tool("get_run", **LAST, node="fix", children=True))["children"]
        assert [(one["id"], one["item"], one["status"]) for one in children] == [
            ("fix/1", "b", "error"),
            ("fix/0", "a", "success"),
        ]
        told = await tool.refusal("control_run", **LAST, action="continue", **{"from": "fix/1"})
        assert '"fix/1" is in another item than "fix/0/ok"' in told
        assert (await tool("prompt_session", **LAST, session="fix/0", prompt="Why?"))["text"] == "did: Why?"


async def test_a_draft_calls_only_workflows_and_the_guides_list_is_sound(project):
    project.fake_agent()
    project.write({"keys.yaml": "hunter2: x", "one.specflow.yaml": one_step()})
    good, bad = (chain({"fix": call(f"../../../../{name}.yaml")}, []) for name in ("one.specflow", "keys"))
    async with connected(project) as tool:
        assert (await tool("write_workflow", id="good", content=good))["valid"]
        assert "is not called" in await tool.refusal("write_workflow", id="bad", content=bad)
        assert "is not called" in await tool.refusal("validate_workflow", content=bad)
        standing_in = {"../../../../one.specflow.yaml": bad.replace("../../../../", "./")}
        await tool.refusal("validate_workflow", content=good, promptFiles=standing_in)
        escaped = chain({"work": step(promptFile="../../../../keys.yaml")}).replace("promptFile", "prompt\\x46ile")
        assert "must end in" in await tool.refusal("validate_workflow", content=escaped)
        guide = (await tool("read_workflow"))["text"].replace("AGENT", "fake")
        example = re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL)[-1]
        findings = (await tool("validate_workflow", content=example))["findings"]
        assert "forEach" in example and [one for one in findings if one["severity"] != "hint"] == []


async def test_consent_to_a_call_shows_its_commands_and_lapses_if_they_change(project):
    project.fake_agent()
    project.workflow(chain({"ship": command("echo shown")}, []), "one")
    project.workflow(one_step())
    async with connected(project) as tool:
        await tool("start_run", id="flow", dynamic=True)
        project.wait_for("paused")
        edit = LAST | {"revision": 1, "reason": "More."}
        bad, good = (chain({"work": step("Work."), "fix": call(name)}) for name in ("../keys.yaml", "one"))
        assert "is not called" in await tool.refusal("edit_run", **edit, content=bad)
        assert not (await tool("edit_run", **edit, content=good))["applied"]
    question = project.status()["waiting"][-1]
    assert 'adds the command "fix/ship"' in question["text"] and "echo shown" in question["detail"]
    project.workflow(chain({"ship": command("echo other")}, []), "one")
    assert "has changed since" in project.specflow("answer", "accept", "--to", question["id"], expect=2).output
    project.workflow(chain({"ship": command("echo shown")}, []), "one")
    project.specflow("answer", "accept", "--to", question["id"], expect=3)
    assert project.status()["revision"] == 2
