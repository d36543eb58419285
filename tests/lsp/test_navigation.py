import json
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from lsprotocol import types

from tests.checks.bases import BASE
from tests.support import flows
from tests.support.editor import start_editor
from tests.support.waiting import eventually

TEXT = BASE.replace("opencode", "fake").replace(
    "    session: builder\n", "    session: builder\n    paths: [notes 中.md, gone]\n"
)


def at(words, text=TEXT):
    """The position of the last character of `words`."""
    before = text[: text.index(words) + len(words) - 1]
    return {"position": {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}}


def lines(found, text=TEXT):
    return [text.splitlines()[one["range"]["start"]["line"]].strip() for one in found]


@pytest.fixture
async def opened(project):
    offer = {"modes": {"availableModes": [{"id": "plan", "name": "Only reads"}]}}
    cost = {"stop": "end_turn", "with": {"usage": {"totalTokens": 1200}}}
    rules = flows.verdict("rework", times=1), flows.rule("^Review", "```\n[x](command:y) <b>", cost)
    project.fake_agent(*rules, offer=offer, entry={"env": {"SETTING": "private"}})
    (project.root / "notes 中.md").touch()
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(TEXT))

        async def ask(method, **params):
            return await editor.raw_request(
                method=f"textDocument/{method}", params={"textDocument": {"uri": uri}, **params}
            )

        yield editor, uri, ask


async def test_names_lead_to_their_definitions_and_uses(project, opened):
    _, _, ask = opened
    assert lines(await ask("definition", **at("to: review"))) == ["review:"]
    assert lines(await ask("definition", **at("<specflow_work"))) == ["outputTag: work"]
    assert lines(await ask("definition", **at("branch: give-up"))) == ["give-up:"]
    (entry,) = await ask("definition", **at("agentServerId: fake"))
    assert (entry["uri"], entry["range"]["start"]["character"]) == (project.workspace.agent_files[0].as_uri(), 19)
    assert lines(await ask("references", **at("  build:"), context={"includeDeclaration": False})) == [
        "to: build",
        "- from: build",
        "to: build",
    ]
    assert lines(await ask("documentHighlight", **at("<specflow_task"))) == ["specflow_task:", "Do <specflow_task>."]
    assert [link["target"] for link in await ask("documentLink")] == [(project.root / "notes 中.md").as_uri()]

    outline = await ask("documentSymbol")
    assert [entry["name"] for entry in outline] == ["variables", "sessions", "nodes", "edges"]
    assert [branch["name"] for branch in outline[2]["children"][3]["children"]] == ["pass", "rework", "give-up"]
    data, line, column, marked = (await ask("semanticTokens/full"))["data"], 0, 0, []
    for down, right, length in zip(data[::5], data[1::5], data[2::5], strict=True):
        line, column = line + down, right if down else column + right
        marked.append(TEXT.splitlines()[line][column : column + length])
    assert marked[:8] == [
        "specflow_task",
        "builder",
        "reviewer",
        "start",
        "build",
        "builder",
        "<specflow_task>",
        "<specflow_findings>",
    ]


async def test_hover_hints_and_completion_draw_on_the_last_run(opened):
    editor, uri, ask = opened

    async def hover(words):
        return (await ask("hover", **at(words)))["contents"]["value"]

    async def hints():
        everything = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
        return [hint["label"] for hint in await ask("inlayHint", range=everything)]

    assert "whole run" in await hover("maxTraversals")
    assert "Empty on the first pass" in await hover("<specflow_findings")
    assert "first pass" not in await hover("<specflow_work")
    assert await hints() == ["rework up to 2"]
    assert "3 to 9 agent turns" in [lens.command.title for lens in await editor.lenses(uri)]

    await editor.reaches((await editor.command("run", uri=uri, variables={"task": "paint"}))["runId"], "success")
    assert (await hover("<specflow_task")).endswith("In the last run:\n```text\npaint\n```")
    assert (await hover("<specflow_findings")).endswith("````text\n```\n[x](command:y) <b>\n````")
    assert "Modes: `plan`" in await hover("agentServerId: fake")
    assert "private" not in await hover("agentServerId: fake")
    assert re.fullmatch(r"[\d.]+s, 1,200 tokens \| rework 1 of 2", " | ".join((await hints())[-2:]))

    editor.change(uri, text := TEXT.replace("paths: [notes 中.md, gone]", "paths: [no]\n    modeId: x"))
    assert [one.code for one in await editor.diagnostics(uri)] == ["unsupported-mode"]
    assert [(one["label"], one["detail"]) for one in (await ask("completion", **at("modeId: x", text)))["items"]] == [
        ("plan", "Only reads")
    ]
    assert [one["label"] for one in (await ask("completion", **at("[no]", text)))["items"]] == ["notes 中.md"]


async def test_closed_workflows_and_agent_files_are_checked_and_follow_the_disk(project):
    def shown(path):
        publications = [one for one in editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] if one.uri == path.as_uri()]
        return [one.code for one in publications[-1].diagnostics] if publications else None

    closed, agents = project.workflow(flows.one_step()), project.workspace.agent_files[0]
    (elsewhere := project.root / "x.specflow.yaml").write_text("- a")
    async with start_editor(project) as editor:
        await eventually(lambda: (shown(closed), shown(elsewhere)) == (["unknown-agent"], ["not-a-workflow"]))
        found = await editor.raw_request(method="workspace/symbol", params={"query": "wrk"})
        assert [(one["name"], one["containerName"]) for one in found] == [("work", "flow")]
        project.agents(fake={"type": "custom", "command": "x", "evn": {}})
        elsewhere.unlink()
        await eventually(lambda: (shown(closed), shown(elsewhere), shown(agents)) == ([], [], ["unknown-key"]))

        text = json.dumps({"agent_servers": {"fake": {"type": "custon"}}}, indent=1)
        (diagnostic,) = await editor.diagnostics(editor.open(agents, text))
        assert (diagnostic.code, str(diagnostic.range)) == ("broken-agent-file", "3:3-3:9")


async def test_a_warning_can_be_relevelled_and_links_to_its_entry(project):
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(flows.one_step(session="nope")))
        link = urlsplit((await editor.diagnostics(uri))[0].code_description.href)
        assert f"### {link.fragment}\n" in Path(unquote(link.path)).read_text()
        for level, expected in (("hint", [4, 1]), ("off", [1])):
            settings = {"specflow": {"diagnostics": {"severity": {"unknown-agent": level, "unknown-session": "off"}}}}
            editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
            await eventually(
                lambda expected=expected: [one.severity for one in editor.published(uri).diagnostics] == expected
            )
