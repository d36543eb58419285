"""A second run, and an edit that a run lacks, in the terminal, over MCP and on the page."""

from tests.support.editing import FLOW, inserted
from tests.support.editor import start_editor
from tests.support.flows import END, flow, gate, step
from tests.support.mcp_client import connected
from tests.support.site import start_site
from tests.support.terminal import terminal
from tests.support.waiting import until

SECRET = "sk-1234567890abcdefgh"


async def test_a_terminal_asks_and_a_script_is_told(project):
    agent = project.fake_agent(entry={"env": {"API_KEY": SECRET}})
    path = project.workflow(inserted())
    project.specflow("run", "flow", "--dynamic", expect=3)
    run = project.folder().id
    with terminal(project, "run", "flow") as person:
        person.sees(f"Run {run[:6]} of this workflow began")
        person.prompted("Start another? [y/N]", "\r")
        assert person.exit_code() == 2

    path.write_text(inserted().replace("Sweep", "Mop"))
    assert "It goes on without it. --with-edits would apply it." in project.specflow("play", expect=3).stderr
    assert "revision 2" not in project.specflow("status").stdout
    path.write_text(inserted().replace("walls", f"tent {SECRET}"))
    project.specflow("stop")

    with terminal(project, "run", "flow", "--dynamic") as person:
        person.prompted("Start? [Y/n]", "\r")
        person.sees("Enter goes on")
        path.write_text(path.read_text().replace("Sweep", "Dust"))
        person.prompted("paused:", "\r")
        person.sees("+  extra: {kind: step, session: main, prompt: Dust up.}")
        assert "[masked:API_KEY]" in person.text and SECRET not in person.text
        person.prompted("Your choice:", "apply\r")
        until(lambda: len(agent.prompts) == 4 and project.status()["status"] == "paused")
    path.write_text(inserted().replace("walls", "hut"))
    assert "from the workflow's file" in project.specflow("play", "--with-edits", expect=3).stderr
    assert agent.prompts[1:] == ["Sweep up.", "Lay the floor.", "Dust up.", "Raise the hut."]

    project.specflow("stop")
    async with start_editor(project, options={"run": {"confirm": "new"}}) as editor:  # the terminal has shown them
        assert (await editor.click(editor.open(path), "Run"))["runId"]


async def test_a_model_and_a_page_are_refused_what_they_have_not_seen(project):
    agent, path = project.fake_agent(), project.workflow(inserted())
    async with connected(project) as call:
        run = {"runId": (await call("start_run", id="flow", dynamic=True))["runId"]}
        await call("wait_for_run", **run)
        assert f"Run {run['runId']} of this workflow has the same values" in await call.refusal("start_run", id="flow")
        path.write_text(inserted().replace("walls", "tent"))
        assert "lacks an edit" in await call.refusal("control_run", **run, action="play")
        await call("control_run", **run, action="play", withoutEdits=True)
        await call("wait_for_run", **run)

        with start_site(project) as site:
            assert site.ask("unfinished", path=path)["ids"] == [run["runId"]]
            assert "No other was started" in site.ask("run", path=path, rehearse=False, beside=[])
            [edit] = site.ask("unapplied", **run)
            path.write_text(inserted().replace("walls", "hut"))
            assert "changed meanwhile" in site.ask("settleEdit", **run, edit=edit["id"], apply=True)
            [edit] = site.ask("unapplied", **run)
            site.ask("settleEdit", **run, edit=edit["id"], apply=False)
            assert site.ask("unapplied", **run) == []

        await call("control_run", **run, action="play")  # the person has decided
        await call("wait_for_run", **run)
        assert agent.prompts[1:] == ["Sweep up.", "Raise the walls."]
        path.write_text(FLOW)
        assert "is still paused" in (await call("start_run", id="flow", another=True))["notice"]


def test_an_answer_takes_an_edit_but_not_one_that_changes_its_question(project):
    agent = project.fake_agent()
    nodes = {"ask": gate(fields={"decidedBy": "human"}, ok={}, no={}), "work": step("Old."), "done": END}
    text = flow(
        {"plan": step("Plan."), **nodes},
        ["start > plan", "plan > ask", "ask.ok > work", "ask.no > done", "work > done"],
    )
    path = project.workflow(text)
    project.specflow("run", "flow", expect=3)
    path.write_text(text := text.replace("Judge.", "Think."))
    assert "Look at it again" in project.specflow("answer", "ok", "--with-edits", expect=2).stderr
    path.write_text(text.replace("Old.", "New."))
    project.specflow("answer", "ok", "--with-edits")
    assert agent.prompts == ["Plan.", "New."]
