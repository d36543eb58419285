import subprocess
from contextlib import suppress

import psutil
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support import flows
from tests.support.editor import start_editor
from tests.support.flows import rule, verdict
from tests.support.waiting import eventually


async def titles(editor, uri, text, key):
    """The lenses on the line of a key."""
    line = text[: text.index(f'"{key}": ')].count("\n")
    return [lens.command.title for lens in await editor.lenses(uri) if lens.range.start.line == line]


async def test_a_run_from_an_unsaved_buffer_with_live_status_and_resume(project):
    agent = project.fake_agent(rule("^Review", "Half ", {"wait": "go"}, "done."), verdict("rework", times=1))
    text = flows.review_loop()
    async with start_editor(project, terminal=True) as editor:
        uri = editor.open(project.workflow("saved: something else"), text)
        assert await titles(editor, uri, text, "version") == ["Run", "Rehearse", "Graph"]
        run = (await editor.click(uri, "Run"))["runId"]
        await eventually(lambda: any(params["text"] == "Half " for params in editor.got["specflow/output"]))
        assert editor.got["specflow/output"][-1] == {
            "runId": run,
            "nodeId": "review",
            "session": "reviewer",
            "text": "Half ",
        }
        assert await titles(editor, uri, text, "build") == ["✓ success", "Resume"]
        assert await titles(editor, uri, text, "review") == ["● running"]
        assert await titles(editor, uri, text, "verdict") == ["○ pending"]
        assert "Stop" in await titles(editor, uri, text, "version")
        agent.release("go")
        await editor.reaches(run, "success")

        assert editor.statuses(run) == ["running", "success"]
        assert [params for params in editor.got["specflow/nodeStatus"] if params["nodeId"] == "verdict"] == [
            {"runId": run, "uri": uri, "nodeId": "verdict", **fields}
            for n, branch in ((1, "rework"), (2, "ok"))
            for fields in (
                {"status": "running", "activation": n},
                {"status": "success", "activation": n, "branch": branch},
            )
        ]
        assert editor.got[types.WORKSPACE_CODE_LENS_REFRESH]
        assert await titles(editor, uri, text, "reviewer") == ["Resume"]
        assert [status["id"] for status in await editor.command("runs", uri=uri)] == [run]

        terminal = await editor.click(uri, "Resume")
        assert await eventually(lambda: editor.got["specflow/openTerminal"]) == [terminal]
    command = [terminal["command"], *terminal["args"]]
    chat = subprocess.run(command, cwd=terminal["cwd"], env=project.env, input=b"Hi\n", capture_output=True)
    assert chat.stdout == b"did: Hi\n"


async def test_a_plain_client_gets_progress_choices_and_a_command_to_paste(project):
    project.fake_agent(rule("Work", {"permission": {"title": "[Edit](command:evil)"}}))
    async with start_editor(project, "neovim") as editor:
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[-1]
        uri = editor.open(project.workflow(flows.one_step()))
        run = (await editor.command("run", uri=uri))["runId"]
        await editor.reaches(run, "success")
        assert editor.statuses(run) == ["running", "paused", "running", "success"]
        (question,) = editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST]
        assert "[Edit]" in question.message
        assert "](" not in question.message
        assert project.status()["nodes"]["work"]["output"] == "permission: x3"
        await eventually(lambda: {params.value["kind"] for params in editor.got[types.PROGRESS]} >= {"begin", "end"})
        await editor.command("resumeSession", runId=run, session="main")
        await eventually(lambda: f"resume {run} main" in editor.messages[-1])


async def test_variables_are_asked_of_a_client_that_can_ask(project):
    agent = project.fake_agent()
    path = project.workflow(flows.one_step("<specflow_task>", top={"variables": {"specflow_task": {"title": "Task"}}}))
    async with start_editor(project) as editor:
        with pytest.raises(JsonRpcException, match="specflow run flow -Dtask="):
            await editor.command("run", uri=path.as_uri())
    async with start_editor(project, ask=True) as editor:
        assert await editor.command("run", uri=path.as_uri()) == {"runId": None}  # cancelled
        editor.replies["specflow/ask"] = lambda params: {params["variables"][0]["name"]: "typed"}
        for given in ({}, {"variables": {"task": "given"}}):
            await editor.reaches((await editor.command("run", uri=path.as_uri(), **given))["runId"], "success")
    assert agent.prompts == ["typed", "given"]


async def test_play_answer_and_stop_from_lenses(project):
    project.fake_agent(verdict("rework"))
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(flows.review_loop({"maxTraversals": 1}, {"pauseAfterRun": True})))
        run = (await editor.click(uri, "Run"))["runId"]
        for asked, title in enumerate(["Play", "Answer rework", "Stop"], 1):
            await eventually(lambda asked=asked: editor.statuses(run).count("paused") == asked)
            status = await editor.click(uri, title)
        assert status["status"] == await editor.reaches(run, "stopped")
        with pytest.raises(JsonRpcException, match="does not wait"):
            await editor.command("answer", runId=run, id="q2", choice="ok")


