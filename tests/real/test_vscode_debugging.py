"""The debugger, in real VS Code."""

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.going_back import set_up_three_steps
from tests.support.waiting import until

pytestmark = needs_vscode

FLOW = """
    version: 2
    variables:
      specflow_task: {title: Task}
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      build:
        kind: step
        session: main
        prompt: For <specflow_task>, Build.
      check:
        kind: command
        run: cat better.txt > checked.txt
      done: {kind: end}
    edges:
      - {from: start, to: build}
      - {from: build, to: check}
      - {from: check, to: done}
"""


def test_f5_stops_at_a_breakpoint_shows_the_prompt_and_steps_back_with_the_files(project):
    agent = set_up_three_steps(project)
    path = project.workflow(FLOW)
    with start_vscode(project, path, settings={"editor.quickSuggestions": False}, size=(1400, 1000)) as code:
        variables, stack = code.page.locator(".debug-variables"), code.page.locator(".debug-call-stack")
        code.wait_for_lenses("version: 2", "Run", "Rehearse", "Graph")
        code.go_to_end_of("prompt:")
        code.press("F9", "F5")
        code.answer("Task", "a hut")
        expect(variables).to_contain_text('prompt ="For a hut, Build."')
        code.screenshot("debug-breakpoint")
        assert not agent.prompts

        code.press("F10")
        expect(variables).to_contain_text("cat better.txt")
        assert (project.root / "mess.txt").exists()
        code.command("Debug Console: Focus on Debug Console View")
        expect(code.page.locator(".repl-input-wrapper .monaco-editor.focused")).to_be_visible()
        code.type("build.output | upper\n")
        expect(code.page.locator(".repl")).to_contain_text("BUILT A MESS.")

        code.go_to_end_of("prompt:")
        code.press(*["Backspace"] * len("uild."))
        code.type("etter.")
        back = code.page.locator(".debug-toolbar").get_by_role("button", name="Step Back")
        back.click()
        expect(code.messages.filter(has_text="Save flow.yaml first")).to_be_visible()
        code.command("File: Save")
        until(lambda: "Better." in path.read_text())
        back.click()
        expect(variables).to_contain_text('prompt ="For a hut, Better."')
        expect(code.page.locator(".repl")).to_contain_text("remove mess.txt")
        expect(stack).to_contain_text("build")
        code.screenshot("debug-stepped-back")
        assert not (project.root / "mess.txt").exists()

        expect(code.gutter_marks).to_have_count(2)
        line, margin = (code.editor.locator(part).first for part in (".view-line:has-text('start: {')", ".margin"))
        code.page.mouse.click(margin.bounding_box()["x"] + 9, line.bounding_box()["y"] + 9)
        expect(code.page.locator(".debug-breakpoints").get_by_text("flow.yaml")).to_have_count(2)

        code.press("F5")
        expect(code.page.locator(".repl")).to_contain_text(": success.")
        code.screenshot("debug-ended")
    assert (project.read("checked.txt"), len(agent.prompts)) == ("better\n", 2)
