"""Writing a workflow in real VS Code, for a person whose PATH has no `specflow`."""

import re

from playwright.sync_api import expect

from specflow_ls.workspace.bundled import bundled_workflows
from tests.real.vscode import needs_vscode, start_vscode
from tests.support.node_tools import put_on_path
from tests.support.project import SPECFLOW_LS
from tests.support.waiting import until

pytestmark = needs_vscode

PASTED = """
    Here is your workflow:
    ```yaml
    version: 2
    sessions:
      builder:
        agentServerId: script
      reviewer:
        agentServerId: mine
    nodes:
      start: {kind: start}
      build:
        kind: step
        prompt: Build it.
        pauseAfterRun: true
        session: biulder
      review: {kind: step, session: reviewer, prompt: Review it.}
      mend:
        kind: call
    edges:
      - {from: start, to: build}
      - {from: build, to: review}
      - {from: review, to: mend}
    ```
"""


def quick_fix(code, line, title, picture):
    row = code.page.locator(".action-widget .monaco-list-row", has_text=title)
    code.go_to_end_of(line)
    code.insist(lambda: code.press("Escape", "Control+."), row)
    code.screenshot(picture)
    for _ in range(10):
        if "focused" in row.get_attribute("class"):
            break
        code.press("ArrowDown")
    code.press("Enter")


def test_a_pasted_workflow_is_mended_and_finished_without_a_command_line(project):
    project.agents(script={"type": "headless", "command": "cat"})
    project.use_git({"Makefile": "test:\n\ttrue\n"})
    put_on_path(project, "my-agent")
    (project.base / "bin" / "specflow-ls").symlink_to(SPECFLOW_LS)
    with start_vscode(project, project.workflow(PASTED), server_on_path=False) as code:
        expect(code.errors).to_have_count(1)
        quick_fix(code, "```yaml", "Remove the Markdown fence", "writing-fence")
        expect(code.editor).to_contain_text("# Here is your workflow:")
        expect(code.editor).not_to_contain_text("```")

        quick_fix(code, "session: biulder", "Change to builder", "writing-misspelt")
        expect(code.editor).to_contain_text("session: builder")
        quick_fix(code, "agentServerId: mine", "Add the agent mine…", "writing-unknown-agent")
        expect(code.question).to_contain_text("From the ACP registry…")
        code.screenshot("writing-add-agent")
        code.choose("Another program…")
        code.answer("Command of mine", "my-agnet --acp")
        expect(code.question).to_contain_text('The program "my-agnet" was not found')
        code.answer("Command of mine", "my-agent --acp")
        expect(code.messages.filter(has_text='Added "mine"')).to_be_visible()
        expect(code.editor.locator(".squiggly-warning")).to_have_count(0)

        code.go_to_end_of("kind: call")
        code.type("\nworkf")
        expect(code.suggestions.first).to_have_text(re.compile("^workflow"))
        code.press("Enter")
        expect(code.suggestions.filter(has_text="fix-tests")).to_be_visible()
        code.screenshot("writing-values")
        code.type("fix-t")
        expect(code.suggestions.first).to_contain_text("fix-tests")
        code.press("Enter")
        expect(code.editor).to_contain_text("workflow: fix-tests")
        expect(code.errors).to_have_count(1)  # the pause that the misspelt session had hidden
        code.command("Show or Focus Hover")
        expect(code.hover).to_contain_text("failedBefore")
        code.screenshot("writing-hover")
        code.press("Escape", "F12")
        expect(code.page.locator('.monaco-editor[data-uri$="/bundled_workflows/fix-tests.yaml"]')).to_be_visible()

        code.command("Terminal: Create New Terminal")
        expect(code.terminal).to_contain_text(re.compile(r"[#$]"))
        code.type_in_terminal("specflow agents list; command -v python || echo none-$?\n")
        expect(code.terminal).to_contain_text(re.compile(r"my-agent --acp.*none-\d"))
        code.screenshot("writing-terminal")

        code.command("Specflow: New Workflow…")
        for name in bundled_workflows():
            expect(code.question.get_by_text(name, exact=True)).to_be_visible()
        code.screenshot("writing-templates")
        code.choose("fix-tests")
        expect(code.input).to_have_value("fix-tests")
        for name, why in (("flow", "exists already"), ("My Fix", "cannot name a workflow")):
            code.answer("New Workflow", name)
            expect(code.question.locator(".quick-input-message")).to_contain_text(why)
        code.screenshot("writing-name")
        code.answer("New Workflow", "my-fix")
        until((project.workspace.workflow_folders[1] / "my-fix.yaml").exists)
