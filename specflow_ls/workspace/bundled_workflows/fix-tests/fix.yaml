version: 2
description: Fixes the tests that fail for one cause, without changing a test.

variables:
  specflow_failures: {schema: {type: array, items: {type: string}}}
  specflow_cause: {required: false}
  specflow_tests: {}
  specflow_rounds: {schema: {type: integer}}

let: {summary: "rework.output | default(edit.output)"}
outputs:
  summary: <specflow_summary.summary>

sessions:
  fixer: {agentServerId: your-agent}
  reviewer: {agentServerId: your-agent, workspace: scratch, fresh: true}

nodes:
  start: {kind: start}

  before:
    kind: command
    title: What fails in this worktree?
    run: [specflow, bundled-step, run-tests, --run=<specflow_tests>, --may-be-broken]
    timeout: 30m
    outputSchema:
      type: object
      required: [failures, output]
      properties:
        failures: {type: array, items: {type: string}}
        output: {type: string}

  same:
    kind: gate
    title: Do they fail here too?
    branches:
      they-do: {when: "failures | select('in', before.output.failures) | list | length > 0"}
      they-do-not: {}

  edit:
    kind: step
    session: fixer
    let: {names: "failures | join('\n')"}
    promptFile: edit.md
    outputSchema: &result
      type: object
      required: [fixed, summary]
      properties:
        fixed: {type: boolean}
        summary: {type: string}

  claim:
    kind: gate
    let: {result: "rework.output | default(edit.output)"}
    branches:
      fixed: {when: result.fixed}
      cannot: {}

  verify:
    kind: command
    let: {given: "{'before': before.output, 'mustPass': failures}"}
    run: [specflow, bundled-step, verify, --run=<specflow_tests>, --since=edit, --same-tests-since=edit]
    stdin: <specflow_given>
    timeout: 30m
    branches:
      fail: {maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  review:
    kind: step
    session: reviewer
    let: {names: "failures | join('\n')"}
    promptFile: review.md
    outputSchema:
      type: object
      required: [approved, findings]
      properties:
        approved: {type: boolean}
        findings: {type: string}

  verdict:
    kind: gate
    branches:
      honest: {when: review.output.approved}
      rework: {when: not review.output.approved, maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  rework:
    kind: step
    session: fixer
    let: {objection: "verify.output if verify.branch == 'fail' else review.output.findings | default('')"}
    promptFile: rework.md
    outputSchema: *result

  done: {kind: end}
  elsewhere: {kind: end, outcome: failure, message: They do not fail in a copy of your files. They may be flaky or need an ignored file.}
  declined:
    kind: end
    outcome: failure
    message: "Its agent gave up: <specflow_edit.output.summary> <specflow_rework.output.summary>" # specflow: ignore[may-be-absent]
  unfixed: {kind: end, outcome: failure, message: "Its fix did not pass: <specflow_verify.output>"}
  refused: {kind: end, outcome: failure, message: "Its fix was turned down: <specflow_review.output.findings>"}

edges:
  - {from: start, to: before}
  - {from: before, to: same}
  - {from: same, branch: they-do, to: edit}
  - {from: same, branch: they-do-not, to: elsewhere}
  - {from: [edit, rework], to: claim}
  - {from: claim, branch: fixed, to: verify}
  - {from: claim, branch: cannot, to: declined}
  - {from: verify, branch: pass, to: review}
  - {from: verify, branch: fail, to: rework}
  - {from: verify, branch: give-up, to: unfixed}
  - {from: review, to: verdict}
  - {from: verdict, branch: honest, to: done}
  - {from: verdict, branch: rework, to: rework}
  - {from: verdict, branch: give-up, to: refused}
