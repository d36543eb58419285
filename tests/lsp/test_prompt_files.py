"""Prompt files as documents, and names across files, through a real server."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.lsp.test_side_files import codes_become
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.flows import END, rule, step
from tests.support.waiting import eventually

FLOW = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  triage:
    kind: step
    session: main
    prompt: Judge.
    outputSchema: {properties: {severity: {enum: [low, high]}}}
  fix:
    kind: step
    session: main
    promptFile: prompts/fix.txt
edges:
  - {from: start, to: triage}
  - {from: triage, to: fix, when: triage.output.severity == 'high'}
"""
RIGHT = "Fix\r\nthe <specflow_triage.output.severity> one.\r\n"
WRONG = RIGHT.replace("severity", "severty")
TESTS = ".aflow/.specflow/agentflow/tests/flow.yaml"


def ask(editor, method, uri, line, column, **more):
    at = {"line": line, "character": column}
    params = {"textDocument": {"uri": uri}, "position": at, "range": {"start": at, "end": at}, **more}
    return editor.raw_request(method=f"textDocument/{method}", params=params)


def start_of(place):
    return place["range"]["start"]["line"], place["range"]["start"]["character"]


async def test_a_prompt_file_follows_the_disk_and_its_buffer(project):
    agent = project.fake_agent(rule("Judge", json.dumps({"severity": "high"})))
    path = project.workflow(FLOW)
    file, flow = path.parent / "prompts/fix.txt", path.as_uri()
    project.write({TESTS: "cases:\n  one: {replies: {triage: {json: {severity: low}}}}\n"})
    async with start_editor(project, promptFiles=True) as editor:
        await codes_become(editor, flow, "bad-prompt-file")
        create = (await ask(editor, "codeAction", editor.open(path), 13, 20, context={"diagnostics": []}))[0]
        assert create["edit"]["documentChanges"][0] == {"kind": "create", "uri": file.as_uri()}
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(flow)))
        file.parent.mkdir()
        file.write_bytes(WRONG.encode())
        await codes_become(editor, file.as_uri(), "unknown-field")  # while both are closed
        asked = await eventually(lambda: editor.registration(types.TEXT_DOCUMENT_DID_CHANGE))
        assert asked.register_options["documentSelector"][0]["pattern"].endswith("/prompts/fix.txt")

        uri = editor.open(file, WRONG)
        (fault,) = await editor.diagnostics(uri)
        (named,) = await editor.diagnostics(editor.open(path))
        assert (fault.range.start.line, fault.range.start.character, named.range.start.line) == (1, 28, 13)
        assert named.related_information[0].location == types.Location(uri, fault.range)
        for where in ((uri, 1, 30), (flow, 13, 20)):
            fix = (await ask(editor, "codeAction", *where, context={"diagnostics": []}))[0]
            assert {key: start_of(edit) for key, (edit,) in fix["edit"]["changes"].items()} == {uri: (1, 28)}
        assert [one.label for one in await editor.completions(uri, 1, 28)] == ["severity"]

        editor.change(uri, RIGHT)
        await codes_become(editor, flow)
        assert await editor.diagnostics(uri) == []
        await editor.reaches((await editor.command("run", uri=flow))["runId"], "success")
        assert agent.prompts[-1] == "Fix\nthe high one."
        assert "In the last run:\n```text\nhigh" in (await ask(editor, "hover", uri, 1, 30))["contents"]["value"]
        assert "**true**" in (await ask(editor, "hover", flow, 16, 30))["contents"]["value"]
        assert [(one["uri"], start_of(one)) for one in await ask(editor, "definition", uri, 1, 30)] == [(flow, (9, 32))]
        assert [one["uri"] for one in await ask(editor, "definition", flow, 13, 20)] == [uri]
        assert [one["target"] for one in await ask(editor, "documentLink", flow, 0, 0)] == [uri]
        tests = editor.open(project.root / TESTS)
        changes = (await ask(editor, "rename", tests, 1, 36, newName="weight"))["changes"]
        starts = {key: [*map(start_of, edits)] for key, edits in changes.items()}
        assert starts == {flow: [(9, 32), (16, 48)], uri: [(1, 28)], tests: [(1, 34)]}

        (linked := project.workspace.workflow_folders[0] / "linked").symlink_to("prompts")
        twin = FLOW.replace("prompts/", f"{linked.name}/") + "broken: [\n"
        await editor.diagnostics(editor.open(project.workflow(twin, "twin")))
        with pytest.raises(JsonRpcException, match=r"twin\.yaml uses too"):
            await ask(editor, "rename", flow, 5, 4, newName="judge")
        other = editor.open(project.root / "notes.md", WRONG)
        assert await editor.completions(other, 1, 28) is None and await ask(editor, "hover", other, 1, 20) is None

        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))
        await codes_become(editor, uri, "unknown-field")
        file.unlink()
        await codes_become(editor, flow, "bad-prompt-file")
        await codes_become(editor, uri)


async def test_a_run_starts_with_chosen_agents_and_its_draft_keeps_its_prompts(project):
    second = project.fake_agent(name="second")
    text = FLOW.replace("prompt: Judge.", "prompt: Judge <specflow_n>.\n    pauseAfterRun: true").replace(
        ", when", "} #"
    )
    text = text.replace("    outputSchema", "    #") + "variables: {specflow_n: {schema: {type: integer}}}\n"
    path = project.workflow(text)
    project.write({project.workspace.relative(file := path.parent / "prompts/fix.txt"): "Fix."})
    answers = {"agent main": "second", "model main second": "", "specflow_n": "7"}
    async with start_editor(project, ask=True) as editor:
        editor.replies["specflow/ask"] = lambda asked: {one["name"]: answers[one["name"]] for one in asked["variables"]}
        run = (await editor.command("run", uri=path.as_uri(), choose=True))["runId"]
        await editor.reaches(run, "paused")
        assert second.prompts == ["Judge 7."]
        agents, _, number = (asked["variables"][0]["schema"] for asked in editor.got["specflow/ask"])
        assert agents == {"enum": ["second"]}
        checks = ({"method": "specflow/checkValue", "params": {"schema": number, "value": one}} for one in "7x")
        assert [await editor.raw_request(**check) for check in checks] == [None, "The value must be integer."]

        file.unlink()
        draft = Path(unquote(urlsplit((await editor.command("editRun", runId=run))["uri"]).path))
        assert [one.code for one in await editor.diagnostics(editor.open(draft))] == ["unknown-agent"]


async def test_the_last_message_names_a_handled_failure_and_another_agent_can_go_on(project):
    project.fake_agent(rule("Judge", {"error": {"code": -32603, "message": "No credit."}}))
    nodes = {"triage": step("Judge."), "done": END}
    path = project.workflow(flows.flow(nodes, ["start > triage", "triage > done", "triage.error > done"]))
    async with start_editor(project) as editor:
        run = (await editor.command("run", uri=(uri := editor.open(path))))["runId"]
        said = await eventually(lambda: next((one for one in editor.messages if "success" in one), None))
        assert 'Step "triage" failed, and took its error edge' in said and "No credit." in said
        assert any("failed, and took its error edge" in lens.command.title for lens in await editor.lenses(uri))
        second = project.fake_agent(name="second")
        again = await editor.command("continue", runId=run, agents={"": "second"}, **{"from": "triage"})
        await editor.reaches(again["runId"], "success")
        assert "Judge." in second.prompts[-1]
