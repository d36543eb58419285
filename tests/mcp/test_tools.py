"""`specflow mcp`, through the official client."""

import re

from tests.support.editing import A_COMMAND, FLOW, INSERTION, SUPERVISE, WITH_EXTRA, inserted, ruling
from tests.support.flows import END, command, flow, gate, rule, step
from tests.support.mcp_client import connected


async def test_every_tool_from_the_guide_to_a_saved_run(project):
    agent = project.fake_agent(
        rule("^Lay", {"say": "木", "copies": 30_000}),
        rule("^Why", {"wait": "why"}, "Because."),
        entry={"env": {"SETTING": "private"}},
    )
    async with connected(project) as call:
        guide = (await call.client.read_resource("specflow://guide")).contents[0].text
        assert (await call("read_workflow"))["text"] == guide
        example, _, tests, *_ = re.findall(r"```yaml\n(.*?)```", guide.replace("AGENT", "fake"), re.DOTALL)
        written = await call("write_workflow", id="example", content=example, tests=tests)
        assert [one for one in written["findings"] if one["severity"] != "hint"] == []
        tested = await call("test_workflow", id="example")
        assert (tested["passed"], tested["untaken"]) == (True, ["test.fail"])
        assert "specflow_task (The change to make.)" in await call.refusal("start_run", id="example")
        assert (await call("list_agents"))["agents"] == [{"id": "fake", "type": "custom"}]

        written = await call("write_workflow", id="shed", content=FLOW.replace("to: done", "to: dome"))
        assert (written["valid"], written["findings"][0]["line"]) == (False, 15) and "agentflows-local" in written[
            "path"
        ]
        assert (await call("write_workflow", id="shed", edits=[{"old": "dome", "new": "done"}]))["valid"]
        assert (await call("fork_workflow", id="shed", newId="hut"))["text"] == FLOW
        assert (await call("validate_workflow", id="hut")) == {"valid": True, "findings": []}

        run = {"runId": (await call("start_run", id="hut", dynamic=True))["runId"]}
        assert (await call("wait_for_run", **run))["lastFinished"] == "first"
        first = await call("get_run", **run, node="first")
        assert (
            first["text"] + (await call("get_run", **run, node="first", offset=first["nextOffset"]))["text"]
            == "木" * 30_000
        )
        assert (await call("get_run", **run, workflow=True))["fixed"] == ["first", "start"]
        assert (await call("edit_run", **run, revision=1, reason="Dust.", edits=INSERTION))["applied"]
        assert "at revision 2" in await call.refusal("edit_run", **run, revision=1, reason="Late.", content=FLOW)
        for _ in range(3):
            await call("control_run", **run, action="play")
            status = await call("wait_for_run", **run)
        assert status["status"] == "success" and agent.prompts == WITH_EXTRA
        await call("save_run", **run, id="swept")
        assert (await call("read_workflow", id="swept"))["text"] == inserted()

        assert await call("prompt_session", **run, session="main", prompt="Why?", seconds=0) == {"done": False}
        agent.release("why")
        assert await call("prompt_session", **run, session="main") == {"done": True, "text": "Because."}

        project.write({".agents/skills/hidden/SKILL.md": "---\ndisable-model-invocation: true\n---\nHush."})
        listed = await call("list_workflows")
        assert [one["id"] for one in listed["workflows"]] == ["example", "hut", "shed", "swept"]
        assert "test-first" in listed["skills"] and "hidden" not in listed["skills"]
        assert [one["runId"] for one in (await call("list_runs"))["runs"]] == [run["runId"]]
        unused = {tool.name for tool in (await call.client.list_tools()).tools} - call.used
        going_back = ("get_diff", "try_node", "list_attempts", "undo_run", "rewind_run")
        assert unused == {f"specflow_{name}" for name in going_back} and len(call.used) == 15


