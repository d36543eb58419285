"""Calls and items through a real server: across files, and in a run."""

from pathlib import Path

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from specflow_ls.lsp.documents import path_of
from tests.ide.test_calls import JUDGE, ONE, TELL, TOP
from tests.lsp.going_back import desk
from tests.lsp.test_prompt_files import ask
from tests.support.editor import start_editor
from tests.support.flows import END, call, chain, flow, gate, rule, sh, step, variables
from tests.support.waiting import eventually

FIX, ALL, PROMPT = '"fix"', '"all"', '"prompt"'


def three_files(project):
    project.fake_agent()
    texts = {"flow": TOP, "one": ONE, "judge": JUDGE.replace("prompt: Look.", "promptFile: look.md")}
    paths = [project.workflow(text.replace("opencode", "fake"), name) for name, text in texts.items()]
    paths[0].with_name("tell.md").write_text(TELL)
    paths[0].with_name("look.md").write_text("Look.")
    return paths


def at(path, word):
    before = path.read_text().partition(word)[0]
    return path.as_uri(), before.count("\n"), len(before.rpartition("\n")[2])


def written(places):
    """Each file's name, with what stands there."""
    found = []
    for place in places:
        path, (start, end) = (
            path_of(place["uri"]),
            (place["range"][one] for one in ("start", "end")),
        )
        found.append(
            f"{path.stem} {path.read_text().splitlines()[start['line']][start['character'] : end['character']]}"
        )
    return found


async def errors_become(editor, uri, *codes):
    def errors():
        said = [one for one in editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] if one.uri == uri]
        return said and sorted({one.code for one in said[-1].diagnostics if one.severity == 1}) == [*codes]

    await eventually(errors, f"the errors {codes}")


async def test_a_closed_callers_errors_follow_the_files_two_calls_below(project):
    top, _, judge = three_files(project)
    judge.rename(away := judge.with_suffix(".away"))
    async with start_editor(project) as editor:
        await errors_become(editor, top.as_uri(), "error-in-called")
        away.rename(judge)
        await errors_become(editor, top.as_uri())
        editor.change(uri := editor.open(judge), judge.read_text().replace("score", "mark"))
        await errors_become(editor, top.as_uri(), "unknown-field")
        editor.change(uri, judge.read_text())
        await errors_become(editor, top.as_uri())
        editor.open(judge.with_name("look.md"), "<specflow_start.stats>")
        await errors_become(editor, top.as_uri(), "error-in-called")


async def test_definition_references_and_rename_cross_files(project):
    top, one, judge = three_files(project)
    everything = {"context": {"includeDeclaration": True}}
    async with start_editor(project) as editor:
        uri = editor.open(top)
        for word, place in {
            "one\n": "one ",
            "test: <": "one specflow_test",
            "worker:": "one worker",
            "verdict.score": "one verdict",
            "score": "judge score",
            "item.file": "flow forEach",
            "file !=": "flow file",
            "fix\n": "flow fix",
            "helper\n": "flow helper",
        }.items():
            assert written(await ask(editor, "definition", *at(top, word))) == [place]
        assert one.as_uri() in [link["target"] for link in await ask(editor, "documentLink", uri, 0, 0)]
        found = await editor.completions(*at(top, "one\n"))
        assert [(item.label, item.detail) for item in found[:2]] == [("judge", None), ("one", "Fixes one test.")]

        uses = ["judge score", "flow score", "tell score"]
        assert written(await ask(editor, "references", *at(top, "score"), **everything)) == uses
        editor.open(one)
        assert written(await ask(editor, "references", *at(one, "version"), **everything)) == ["flow one"] * 2
        for place in (at(top, "verdict"), at(one, "verdict")):
            changes = (await ask(editor, "rename", *place, newName="said"))["changes"]
            assert {Path(key).stem: len(edits) for key, edits in changes.items()} == {"one": 1, "flow": 2, "tell": 1}

        moves = [(one, one.with_name("single.yaml")), (judge, judge.parent / "parts/judge.yaml")]
        files = [{"oldUri": old.as_uri(), "newUri": new.as_uri()} for old, new in moves]
        changes = (await editor.raw_request(method="workspace/willRenameFiles", params={"files": files}))["changes"]
        assert [[edit["newText"] for edit in edits] for edits in changes.values()] == [
            ["single"] * 2,
            ['"./parts/judge.yaml"'],
        ]


async def test_a_workflow_outside_the_workspace_is_shown_but_never_edited(project):
    top, one, judge = three_files(project)
    (home := project.base / "home" / one.parent.relative_to(project.root)).mkdir(parents=True)
    for path in (one, judge, one.with_name("look.md")):
        path.rename(home / path.name)
    async with start_editor(project) as editor:
        editor.open(top)
        assert [place["uri"] for place in await ask(editor, "definition", *at(top, "score"))] == [
            (home / judge.name).as_uri()
        ]
        with pytest.raises(JsonRpcException, match=r"one\.yaml, which is no file of this workspace"):
            await ask(editor, "rename", *at(top, "test: <"), newName="name")


