"""Fields in real VS Code: in a condition, in a prompt file, in the form before a run, and across a call."""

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
CALLED = """\
version: 2
description: Fixes one test.
variables:
  specflow_tone: {schema: {enum: [calm, blunt]}, defaultValue: calm}
  specflow_test: {description: The name of the test.}
sessions:
  worker: {agentServerId: fake, workspace: read-only}
nodes:
  start: {kind: start}
  work: {kind: step, session: worker, prompt: Repair <specflow_test> in a <specflow_tone> way.}
  finish: {kind: end}
edges: [{from: start, to: work}, {from: work, to: finish}]
outputs:
  report: <specflow_work.output>
"""
CALLER = """\
version: 2
nodes:
  start: {kind: start}
  each:
    kind: call
    workflow: one
    forEach: [a, b, c]
    continueOnError: true
    with:
      # the inputs
  finish: {kind: end}
edges: [{from: start, to: each}, {from: each, to: finish}]
outputs:
  first: <specflow_each.output.0.output.report>
"""


def write_and_run_a_call(code, agent, caller, called):
    agent.script(rules=[rule("Repair b", {"stop": "refusal"}), rule("Repair c", "on it", {"wait": "c"})])
    code.open(caller)
    code.go_to_end_of("# the inputs")
    code.press("Enter", "Control+Space")
    expect(code.suggestions).to_contain_text(["text, required", "optional", "with required inputs"])
    code.screenshot("call-completion")
    code.press("Enter")
    code.type("<specflow_it")
    expect(code.suggestions).to_contain_text(["<specflow_item>"])
    code.press("Enter")
    expect(code.errors).to_have_count(0)

    code.open(called)
    code.go_to_end_of("report: <specflow_work.output>")
    code.press("Home", "x")
    code.open(caller)
    expect(code.errors).to_have_count(1)  # though that edit is not saved
    code.screenshot("call-error")
    code.open(called)
    code.go_to_end_of("xreport:")
    code.press("Home", "Delete")
    code.open(caller)
    expect(code.editor).to_contain_text("kind: call")
    expect(code.errors).to_have_count(0)

    code.click_lens("version: 2", "Run")
    until(lambda: code.lenses("each:")[:1] == ["● running · 1 of 3 done, 1 failed, 1 at work"], "the counts")
    expect(code.status).to_contain_text("running (each: 1 of 3, 1 failed)")
    code.screenshot("items-running")
    agent.release("c")
    expect(code.status).to_contain_text("success, 1 item failed")
    code.click_lens("each:", "Run an item again…")
    expect(code.question.locator(".monaco-list-row")).to_contain_text(["each/1", "each/0", "each/2"])
    code.screenshot("items-pick")
    code.press("Escape")
    code.command("Specflow: Show Output")
    code.wait_for_output("each/2/work")
    code.screenshot("items-output")


def fix_the_typo(code):
    expect(code.errors).to_have_count(1)
    code.show_fixes("Change to severity")
    code.press("Enter")
    expect(code.errors).to_have_count(0)


def test_a_field_is_completed_underlined_and_fixed_in_the_workflow_and_in_a_prompt_file(project):
    agent = project.fake_agent(rule("Judge", json.dumps({"severity": "high", "tests": []})))
    path = project.workflow(FLOW)
    (prompt := path.with_name("fix.txt")).write_text("Fix it. Its severity is \n")
    caller, called = project.workflow(CALLER, "many"), project.workflow(CALLED, "one")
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
        code.press("Escape")
        write_and_run_a_call(code, agent, caller, called)