async def test_the_guides_typed_workflow_with_its_prompt_file_runs_to_an_exit_code(project):
    other = project.fake_agent(rule("Rate", '{"severity": "low", "files": []}'), name="other")
    project.agents(other=other.entry, fake=project.fake_agent(rule("", {"exit": 1})).entry)
    name, local = "prompts/ticket/fix.md", project.workspace.workflow_folders[1]
    async with connected(project) as call:
        guide = (await call("read_workflow"))["text"].replace("AGENT", "fake")
        _, example, _, tests, _ = re.findall(r"```yaml\n(.*?)```", guide, re.DOTALL)
        [prompt] = re.findall(r"```text\n(.*?)```", guide, re.DOTALL)
        wrong = {name: f"{prompt}<specflow_triage.output.file>"}
        [finding] = (await call("validate_workflow", content=example, promptFiles=wrong))["findings"]
        assert (finding["promptFile"], finding["line"], finding["severity"]) == (name, 2, "error")
        for bad in ("../agentflows/x.md", str(project.root / "x.md"), "x.yaml", ".git/x.md"):
            await call.refusal("write_workflow", id="x", content=example.replace(name, bad), promptFiles={bad: "x"})
        assert "No step has" in await call.refusal("write_workflow", id="x", content=example, promptFiles={"a.md": ""})
        assert not local.exists()

        await call("write_workflow", id="ticket", content=example, tests=tests, promptFiles=wrong)
        assert (await call("write_workflow", id="ticket", promptFiles={name: prompt}))["findings"] == []
        assert (await call("test_workflow", id="ticket"))["passed"]
        [own] = (await call("fork_workflow", id="ticket", newId="copy"))["promptFiles"]
        assert "exists already" in await call.refusal("write_workflow", id="copy", promptFiles={own: "Mine."})
        assert (await call("read_workflow", id="copy", promptFile=own))["text"] == prompt
        await call("write_workflow", id="copy", promptFiles={own: "Mine."})
        assert (local / name).read_text() == prompt

        peeking = example.replace(name, "../../agent-servers.json")
        for tool in ("write_workflow", "validate_workflow"):
            assert "must end in .md" in await call.refusal(tool, id="peek", content=peeking)
        project.workflow(peeking, "peek")
        assert "is not shown" in await call.refusal("read_workflow", id="peek", promptFile="../../agent-servers.json")

        tries = (await call("list_workflows"))["workflows"][0]["variables"]["specflow_tries"]
        assert tries["schema"] == {"type": "integer", "minimum": 0}
        assert "must be integer" in await call.refusal("start_run", id="ticket", variables={"tries": [1]})
        await call("start_run", id="ticket", variables={"ticket": "A typo", "tries": 0})
        assert (await call("wait_for_run", runId="last"))["exitCode"] is None
        await call("control_run", runId="last", action="continue", agents={"triager": "other"})
        status = await call("wait_for_run", runId="last")
        assert (status["exitCode"], status["outputs"]) == (10, {"severity": "low", "summary": None})
        assert (status["dir"], status["handledFailures"]) == (str(project.folder().artifacts), [])
        assert (await call("get_run", runId="last", output="severity"))["text"] == "low"


async def test_a_model_overwrites_nothing_and_answers_for_nobody(project):
    agent = project.fake_agent(rule("^Risk", {"permission": {"title": "Delete all"}}))
    shared, local = project.workflow(FLOW), project.workspace.workflow_folders[1] / "draft.yaml"
    nodes = {"work": step("Risk it."), "sign": gate(fields={"decidedBy": "human"}, ok={}), "done": END}
    guarded = project.workflow(flow(nodes, ["start > work", "work > sign", "sign.ok > done"]), "guarded").read_text()
    project.write({local: "# Mine\n", "notes.yaml": "", project.base / "out.specflow.yaml": FLOW})
    async with connected(project) as call:
        for name, refusal in (("../x", "cannot name"), ("flow", "is shared"), ("draft", "exists already")):
            assert refusal in await call.refusal("write_workflow", id=name, content="x")
        await call("read_workflow", id="draft")
        local.write_text("# Mine, edited\n")
        assert "has changed since you read it" in await call.refusal("write_workflow", id="draft", content="x")
        for name in ("../out.specflow.yaml", "notes.yaml"):
            assert "neither the id nor the path" in await call.refusal("read_workflow", id=name)
        assert "permissions" in await call.refusal("start_run", id="guarded", permissions="allow")
        assert "seconds" in await call.refusal("wait_for_run", runId="last", seconds=600)

        await call("start_run", id="guarded")
        for kind, choice in (("permission", "allow"), ("gate", None)):
            [waiting] = (await call("wait_for_run", runId="last"))["waiting"]
            assert (waiting["kind"], waiting["needsPerson"]) == (kind, True)
            assert "Only the person" in await call.refusal("control_run", runId="last", action="play")
            choice and project.specflow("answer", "last", choice, expect=3)
        edited = await call(
            "edit_run", runId="last", revision=1, reason="Faster.", content=guarded.replace("human", "agent")
        )
        assert (edited["applied"], [one["kind"] for one in edited["waiting"]]) == (False, ["gate", "consent"])
        await call("control_run", runId="last", action="stop")

        await call("start_run", id="flow", dynamic=True)
        await call("wait_for_run", runId="last")
        await call("edit_run", runId="last", revision=1, reason="Hello.", edits=A_COMMAND)
        project.specflow("answer", "last", "accept", "--to", "q2", expect=3)
        assert (project.status()["revision"], project.status()["nodes"]["extra"]["status"]) == (2, "pending")
    assert (shared.read_text(), local.read_text(), agent.prompts[-1]) == (FLOW, "# Mine, edited\n", "Lay the floor.")


