"""What a person who writes a workflow can do without leaving the editor."""

import json
from contextlib import closing
from pathlib import Path

import anyio
import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcMethodNotFound

from specflow_ls.workspace.bundled import bundled_workflows
from tests.support.editor import start_editor
from tests.support.flows import rule
from tests.support.node_tools import NodeTools, put_on_path
from tests.support.questions import ENDING, SHELL
from tests.support.registry import Registry
from tests.support.waiting import PATIENCE, eventually

FLOW = """\
version: 2
sessions:
  main:
    agentServerId: fake
nodes:
  start: {kind: start}
  work:
    kind: step
    session: main
    prompt: Work.
  sign: {kind: gate, decidedBy: human, branches: {ship: {}, drop: {}}}
  done: {kind: end}
edges:
  - {from: start, to: work}
  - {from: work, to: sign}
  - {from: sign, branch: ship, to: done}
  - {from: sign, branch: drop, to: done}
"""
AGENT = (3, 20)


def entries(project):
    return json.loads(project.workspace.agent_files[0].read_text())["agent_servers"]


def picking(editor, *labels):
    left = [*labels]

    def pick(params):
        return [[item["label"] for item in params["items"]].index(left.pop(0))]

    editor.replies["specflow/pick"] = pick


async def actions_with(editor, uri, title):
    with anyio.fail_after(PATIENCE):
        while title not in (actions := await editor.actions(uri, 1)):
            await anyio.sleep(0.05)
    return actions


async def leading_on(editor, uri, marked):
    """The completions at `$0` that open a further list."""
    editor.change(uri, marked.replace("$0", ""))
    *above, line = marked[: marked.index("$0")].split("\n")
    return {item.label for item in await editor.completions(uri, len(above), len(line)) if item.command}


async def test_a_key_opens_its_values_only_if_it_has_a_list_of_them(project):
    project.fake_agent()
    project.write({"src/x.py": ""})
    path = project.workflow(FLOW)
    in_step = FLOW.replace("    session: main\n    prompt: Work.\n", "    $0\n")
    async with start_editor(project, suggest=True) as editor:
        uri = editor.open(path)
        keys = await leading_on(editor, uri, in_step)
        assert keys >= {"session", "pauseAfterRun", "promptFile", "forEach", "agent"}
        assert keys.isdisjoint(["prompt", "title", "retries", "paths", "branches", "modeId"])
        assert await leading_on(editor, uri, in_step.replace("$0", "ses$0: main")) == set()
        assert await leading_on(editor, uri, FLOW + "  - $0") >= {"from", "to"}
        assert await leading_on(editor, uri, in_step.replace("$0", "paths: [sr$0]")) == {"src/"}
        calling = FLOW.replace("{kind: end}", "{kind: call, workflow: review-branch, with: {$0}}")
        assert await leading_on(editor, uri, calling) == {"failOn"}

        editor.change(uri, FLOW)
        (tests := project.workspace.test_folders[0] / "flow.yaml").parent.mkdir()
        uri = editor.open(tests, "")
        assert await leading_on(editor, uri, "cases:\n  one:\n    expect:\n      $0") == {"status"}
        assert await leading_on(editor, uri, "cases:\n  one:\n    answers:\n      $0") == {"sign"}
    async with start_editor(project) as editor:
        assert await leading_on(editor, editor.open(path), in_step) == set()


async def test_a_name_is_checked_before_a_workflow_is_made_or_saved(project):
    project.workflow(FLOW, "review-loop")
    project.specflow("run", "review-loop", "--rehearse", expect=None)
    async with start_editor(project, ask=True) as editor:
        assert await editor.page("unusedName", id="review-loop") == "review-loop-2"
        assert await editor.page("checkName", id="mine") is None
        for name, why in {"My Flow": "Start with a letter", "review-loop": "exists", "a" * 101: "at most"}.items():
            assert why in await editor.page("checkName", id=name)

        typed = ["My Flow", "mine"]
        editor.replies["specflow/ask"] = lambda _: {"id": typed.pop(0)}
        assert (await editor.command("saveRun", runId=project.status()["id"]))["uri"].endswith("/mine.yaml")
        (again,) = editor.got["specflow/ask"][1]["variables"]
        assert again["defaultValue"] == "My Flow" and "cannot name a workflow" in again["description"]


