"""Improving one prompt, in real VS Code."""

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.going_back import set_up_three_steps
from tests.support.waiting import until

pytestmark = needs_vscode

FLOW = """
    version: 2
    sessions:
      main: {agentServerId: fake}
    nodes:
      start: {kind: start}
      build:
        kind: step
        session: main
        prompt: Build.
      check:
        kind: command
        run: cat better.txt mess.txt > checked.txt || true
      done: {kind: end}
    edges:
      - {from: start, to: build}
      - {from: build, to: check}
      - {from: check, to: done}
"""


def test_a_prompt_is_edited_tried_compared_and_adopted(project):
    agent = set_up_three_steps(project)
    path = project.workflow(FLOW)
    project.specflow("run", "flow")
    with start_vscode(project, path, settings={"editor.quickSuggestions": False}, size=(1300, 1100)) as code:
        code.wait_for_lenses("prompt:", "Try", "Try with…")
        code.go_to_end_of("prompt: Build.")
        code.press(*["Backspace"] * len("uild."))
        code.type("etter.")
        code.screenshot("try-lenses")
        code.click_lens("prompt:", "Try")
        for pair in (("Build.", "Better."), ("Built a mess.", "Built it better."), ("messy", "better")):
            for side, text in zip(("original", "modified"), pair, strict=True):
                expect(code.diffs.locator(f".editor.{side}").get_by_text(text, exact=True).first).to_be_visible()
        code.screenshot("try-comparison")
        assert not (project.root / "better.txt").exists()

        code.page.locator(".editor-actions").get_by_role("button", name="Adopt").click()
        expect(code.dialog).to_contain_text("remove mess.txt")
        code.screenshot("try-adopt")
        code.dialog.get_by_role("button", name="Adopt").click()
        until(lambda: project.status()["continuedFrom"] and project.status()["status"] == "success")
        adopted = f"✓ attempt 1 of run {project.status()['continuedFrom'][:6]} adopted"
        code.wait_for_lenses("prompt:", "Try", "Try with…", "Compare", adopted)
        code.screenshot("try-adopted")
    assert (project.read("checked.txt"), len(agent.prompts)) == ("better\n", 2)
