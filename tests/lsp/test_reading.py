"""Reading a run from its lenses, and after a reload."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.lsp.going_back import desk
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.flows import rule, sh, verdict
from tests.support.waiting import eventually

BUILD = '"build": {'


def text_at(result):
    return Path(unquote(urlsplit(result["uri"]).path)).read_text("utf-8")


async def test_a_looping_step_shows_its_total_and_each_activations_prompt_reply_and_diff(project):
    project.use_git({"a.txt": "old\n"})
    project.fake_agent(
        rule("^Build", sh("echo one > a.txt; echo b > b.txt; echo gone > c.txt"), "Built.\n# No heading", times=1),
        rule("^Build", sh("echo two > a.txt; rm c.txt"), "Built again.", times=1),
        rule("^Build", "Nothing to do."),
        verdict("rework", times=2),
        rule("^Review", "Do more."),
    )
    project.workflow(flows.review_loop())
    project.specflow("run", "flow")
    async with desk(project) as at:
        total = await at.click(BUILD, "2 files changed in all")
        assert ([one["path"] for one in total["changes"]], total["activation"]) == (["a.txt", "b.txt"], None)
        _, third, second, first = text_at(await at.click(BUILD, "✓ success · 3 activations")).split("\n\n\n# ")
        assert "## Reply\n    Nothing to do." in third and "## Changes" not in third
        assert "## Prompt\n    Build. <findings>Do more.</findings>" in second and "\n-one\n+two\n" in second
        assert first.startswith("Activation 1: success") and "    Built.\n    # No heading" in first
        assert "\n-old\n+one\n" in first and "Do more" not in first

        again = await at.editor.command("continue", runId=total["runId"], activation=2, **{"from": "build"})
        await at.editor.reaches(again["runId"], "success")
        text = text_at(await at.editor.command("showActivations", runId=again["runId"], node="build"))
        assert text.count("## Reply") == 2 and "Built again." not in text
    assert "--total" in project.specflow("diff", total["runId"], "build").stderr
    assert "\n-old\n+two\n" in project.specflow("diff", total["runId"], "build", "--total").stdout


async def test_an_error_stands_after_every_button_and_opens_whole(project):
    project.use_git({"a.txt": ""})
    project.fake_agent(rule("Work", {"error": {"code": -32603, "message": "Boom " * 80 + "end"}}))
    project.workflow(
        "version: 2\nsessions: {main: {agentServerId: fake}}\nedges: [{from: start, to: work}]\nnodes:\n"
        "  start: {kind: start}\n  work: {kind: step, session: main, prompt: Work.}\n"
    )
    project.specflow("run", "flow", expect=1)
    async with desk(project) as at:
        lenses = sorted(await at.editor.lenses(at.uri), key=lambda lens: lens.range.start.character)
        for key, button in (("version", "Continue"), ("work: {", "Resume")):
            *buttons, error = (one.command.title for one in lenses if one.range.start.line == at.line(key))
            assert button in buttons and "Boom" in error and "Boom" not in "".join(buttons)
            assert "Boom end" in text_at(await at.click(key, error))
    async with desk(project, options={"trusted": False}) as at:
        assert (await at.titles("work: {"))[0] == "✗ error"


async def test_the_status_of_a_list_leads_to_an_items_command_and_what_it_printed(project):
    each = flows.command(["cat", "<specflow_item>"], forEach=["a.txt", "none.txt"], continueOnError=True)
    project.write({"a.txt": "Alpha"})
    project.workflow(flows.chain({"each": each}, {}))
    project.specflow("run", "flow")
    async with desk(project) as at:
        [status, *_] = await at.titles('"each"')
        for label, wanted in (("each/0", "## Command\n    cat a.txt\n\n## Printed\n    Alpha"), ("All", "## Output")):
            at.editor.replies["specflow/pick"] = lambda asked, label=label: [
                place for place, one in enumerate(asked["items"]) if one["label"].startswith(label)
            ]
            assert wanted in text_at(await at.click('"each"', status))


async def test_a_new_server_tells_what_was_said_and_goes_on_from_there(project):
    agent = project.fake_agent(rule("First", "One."), rule("Second", "Half ", {"wait": "go"}, "done."))
    project.workflow(flows.two_steps())
    run = project.start()
    await eventually(lambda: "Half" in project.folder().log.read_text() if project.folder().log.exists() else False)
    async with start_editor(project, history=True) as editor:
        [history] = await eventually(lambda: editor.got["specflow/history"])
        agent.release("go")
        await editor.reaches(run, "success")
    said = [(one["output"]["nodeId"], one["output"]["text"]) for one in history["messages"] if "output" in one]
    assert said == [("first", "One."), ("second", "Half ")]
    assert [one["text"] for one in editor.got["specflow/output"]] == ["done."]