async def test_an_unknown_agent_is_added_from_path_or_as_a_command(project):
    tools, path = NodeTools(project, "claude", "gemini"), project.workflow(FLOW)
    put_on_path(project, "mine")
    async with start_editor(project, ask=True, dialogs=True) as editor:
        (finding,) = await editor.diagnostics(uri := editor.open(path))
        assert "specflow" not in finding.message and "quick fix" in finding.message
        (title, adding), *_ = (await editor.actions(uri, *AGENT)).items()
        assert title == "Add the agent fake…"

        picking(editor, "Claude Code", "Another program…", "Claude Code", "gemini")
        assert await editor.execute(adding) is None  # the download is not agreed to
        assert tools.downloads == [] and not project.workspace.agent_files[0].exists()

        typed = ["mien --acp", "mine 'a b' --acp"]
        editor.replies["specflow/ask"] = lambda _: {"fake": typed.pop(0)}
        await editor.execute(adding)
        assert "was not found" in editor.got["specflow/ask"][1]["variables"][0]["description"]
        await editor.actions(uri, *AGENT)  # a request sees the new agent before the server's own look at the disk
        await eventually(lambda: not editor.published(uri).diagnostics, "the warning to go")
        with pytest.raises(JsonRpcException, match="already defined"):
            await editor.execute(adding)

        editor.replies["specflow/confirm"] = lambda _: "Add"
        await editor.command("addAgent", uri=project.root.as_uri(), id="claude")
        await editor.command("addAgent", uri=project.root.as_uri(), id="gemini")
        assert editor.got["specflow/pick"][-1]["items"][0]["label"] == "gemini"
        assert entries(project)["fake"] == {"type": "custom", "command": "mine", "args": ["a b", "--acp"]}
        assert [entry["command"] for entry in entries(project).values()] == ["mine", "npx", "gemini"]
        assert len(tools.downloads) == 1

        editor.open(project.workspace.agent_files[0], "{}")
        with pytest.raises(JsonRpcException, match=r"Save agent-servers\.json first"):
            await editor.command("addAgent", uri=project.root.as_uri(), id="other")


async def test_a_typed_command_that_may_hold_a_secret_is_kept_out_of_git(project):
    project.workflow(FLOW)
    project.use_git()
    put_on_path(project, "mine")
    lines = ["--api-key hunter2", "--url https://me:hunter2@localhost", "hunter2-0123456789abcdef", "--model x-4"]
    async with start_editor(project, ask=True, dialogs=True) as editor:
        for name, line in zip("abcd", lines, strict=True):
            picking(editor, "Another program…")
            editor.replies["specflow/ask"] = lambda _, answer={name: f"mine {line}"}: answer
            await editor.command("addAgent", uri=project.root.as_uri(), id=name)
    assert [*entries(project)] == ["d"]
    assert project.workspace.agent_files[1].read_text().count("hunter2") == 3
    project.git("add", "-A")
    assert "hunter2" not in project.git("diff", "--cached")


async def test_a_code_action_allows_only_what_has_been_shown_whole(project):
    project.fake_agent(
        rule("Work", {"permission": {"title": "Bash", "rawInput": {"command": ENDING}}}, {"permission": SHELL})
    )
    path = project.workflow(FLOW)
    async with start_editor(project, without=["code_lens"]) as editor:
        uri = editor.open(path)
        await editor.execute((await editor.actions(uri, 1))["Run"])
        for question in ("q1", "q2"):
            reading, yes = f"work: Read and answer… ({question})", f"work: Answer Yes ({question})"
            actions = await actions_with(editor, uri, reading)
            assert [one for one in actions if "Answer" in one] == [f"work: Answer No ({question})"]

            editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(True)
            await editor.execute(actions[reading])
            actions = await actions_with(editor, uri, yes)
            assert ENDING in (project.folder().path / f"question-{question}.diff").read_text("utf-8")
            await editor.execute(actions[yes])


async def test_an_unknown_agent_is_added_from_the_registry_and_then_runs(project):
    with closing(Registry(project)) as registry:
        registry.publish(binary={})
        async with start_editor(project, dialogs=True) as editor:
            picking(editor, *["From the ACP registry…", "fake"] * 2)
            editor.replies["specflow/confirm"] = lambda _: "Add"
            with pytest.raises(JsonRpcException, match="no build"):
                await editor.command("addAgent", uri=project.root.as_uri(), id="fake")
            assert entries(project) == {}

            registry.publish_binary("agent", registry.script)
            for kept in (project.base / "home").rglob("registry-*.json"):
                kept.unlink()
            await editor.command("addAgent", uri=project.root.as_uri(), id="fake")
            assert f"{registry.url}/agent" in editor.got["specflow/confirm"][-1]["detail"]
        project.specflow("run", "flow")


