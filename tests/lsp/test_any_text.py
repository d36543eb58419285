"""Types the samples in, edits them at random, and asks a real server for everything at the cursor."""

import random
import re
from collections import Counter

import pytest
from pygls.exceptions import JsonRpcException

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.ide.trials import hides_errors
from specflow_ls.syntax.lines import line_around
from specflow_ls.workspace.agent_files import read_agents
from tests.support.editor import start_editor
from tests.support.project import SAMPLES
from tests.support.seeds import cases
from tests.support.styles import STYLES

AT_CURSOR = ["completion", "hover", "definition", "references", "documentHighlight", "prepareRename", "codeAction"]
WHOLE = ["codeLens", "documentSymbol", "documentLink", "semanticTokens/full", "inlayHint"]
JUNK = [*":-#{}[]\"'|>&*<, \t\n", "\r\n", "😀", "中", "\u2028", "\x0c", "  ", "<specflow_", "<<: ", "null", "- ", "x"]
BURST = 7  # characters typed between two requests
TEXTS = {path.stem: path.read_text() for path in sorted(SAMPLES.glob(".aflow/.specflow/agentflow/agentflows/*.yaml"))}


class Buffer:
    """The client's side, with its own arithmetic for UTF-16."""

    def __init__(self, editor, path, facts):
        self.editor, self.facts, self.text = editor, facts, ""
        self.uri = editor.open(path, "")

    def position(self, offset):
        *above, line = re.split("\r\n|\r|\n", self.text[:offset])
        return {"line": len(above), "character": len(line.encode("utf-16-le")) // 2}

    def offset(self, position):
        lines = re.findall("[^\r\n]*(?:\r\n|\r|\n|$)", self.text)
        units = lines[position["line"]].rstrip("\r\n").encode("utf-16-le")
        assert position["character"] * 2 <= len(units), "a position lies outside the text"
        return len("".join(lines[: position["line"]])) + len(units[: position["character"] * 2].decode("utf-16-le"))

    def replace(self, start, end, new):
        self.editor.change(self.uri, new, *(tuple(self.position(at).values()) for at in (start, end)))
        self.text = self.text[:start] + new + self.text[end:]

    def edited(self, edits):
        text = self.text
        for edit in reversed(edits):
            text = (
                text[: self.offset(edit["range"]["start"])]
                + edit["newText"]
                + text[self.offset(edit["range"]["end"]) :]
            )
        return text

    def check_positions(self, value):
        if isinstance(value, dict) and "character" in value:
            self.offset(value)
        elif isinstance(value, dict | list) and "agent-servers" not in str(
            isinstance(value, dict) and value.get("uri")
        ):
            for item in value.values() if isinstance(value, dict) else value:
                self.check_positions(item)

    async def ask(self, method, offset, **more):
        cursor = self.position(offset)
        span = {"start": self.position(0) if method == "inlayHint" else cursor, "end": cursor}
        context = {"includeDeclaration": True, "diagnostics": [], "triggerKind": 1}
        params = {"textDocument": {"uri": self.uri}, "position": cursor, "range": span, "context": context, **more}
        result = await self.editor.raw_request(method=f"textDocument/{method}", params=params)
        self.check_positions(result)
        return result

    def codes(self, text, *severities):
        return Counter(
            one.code for one in analyse(text, self.facts).findings if one.severity in severities or not severities
        )

    def marked(self, text, code):
        """Each such finding's message, with the line that it is on."""
        found = (one for one in analyse(text, self.facts).findings if one.code == code)
        return Counter((one.message, text[slice(*line_around(text, one.span.start))]) for one in found)

    async def ask_everything(self, offset):
        results = {method: await self.ask(method, offset) for method in AT_CURSOR + WHOLE}
        for action in (one for one in results["codeAction"] if "command" not in one):
            if "changes" not in action["edit"]:
                continue  # it creates a prompt file
            text = self.edited(action["edit"]["changes"][self.uri])
            fixed = [diagnostic["code"] for diagnostic in action.get("diagnostics", ())]
            new_errors = self.codes(text, "error") - self.codes(self.text, "error")
            if fixed and hides_errors(fixed[0]):  # whose fix may uncover any error, also one of its own kind
                assert "syntax" not in new_errors, action["title"]
                assert self.marked(self.text, fixed[0]) - self.marked(text, fixed[0]), action["title"]
            else:
                assert not new_errors, action["title"]
                assert all(self.codes(text)[code] < self.codes(self.text)[code] for code in fixed), action["title"]
        if results["prepareRename"]:
            try:
                edits = (await self.ask("rename", offset, newName="renamed"))["changes"][self.uri]
            except JsonRpcException as refusal:
                assert refusal.code == -32803
            else:
                assert not self.codes(self.edited(edits)) - self.codes(self.text)

    async def check_diagnostics(self):
        """They can agree only if the server's copy equals ours."""
        shown = [
            (one.code, self.offset({"line": one.range.start.line, "character": one.range.start.character}))
            for one in await self.editor.diagnostics(self.uri)
        ]
        assert shown == [(one.code, one.span.start) for one in analyse(self.text, self.facts).findings]


@pytest.mark.parametrize("name", TEXTS)
async def test_typing_a_sample_and_then_mangling_it(project, name):
    project.agents(opencode={"type": "custom", "command": "opencode"})
    rng = random.Random(name)
    async with start_editor(project, encoding="utf-16") as editor:
        buffer = Buffer(
            editor, project.workflow(""), Facts(read_agents(project.workspace), file_exists=lambda _: False)
        )
        methods = AT_CURSOR + WHOLE
        for burst, offset in enumerate(range(0, len(TEXTS[name]), BURST)):
            buffer.replace(offset, offset, TEXTS[name][offset : offset + BURST])
            await buffer.ask(methods[burst % len(methods)], len(buffer.text))
            if burst % 41 == 0:
                await buffer.ask_everything(len(buffer.text))
        assert await editor.diagnostics(buffer.uri) == []

        for round in range(cases(20)):
            if round % 4 == 0:
                buffer.replace(0, len(buffer.text), rng.choice(list(STYLES.values()))(TEXTS[name]))
            word = rng.choice(list(re.finditer(r"[\w-]+|(?m:^.*\n)|$", buffer.text)))
            start, end = rng.choice([word.span(), (word.end(),) * 2, (word.start(),) * 2])
            buffer.replace(start, end, new := rng.choice(["", "".join(rng.choices(JUNK, k=rng.randint(1, 2)))]))
            await buffer.check_diagnostics()
            findings = analyse(buffer.text, buffer.facts).findings
            await buffer.ask_everything(rng.choice(findings).span.start if findings and round % 2 else start + len(new))
