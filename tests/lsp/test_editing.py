import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support import flows
from tests.support.editor import start_editor
from tests.support.waiting import eventually

TEXT = """\
version: 2
name: "a\u2028b"
sessions: {main: {agentServerId: fake}}
nodes:
  start: {kind: start}
  a: {title: 😀中, session: main, kind: step, prompt: Go.}
edges: [{from: start, to: a}]
"""


@pytest.mark.parametrize(
    ("client", "encoding", "column"), [("visual-studio-code", "utf-16", 27), ("neovim", "utf-8", 31)]
)
async def test_diagnostics_and_completion_follow_typing(project, client, encoding, column):
    project.fake_agent()
    async with start_editor(project, client, encoding) as editor:
        uri = editor.open(project.workflow(""), TEXT.replace("\n", "\r\n"))
        assert await editor.diagnostics(uri) == []

        editor.change(uri, "i", (5, column + 1), (5, column + 3))
        (diagnostic,) = await editor.diagnostics(uri)
        assert (diagnostic.code, str(diagnostic.range)) == ("unknown-session", f"5:{column}-5:{column + 3}")
        assert diagnostic.severity == types.DiagnosticSeverity.Error

        (item,) = await editor.completions(uri, 5, column + 1)
        assert (item.text_edit.new_text, item.text_edit.range) == ("main", diagnostic.range)
        editor.change(uri, "main", (5, column), (5, column + 3))
        assert await editor.diagnostics(uri) == []


async def test_the_server_stays_up_through_bad_input(project):
    project.fake_agent()
    bad = {
        "": "empty-file",
        "- a": "not-a-workflow",
        "a:\n\tb: 1": "syntax",
        "version: 1": "version-1",
        "name: \ud800": "syntax",
        "[" * 50_000: "too-large",
        "#" * 6_000_000: "too-large",
    }
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(TEXT))
        for text, code in bad.items():
            editor.change(uri, text)
            assert [diagnostic.code for diagnostic in await editor.diagnostics(uri)] == [code]
            await editor.completions(uri, 0, 1)
            with pytest.raises(JsonRpcException, match="has errors"):
                await editor.click(uri, "Run")
        for method, params in (("textDocument/completion", {"params": {"position": 1}}), ("x/unknown", {})):
            with pytest.raises(JsonRpcException):
                await editor.raw_request(method=method, **params)
        editor.change(uri, TEXT)
        assert await editor.diagnostics(uri) == []


async def test_other_yaml_gets_no_word_and_closing_clears(project):
    async with start_editor(project) as editor:
        other = editor.open(project.root / "ci.yaml", "- [")
        ours = editor.open(project.root / "x.specflow.yaml", "- [")
        assert await editor.diagnostics(ours)
        assert not await editor.lenses(other)
        assert not await editor.completions(other, 0, 0)
        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(ours)))
        published = editor.got[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]
        await eventually(lambda: not published[-1].diagnostics)
        assert {params.uri for params in published} == {ours}


async def test_a_change_to_an_agent_file_shows_without_typing(project):
    async with start_editor(project) as editor:
        uri = editor.open(project.workflow(flows.one_step()))
        assert [diagnostic.code for diagnostic in await editor.diagnostics(uri)] == ["unknown-agent"]
        project.workspace.agent_files[1].write_text("{")
        await eventually(lambda: editor.published(uri).diagnostics[0].code == "broken-agent-file")