async def test_a_run_outlives_the_server_and_shows_in_a_new_one(project):
    agent = project.fake_agent(rule("Second", {"wait": "go"}))
    path = project.workflow(flows.two_steps())
    async with start_editor(project) as editor:
        run = (await editor.command("run", uri=path.as_uri()))["runId"]
        await eventually(lambda: agent.is_waiting("go"))
        server = psutil.Process(editor.pid)
        for process in (*server.children(recursive=True), server):
            with suppress(psutil.NoSuchProcess):  # on Windows a launcher takes its child along
                process.kill()
        await eventually(lambda: editor.client._server.returncode)
    async with start_editor(project) as editor:
        await editor.reaches(run, "running")
        agent.release("go")
        await editor.reaches(run, "success")


async def test_a_run_from_a_terminal_shows_and_so_does_its_runners_death(project):
    agent = project.fake_agent(rule("Work", {"wait": "never"}))
    path = project.workflow(flows.one_step())
    async with start_editor(project) as editor:
        uri = editor.open(path)
        run = project.start()
        await editor.reaches(run, "running")
        await eventually(lambda: agent.is_waiting("never"))
        project.kill_runner()
        await editor.reaches(run, "interrupted")
        assert editor.got["specflow/nodeStatus"][-1]["status"] == "interrupted"
        assert "Play" in [lens.command.title for lens in await editor.lenses(uri)]


@pytest.mark.parametrize("argument", [{"rehearse": "false"}, {"rehearsal": True}, {"permissions": "all"}])
async def test_a_doubtful_argument_starts_nothing(project, argument):
    project.fake_agent()
    async with start_editor(project) as editor:
        with pytest.raises(JsonRpcException, match=next(iter(argument))):
            await editor.command("run", uri=project.workflow(flows.one_step()).as_uri(), **argument)
    assert not project.workspace.runs.exists()


async def test_each_control_has_a_lens_only_while_it_applies(project):
    project.provide("hostname")
    agent = project.fake_agent(rule("First", {"wait": "go"}), entry={"resumeCommand": ["hostname", "{sessionId}"]})
    text = flows.two_steps()

    async def controls():
        return (await titles(editor, uri, text, "version"))[4:]

    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(text))
        run = (await editor.click(uri, "Run"))["runId"]
        await eventually(lambda: agent.is_waiting("go"))
        assert await controls() == ["Pause", "Interrupt", "Stop"]
        assert (await editor.click(uri, "Interrupt"))["status"] == "interrupted"
        assert await controls() == ["Play", "Stop", "Edit run"]
        await editor.click(uri, "Play")
        await editor.click(uri, "Pause")
        assert await controls() == ["Play", "Interrupt", "Stop"]
        agent.release("go")
        await editor.reaches(run, "paused")
        assert await controls() == ["Play", "Stop", "Edit run"]
        await editor.click(uri, "Stop")
        assert await controls() == ["Continue"]

        second = (await editor.click(uri, "Continue"))["runId"]
        await editor.reaches(second, "success")
        assert editor.statuses(second) == ["running", "success"]
        assert [one["nodeId"] for one in editor.got["specflow/output"] if one["runId"] == second] == ["second"]
        assert await controls() == ["Save as test"]
        assert (await editor.click(uri, "Resume in hostname"))["args"][-3:] == [second, "main", "--native"]
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[0]
        third = (await editor.click(uri, "Run again from here"))["runId"]
        await editor.reaches(third, "success")
        assert project.status(third)["continuedFrom"] == second


async def test_an_agents_form_is_filled_in_the_editor(project):
    form = {"properties": {"port": {"type": "integer"}}, "required": ["port"]}
    project.fake_agent(
        rule("Work", {"request": "elicitation/create", "params": {"message": "?", "requestedSchema": form}})
    )
    async with start_editor(project, ask=True) as editor:
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda params: params.actions[0]
        editor.replies["specflow/ask"] = lambda params: {params["variables"][0]["name"]: "80"}
        uri = editor.open(project.workflow(flows.one_step()))
        await editor.reaches((await editor.click(uri, "Run"))["runId"], "success")
    assert '"content": {"port": 80}' in project.status()["nodes"]["work"]["output"]


async def test_a_start_says_when_the_number_of_items_is_not_known(project):
    nodes = {"find": flows.command("echo a"), "each": flows.command("true", forEach="find.output | split(',')")}
    path = project.workflow(flows.chain(nodes, {}))
    async with start_editor(project) as editor:
        await editor.command("run", uri=editor.open(path))
        await eventually(lambda: any("items of each is not known yet" in said for said in editor.messages))
