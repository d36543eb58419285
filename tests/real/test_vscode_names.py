"""Fields in real VS Code: in a condition, in a prompt file, and in the form before a run."""

import json

from playwright.sync_api import expect

from tests.real.vscode import needs_vscode, start_vscode
from tests.support.flows import rule
from tests.support.waiting import until

pytestmark = needs_vscode

SETTINGS = {"editor.wordBasedSuggestions": "off", "specflow.run.show": "nothing"}
FLOW = """\
version: 2
variables:
  specflow_tone: {title: Tone, schema: {enum: [calm, blunt]}}
  specflow_tries: {title: Tries, schema: {type: integer}}
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  triage:
    kind: step
    session: main
    prompt: Judge, in a <specflow_tone> tone, in <specflow_tries> tries.
    outputSchema:
      properties:
        severity: {enum: [low, high], description: How bad it is.}
        tests: {type: array, items: {type: string}}
  fix: {kind: step, session: main, promptFile: fix.txt}
edges:
  - {from: start, to: triage}
  - from: triage
    to: fix
    when: triage.output
"""


def fix_the_typo(code):
    expect(code.errors).to_have_count(1)
    code.press("Control+.")
    expect(code.page.locator(".action-widget").first).to_contain_text("Change to severity")
    code.press("Enter")
    expect(code.errors).to_have_count(0)


def test_a_field_is_completed_underlined_and_fixed_in_the_workflow_and_in_a_prompt_file(project):
    agent = project.fake_agent(rule("Judge", json.dumps({"severity": "high", "tests": []})))
    path = project.workflow(FLOW)
    (prompt := path.with_name("fix.txt")).write_text("Fix it. Its severity is \n")
    with start_vscode(project, path, settings=SETTINGS, size=(1280, 800)) as code:
        expect(code.errors).to_have_count(1)  # an object is no condition
        code.go_to_end_of("when: triage.output")
        code.type(".")
        expect(code.suggestions).to_contain_text(["severity", "tests"])
        expect(code.suggestions).to_contain_text(['one of "low", "high"', "list of text"])
        code.screenshot("names-completion")
        code.press("Enter")
        code.type(" == ")
        expect(code.suggestions).to_contain_text(["'low'", "'high'"])
        code.press("ArrowDown", "Enter")
        expect(code.errors).to_have_count(0)
        code.press(*["ArrowLeft"] * len(" == 'high'"), "Backspace")
        fix_the_typo(code)

        code.open(prompt)
        expect(code.editor).to_contain_text("Its severity is")
        code.press("End")
        code.type("<specflow_triage.output.")
        expect(code.suggestions).to_contain_text(["severity", "tests"])
        code.press("Enter", "ArrowLeft", "Backspace")
        expect(code.errors).to_have_count(1)
        code.press("Control+k", "Control+i")
        expect(code.hover).to_contain_text('has no field "severit". Did you mean "severity"?')
        code.screenshot("names-prompt-file")
        code.press("Escape")
        fix_the_typo(code)

        code.open(path)
        code.click_lens("version: 2", "Run")
        code.answer("Tone (1/2)", "blunt")
        expect(code.question).to_contain_text("Tries (2/2)")
        code.input.fill("many")
        expect(code.question).to_contain_text("The value must be integer.")
        code.input.fill("3")
        expect(code.question).not_to_contain_text("must be")
        code.press("Enter")
        until(lambda: agent.prompts[1:] == ["Fix it. Its severity is high"], "the prompt that was never saved")
        assert agent.prompts[0].startswith("Judge, in a blunt tone, in 3 tries.")
        code.command("Show or Focus Hover")  # the cursor is still on the field
        expect(code.hover).to_contain_text("In the last run:high")
        code.screenshot("names-hover")