async def test_no_finding_sends_the_editor_to_a_terminal_and_no_untrusted_folder_gets_an_agent(project):
    put_on_path(project, "opencode")
    path = project.workflow(FLOW.replace("fake", "your-agent"))
    async with start_editor(project) as editor:
        (old,) = await editor.diagnostics(editor.open(project.workflow("version: 1\n", "old")))
        (placeholder,) = await editor.diagnostics(uri := editor.open(path))
        assert "specflow" not in old.message + placeholder.message
        await editor.execute((await editor.actions(uri, *AGENT))["Set up agents…"])
        assert [*entries(project)] == ["opencode"]
    async with start_editor(project, options={"trusted": False}) as editor:
        actions = await editor.actions(editor.open(path, FLOW), *AGENT)
        assert actions and not any(actions.values())
        with pytest.raises(JsonRpcException, match="not trusted"):
            await editor.command("addAgent", uri=project.root.as_uri(), id="fake")


async def test_an_editor_without_lenses_or_dialogs_runs_and_answers_by_code_actions(project):
    def refuse(_):
        raise JsonRpcMethodNotFound("window/showMessageRequest")

    project.fake_agent()
    path = project.workflow(FLOW)
    async with start_editor(project, without=["code_lens"]) as editor:
        editor.replies[types.WINDOW_SHOW_MESSAGE_REQUEST] = refuse
        editor.replies[types.WINDOW_SHOW_DOCUMENT] = lambda _: types.ShowDocumentResult(True)
        editor.client.report_server_error = lambda *_: None  # or the refusal would end the session
        uri = editor.open(path)
        assert await editor.actions(uri, 1, triggerKind=types.CodeActionTriggerKind.Automatic.value) == {}
        assert await editor.actions(uri, 1, only=["quickfix"]) == {}
        assert [*await editor.actions(uri, 1)][:2] == ["Rehearse", "Run"]
        with pytest.raises(JsonRpcException):
            await editor.command("play", runId="none")
        assert "There are no runs" in editor.messages[-1]
        run_id = (await editor.execute((await editor.actions(uri, 1))["Run"]))["runId"]
        await eventually(lambda: any("Use a code action" in one for one in editor.messages), "the question")
        answer = (await editor.actions(uri, 1))["sign: Answer ship"]
        await editor.execute(answer)
        await editor.reaches(run_id, "success")

        assert await editor.command("addAgent", uri=project.root.as_uri(), id="new") is None
        await eventually(lambda: '"new": {"type": "custom"' in editor.messages[-1], "the entry to write")
    async with start_editor(project) as editor:
        assert "Run" not in await editor.actions(editor.open(path), 0)


async def test_the_bundled_workflows_are_templates_and_can_be_called(project):
    project.fake_agent()
    project.use_git({"Makefile": "test:\n\ttrue\n"})
    path, bundled = project.workflow(FLOW), bundled_workflows()
    assert len(bundled) == 5
    async with start_editor(project) as editor:
        uri, templates = editor.open(path), await editor.page("templates")
        for name, file in bundled.items():
            editor.change(uri, FLOW.replace("  done: {kind: end}", f"  done:\n    kind: call\n    workflow: {name}"))
            at = types.TextDocumentIdentifier(uri), types.Position(13, 16)
            (offered,) = (item for item in await editor.completions(uri, 13, 16) if item.label == name)
            assert offered.detail.endswith("bundled") and offered.documentation == templates[name] != ""
            hover = await editor.client.text_document_hover_async(types.HoverParams(*at))
            assert templates[name].split()[1] in hover.contents.value and "Outputs" in hover.contents.value
            (place,) = await editor.client.text_document_definition_async(types.DefinitionParams(*at))
            assert place.uri == file.as_uri()
            assert {one.code for one in await editor.diagnostics(uri)} <= {"missing-input"}

            made = await editor.page("create", id=f"my-{name}", template=name)
            assert await editor.diagnostics(editor.open(Path(made["path"]))) == []

        # Following the link opens the file, which must not cost the call the project's agents and test command.
        editor.open(file := bundled["fix-tests"])
        editor.change(uri, FLOW.replace("{kind: end}", "{kind: call, workflow: fix-tests, with: {rounds: 1}}"))
        assert await editor.diagnostics(uri) == []
        at = types.TextDocumentIdentifier(uri), types.Position(11, 52)
        (place,) = await editor.client.text_document_definition_async(types.DefinitionParams(*at))
        assert file.read_text().split("\n")[place.range.start.line] == "  specflow_rounds:"