async def test_unread_tests_a_gates_pause_and_a_runs_permissions_stay_the_persons(project):
    project.fake_agent(rule("", '{"branchId": "ok", "reason": "Fine."}'))
    nodes = {"work": step("Work."), "sign": gate(fields={"pauseAfterRun": True}, ok={}), "done": END}
    tests = project.workspace.test_folders[1] / "mine.yaml"
    project.write({tests: "# Precious\n"})
    project.write({tests.parents[1] / "mine.yaml": flow(nodes, ["start > work", "work > sign", "sign.ok > done"])})
    project.specflow("run", "mine", "--permissions", "deny", expect=3)
    async with connected(project) as call:
        [path] = (await call("read_workflow", id="mine"))["testFiles"]
        assert "Read it first" in await call.refusal("write_workflow", id="mine", tests="nonsense: [")
        read = await call("read_workflow", id=path)
        assert (read["text"], read["local"]) == ("# Precious\n", True)
        assert (await call("write_workflow", id="mine", tests="nonsense: ["))["testFindings"]
        assert "Give an" in await call.refusal("validate_workflow", id="")

        assert "Only the person" in await call.refusal("control_run", runId="last", action="play")
        await call("control_run", runId="last", action="stop")
        await call("control_run", runId="last", action="continue")
        await call("wait_for_run", runId="last")
    assert '"permissions":"deny"' in project.folder().journal.read_text().splitlines()[0]


async def test_a_supervisors_call_outlasts_stop_and_continue(project):
    project.fake_agent(
        rule(SUPERVISE, ruling("pause", "The floor is wet."), times=1), rule(SUPERVISE, ruling("continue"))
    )
    project.workflow(FLOW)
    project.specflow("run", "flow", "--supervisor", "fake", expect=3)
    async with connected(project) as call:
        for action in ("stop", "continue"):
            await call("control_run", runId="last", action=action)
        [waiting] = (await call("wait_for_run", runId="last"))["waiting"]
    assert waiting["needsPerson"] and "The floor is wet." in waiting["text"]
    assert project.status()["nodes"]["second"]["status"] == "pending"
    project.specflow("play", "last")


async def test_a_persons_pause_and_checkpoint_are_passed_by_no_tool(project):
    agent = project.fake_agent()
    nodes = {"review": step("Review.", pauseAfterRun=True), "sign": gate(ok={}), "done": END}
    project.workflow(flow(nodes, ["start > review", "review > sign", "sign.ok > done"]), "paused")
    project.workflow(FLOW)
    async with connected(project) as call:
        await call("start_run", id="paused", dynamic=True)
        await call("wait_for_run", runId="last")
        assert "Only the person" in await call.refusal("prompt_session", runId="last", session="main", prompt="Pass.")
        for action in ("stop", "continue"):
            await call("control_run", runId="last", action=action)
        await call("wait_for_run", runId="last")
        assert "Only the person" in await call.refusal("control_run", runId="last", action="play")
        await call("control_run", runId="last", action="stop")

        project.specflow("run", "flow", "--dynamic", expect=3)
        assert "Only the person" in await call.refusal("control_run", runId="last", action="play")
        await call("control_run", runId="last", action="stop")
        assert "Only the person" in await call.refusal("control_run", runId="last", action="continue")
    assert agent.prompts == ["Review.", "Lay the floor."]


async def test_the_tools_show_no_secret_and_lose_none(project):
    env = {"API_KEY": "literal-12345", "DB_PASS": "<specflow_word>"}
    nodes = {"wait": step("Wait.", pauseAfterRun=True), "use": command("echo $API_KEY > got", env=env), "done": END}
    variables = {"specflow_word": {"defaultValue": "walrus"}}
    project.workflow(flow(nodes, ["start > wait", "wait > use", "use > done"], variables=variables))
    project.fake_agent()
    async with connected(project) as call:
        shown = (await call("fork_workflow", id="flow", newId="own"))["text"]
        await call("write_workflow", id="own", content=shown.replace("$API_KEY", "$API_KEY $DB_PASS"))
        assert "cannot be put back" in await call.refusal("write_workflow", id="copy", content=shown)
        assert "holds a mask" in await call.refusal("start_run", id="own", variables={"word": "[masked:DB_PASS]"})
        run = {"runId": (await call("start_run", id="own"))["runId"]}
        await call("wait_for_run", **run)
        present = (await call("get_run", **run, workflow=True))["text"]
        edited = present.replace('"nodes"', '"name": "Renamed", "nodes"')
        assert (await call("edit_run", **run, revision=1, reason="A name.", content=edited))["applied"]
    project.specflow("play", "last")
    assert project.read("got") == "literal-12345 walrus\n"
    assert "literal-12345" not in shown + present and "walrus" not in shown + present


async def test_a_start_says_when_the_number_of_items_is_not_known(project):
    nodes = {"find": command("echo a"), "each": command("true", forEach="find.output | split(',')")}
    project.workflow(flow(nodes, ["start > find", "find > each"], {}))
    async with connected(project) as call:
        assert (await call("start_run", id="flow"))["notice"].endswith("The number of items of each is not known yet.")
