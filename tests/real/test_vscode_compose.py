"""Compose and the Test Explorer, in real VS Code."""

import re

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support import composing as c
from tests.support.flows import review_loop, rule

pytestmark = needs_vscode

CASES = "cases:\n  straight: {}\n  wrong:\n    expect: {path: [build, verdict]}\n"


def test_cases_run_in_the_explorer_and_a_goal_is_composed_from_the_palette(project):
    project.use_git(c.FILES)
    later = [rule(c.DECIDED, c.asking(question, "own"), times=1) for question in ("And its test?", "And its docs?")]
    agent = project.fake_agent(rule(c.GRILL, c.asking()), *later, *c.smooth())
    project.write({project.workspace.test_folders[0] / "flow.yaml": CASES})
    with start_vscode(project, project.workflow(review_loop()), size=(1600, 1100)) as code:
        code.command("Testing: Focus on Test Explorer View")
        expect(code.rows.filter(has_text="flow")).to_be_visible()
        code.command("Test: Run All Tests")
        expect(code.page.locator(".result-summary")).to_contain_text("1/2")
        code.command("Test: Show Output")
        expect(code.page.locator(".part.panel")).to_contain_text('After "build", as node 2, comes "review"')
        code.screenshot("tests-explorer")

        code.command("View: Close All Editors")
        code.command("Specflow: Compose…")
        code.answer("Compose", c.GOAL)
        code.answer("Build or test command", c.VERIFY)
        page = code.graph
        expect(page.questions).to_contain_text("Where does it go?")
        code.screenshot("compose-question")
        code.command("Notifications: Clear All Notifications")
        page.questions.get_by_label("Or your own words").fill("Beside greet")
        page.click("In my own words")

        expect(page.questions).to_contain_text("And its test?")
        code.messages.get_by_role("button", name="Compare…").click()
        expect(code.page.locator(".quick-input-list")).to_contain_text("The price of own.")
        code.screenshot("compose-options")
        code.page.keyboard.press("Enter")
        expect(page.questions).to_contain_text("And its docs?")
        code.command("Notifications: Clear All Notifications")
        page.questions.get_by_text("The price of own.").click()
        code.page.keyboard.press("Enter")

        expect(code.editor).to_contain_text("status: designed")
        code.screenshot("compose-approval")
        code.messages.get_by_role("button", name="build this").click()
        expect(code.status).to_have_text(re.compile(r": success$"))
        code.screenshot("compose-delivered")
    assert any("test? → In a module of its own\n- And its docs? → In a module" in prompt for prompt in agent.prompts)
    assert any("Where does it go? → Beside greet" in prompt for prompt in agent.prompts)
    assert project.git("show", "add-a-farewell:greeting.py") == c.RIGHT
