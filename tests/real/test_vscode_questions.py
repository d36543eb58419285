"""Questions in real VS Code: the notification, the lenses, the whole text, and the graph's panel."""

import re

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import rule
from tests.support.questions import EDIT, ENDING, PLAN, SHELL
from tests.support.waiting import until

pytestmark = needs_vscode

TOP, WORK, SIGN = "version: 2", "work:", "sign:"
FLOW = """
    version: 2
    sessions: {main: {agentServerId: fake}}
    nodes:
      start: {kind: start}
      work: {kind: step, session: main, prompt: Work. <specflow_words>}
      sign:
        kind: gate
        decidedBy: human
        decisionCriteria: Is the plan ready?
        show: [PLAN.md]
        branches:
          ship: {label: Ship it, description: Build what the plan says.}
          redo: {label: Plan again, maxTraversals: 5}
      done: {kind: end}
    edges:
      - {from: start, to: work}
      - {from: work, to: sign}
      - {from: sign, branch: ship, to: done}
      - {from: sign, branch: redo, to: work, transmit: true, outputTag: words, carry: answer}
"""


def test_a_person_decides_with_all_in_view(project):
    agent = project.fake_agent(rule("Work", {"permission": SHELL}, {"permission": EDIT}, times=1))
    project.write({"PLAN.md": PLAN})
    path = project.workflow(FLOW)
    with start_vscode(project, path, settings={"specflow.run.show": "nothing"}) as code:
        question_tab = code.page.get_by_role("tab", name=re.compile("^question-"))

        code.click_lens(TOP, "Run")
        buttons = code.messages.filter(has_text="Bash").locator(".monaco-button")
        expect(buttons).to_have_text(["Read and answer…", "No"])
        code.screenshot("question-command-message")
        buttons.first.click()
        expect(code.editor.locator(".view-line", has_text="--force")).to_be_in_viewport(ratio=1)
        expect(code.editor).to_contain_text(re.compile(r'echo\s"checking\spart\s0.*' + ENDING.replace(" ", r"\s+")))
        code.wait_for_lenses("Yes", "Answer Yes")
        code.screenshot("question-command")
        code.click_lens("Yes", "Answer Yes")
        expect(question_tab).to_have_count(0)

        expect(code.messages.filter(has_text="changes to 2 files")).to_be_visible()
        code.command("Notifications: Clear All Notifications")
        code.wait_for_lenses(WORK, "‖ paused", "Read and answer…", "Answer No", "Edit files: shed.py, door.py")
        code.click_lens(WORK, "Read and answer…")
        lines = code.editor.locator(".view-line").filter(has_text=re.compile(r"^[-+]\s+return"))
        expect(lines).to_have_count(2)
        colours = "lines => new Set(lines.map(line => getComputedStyle(line.querySelector('span span')).color)).size"
        until(lambda: lines.evaluate_all(colours) == 2, "a removed and an added line to differ in colour")
        expect(code.editor).to_contain_text("\\u202e")
        code.wait_for_lenses("No", "Answer No")
        code.screenshot("question-edit")
        code.click_lens("No", "Answer No")

        gate = code.messages.filter(has_text="Ship it — Build what the plan says.")
        expect(code.editor).to_contain_text("Build the shed.")
        code.screenshot("question-gate")
        gate.get_by_role("button", name="Plan again").click()
        code.answer('Your message to the next step, sent with "Plan again"', "Smaller.")
        gate.get_by_role("button", name="Plan again").click()
        expect(code.question).to_contain_text("Your message")
        expect(code.input).to_have_value("")
        code.answer('Your message to the next step, sent with "Plan again"', "Taller.")
        expect(gate).to_be_visible()

        run = project.status()["id"]
        code.open(path)
        code.click_lens(TOP, "Rehearse")
        until(lambda: any("Rehearsal" in title and "success" in title for title in code.lenses(TOP)))
        assert code.lenses(SIGN)[:4] == [
            "‖ paused · 3 activations",
            "Answer Ship it",
            "Answer Plan again",
            "Read PLAN.md",
        ]
        code.screenshot("question-in-front")
        code.click_lens(TOP, "Graph")
        expect(code.graph.questions).to_contain_text("Build the shed.")
        expect(code.graph.questions).to_contain_text("Ship it: Build what the plan says.")
        code.screenshot("question-graph")
        code.graph.click("Ship it")
        project.wait_for("success", run)

        # The gate's message is still there. What a second click brings shows that the first has been dealt with.
        code.command("Notifications: Show Notifications")
        told = code.page.locator(".notifications-center .monaco-list-row")
        told.get_by_role("button", name="Plan again").click()
        expect(told.filter(has_text="Ship it")).to_have_count(0)
        code.click_lens(TOP, "Rehearse")
        until(lambda: len(project.specflow("runs").stdout.split("success")) == 4)
        expect(code.question).to_be_hidden()
        expect(told.filter(has_text="does not wait")).to_have_count(0)
    assert [prompt.split()[1:] for prompt in agent.prompts] == [
        [],
        ["<words>Smaller.</words>"],
        ["<words>Taller.</words>"],
    ]