def picking(editor, *labels):
    left = iter(labels)
    editor.replies["specflow/pick"] = lambda asked: [[row["label"] for row in asked["items"]].index(next(left))]


def rows(editor):
    return [f"{row['label']} {row['description']}" for row in editor.got["specflow/pick"][-1]["items"]]


async def test_a_failed_item_shows_and_each_item_can_be_picked(project):
    fails = rule("Fix b", {"stop": "refusal"}, times=1)
    agent = project.fake_agent(fails, *(rule(f"Fix {name}", sh(f"echo > {name}.txt")) for name in "ac"))
    project.use_git({"code.txt": ""})
    project.workflow(chain({"fix": step("Fix <specflow_item>.", forEach=[*"abc"], continueOnError=True)}))
    async with desk(project, terminal=True) as at:
        editor, run = at.editor, (await at.click("version", "Run"))["runId"]
        await editor.reaches(run, "success")
        assert await at.titles(FIX) == [
            "⚠ success · 2 of 3 done, 1 failed",
            "Changes…",
            "Resume…",
            "Run item fix/1 again",
            "Run an item again…",
            "Run again from here",
            "Undo from here",
        ]
        assert f"⚠ Run {run[:6]}: success · 1 item failed" in await at.titles("version")
        ending = await eventually(lambda: [one for one in editor.messages if "1 item failed: fix/1." in one])
        assert "error edge" not in ending[0]
        assert editor.got["specflow/runStatus"][-1]["failedItems"] == 1
        assert [editor.got["specflow/items"][-1][key] for key in ("nodeId", "done", "failed")] == ["fix", 2, 1]

        picking(editor, "fix/2", "fix/0", "fix/2")
        shown = await at.click(FIX, "Changes…")
        assert (shown["nodeId"], [one["path"] for one in shown["changes"]]) == ("fix/2", ["c.txt"])
        assert [row.split()[0] for row in rows(editor)] == ["All", "fix/0", "fix/2"]
        assert "fix/0/main" in (await at.click(FIX, "Resume…"))["name"]
        assert rows(editor)[0].startswith("fix/1 ✗ error · b · ")
        await at.click(PROMPT, "Try…")
        compared = (await eventually(lambda: editor.got["specflow/comparison"]))[0]
        assert (compared["attempt"]["nodeId"], compared["texts"][1]["attempt"]) == ("fix/2", "Fix <specflow_item>.")
        await at.shows(PROMPT, lambda titles: "Compare" in titles)

        before = len(agent.prompts)
        at.editor.replies["specflow/confirm"] = lambda asked: asked["choices"][-1]
        again = (await at.click(FIX, "Run item fix/1 again"))["runId"]
        await editor.reaches(again, "success")
        assert [prompt[:6] for prompt in agent.prompts[before:]] == ["Fix b."]
        assert (await at.titles(FIX))[0] == "✓ success · 3 of 3 done"


async def test_questions_from_inside_are_answered_while_the_run_goes_on(project):
    agent = project.fake_agent(rule("Fix c", {"wait": "c"}))
    nodes = {"work": step("Fix <specflow_name>."), "ask": gate(fields={"decidedBy": "human"}, ok={}), "done": END}
    edges = ["start > work", "work > ask", "ask.ok > done"]
    project.workflow(flow(nodes, edges, {"main": {"workspace": "read-only"}}, variables=variables(name=None)), "one")
    project.workflow(
        chain({"fix": call("one", {"name": "<specflow_item>"}, forEach=[*"abc"], maxParallel=3)}, {}), "each"
    )
    project.workflow(chain({"all": call("each")}, {}))
    async with desk(project) as at:
        editor, run = at.editor, (await at.click("version", "Run"))["runId"]
        await at.shows(ALL, lambda titles: "at fix (0 of 3 done, 1 at work, 2 waiting)" in "".join(titles[:1]))
        assert editor.statuses(run) == ["running"]
        asked = editor.got[types.WINDOW_SHOW_MESSAGE_REQUEST]
        await eventually(lambda: len(asked) == 2)
        assert any("item all/fix/1 waits." in one.message for one in asked)

        editor.replies["specflow/pick"] = lambda asked: [
            ["fix/1" in row["label"] for row in asked["items"]].index(True)
        ]
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = lambda asked: asked.actions[0]
        await at.click(ALL, "All 2 questions…")
        await at.shows(ALL, lambda titles: "1 of 3 done" in titles[0])
        await at.click(ALL, "Answer ok for all/fix/0/ask")
        agent.release("c")
        await editor.reaches(run, "success")
        assert "all/fix/2/work" in {one["nodeId"] for one in editor.got["specflow/output"]}
