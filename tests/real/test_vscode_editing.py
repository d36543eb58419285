"""Editing a paused run, and handing a workflow to the agent, in real VS Code."""

import re

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.editing import FLOW, WITH_EXTRA
from tests.support.flows import rule
from tests.support.waiting import until

pytestmark = needs_vscode

TOP = "version: 2"
SETTINGS = {"editor.autoClosingBrackets": "never", "editor.quickSuggestions": False}
SETTINGS |= {"editor.suggestOnTriggerCharacters": False, "chat.disableAIFeatures": False}


def test_a_past_node_is_refused_and_an_inserted_step_runs(project):
    agent = project.fake_agent(rule("Adapt the workflow", "What is to change?"))
    path = project.workflow(FLOW)
    project.specflow("run", "flow", "--dynamic", expect=3)
    with start_vscode(project, path, settings=SETTINGS, size=(1600, 1100)) as code:
        code.click_lens(TOP, "Edit run")
        expect(code.editor).to_contain_text("revision 1.")
        code.go_to_end_of("prompt: Lay the floor.")
        code.type("!")
        expect(code.errors).to_have_count(1)
        code.press("Control+s")
        expect(code.messages.filter(has_text="The edit is refused")).to_contain_text('Line 10: Step "first" has run')
        code.screenshot("edit-refused")
        code.press("Backspace")

        code.go_to_end_of("done: {kind: end}")
        code.type("\nextra: {kind: step, session: main, prompt: Sweep up.}")
        code.go_to_end_of("{from: first, to: second}")
        code.press(*["Backspace"] * len("second}"))
        code.type("extra}\n- {from: extra, to: second}")
        expect(code.errors).to_have_count(0)
        code.press("Control+s")
        expect(code.messages.filter(has_text="is at revision 2")).to_be_visible()
        code.command("Notifications: Clear All Notifications")
        code.click_lens(TOP, "Play")
        until(lambda: project.status()["nodes"]["extra"]["status"] == "success")
        code.click_lens(TOP, "Graph")
        expect(code.graph.notices).to_contain_text("Revision 2")
        code.graph.expect_statuses(first="success", extra="success")
        code.screenshot("edit-applied")
        assert agent.prompts == WITH_EXTRA[:2]

        code.command("View: Close All Editors")
        code.open(path)
        code.wait_until_ready()
        code.command("Specflow: Adapt with Agent")
        expect(code.terminal).to_contain_text(re.compile(r"What is to change\?\s*you>"))
        code.screenshot("adapt")
        code.command("MCP: List Servers")
        expect(code.question).to_contain_text("Specflow")
        code.screenshot("mcp")
