version: 2
name: Fix a bug
description: Writes a test that is seen to fail, fixes the bug, and has the fix reviewed.

variables:
  specflow_bug:
    title: Bug
    description: What goes wrong, and what should happen instead.
    schema: {type: string, examples: [An empty name crashes the greeting.]}
  specflow_tests:
    title: Test command
    description: A line for the shell that runs the project's tests.
    schema: {type: string, examples: [make test]}
  specflow_rounds:
    title: Rounds
    description: How often the test, and then the fix, may go back to the agent.
    schema: {type: integer, minimum: 0}
    defaultValue: 2

let:
  summary: "rework.output | default(fix.output | default(null))"
outputs:
  tests: <specflow_red.output.newFailures>
  summary: <specflow_summary>

sessions:
  fixer: {agentServerId: your-agent}
  reviewer: {agentServerId: your-agent, workspace: scratch, fresh: true}

nodes:
  start: {kind: start}

  before:
    kind: command
    title: What fails already?
    run: [specflow, bundled-step, run-tests, --run=<specflow_tests>]
    timeout: 30m
    outputSchema: {type: object}

  reproduce:
    kind: step
    title: Write a test
    session: fixer
    promptFile: fix-bug/reproduce.md
    outputSchema: &attempt
      type: object
      required: [reproduced, summary]
      properties:
        reproduced: {type: boolean}
        summary: {type: string}

  claim:
    kind: gate
    let: {result: "retest.output | default(reproduce.output)"}
    branches:
      reproduced: {when: result.reproduced}
      cannot: {}

  red:
    kind: command
    title: Does it fail?
    run: [specflow, bundled-step, expect-failure, --run=<specflow_tests>, --since=reproduce]
    stdin: <specflow_before.output>
    timeout: 30m
    outputSchema:
      type: object
      required: [newFailures, output]
      properties:
        newFailures: {type: array, items: {type: string}}
        output: {type: string}
    branches:
      fail: {maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  retest:
    kind: step
    title: Mend the test
    session: fixer
    promptFile: fix-bug/retest.md
    outputSchema: *attempt

  fix:
    kind: step
    title: Fix the bug
    session: fixer
    promptFile: fix-bug/fix.md

  green:
    kind: command
    title: Does it pass now?
    let: {given: "{'before': red.output, 'mustPass': red.output.newFailures}"}
    run: [specflow, bundled-step, verify, --run=<specflow_tests>, --since=reproduce, --same-tests-since=fix]
    stdin: <specflow_given>
    timeout: 30m
    branches:
      fail: {maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  review:
    kind: step
    session: reviewer
    promptFile: fix-bug/review.md
    outputSchema:
      type: object
      required: [approved, findings]
      properties:
        approved: {type: boolean}
        findings: {type: string}

  verdict:
    kind: gate
    branches:
      approved: {when: review.output.approved}
      rework: {when: not review.output.approved, maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  rework:
    kind: step
    session: fixer
    let: {objection: "green.output if green.branch == 'fail' else review.output.findings | default('')"}
    promptFile: fix-bug/rework.md

  done: {kind: end}
  not-found:
    kind: end
    outcome: failure
    exitCode: 11
    message: "The agent could not show the bug: <specflow_reproduce.output.summary> <specflow_retest.output.summary>" # specflow: ignore[may-be-absent]
  not-shown: {kind: end, outcome: failure, exitCode: 11, message: "No test shows the bug: <specflow_red.output>"}
  unfixed: {kind: end, outcome: failure, exitCode: 10, message: "The fix does not pass: <specflow_green.output>"}
  refused: {kind: end, outcome: failure, exitCode: 10, message: "The fix was turned down: <specflow_review.output.findings>"}

edges:
  - {from: start, to: before}
  - {from: before, to: reproduce}
  - {from: [reproduce, retest], to: claim}
  - {from: claim, branch: reproduced, to: red}
  - {from: claim, branch: cannot, to: not-found}
  - {from: red, branch: pass, to: fix}
  - {from: red, branch: fail, to: retest, transmit: true, outputTag: problem}
  - {from: red, branch: give-up, to: not-shown}
  - {from: [fix, rework], to: green}
  - {from: green, branch: pass, to: review}
  - {from: green, branch: fail, to: rework}
  - {from: green, branch: give-up, to: unfixed}
  - {from: review, to: verdict}
  - {from: verdict, branch: approved, to: done}
  - {from: verdict, branch: rework, to: rework}
  - {from: verdict, branch: give-up, to: refused}
