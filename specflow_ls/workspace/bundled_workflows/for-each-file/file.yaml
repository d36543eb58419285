version: 2
description: Carries out the instruction on one file, until its check passes.

variables:
  specflow_file: {}
  specflow_instruction: {}
  specflow_check: {}
  specflow_rounds: {schema: {type: integer}}

sessions:
  editor: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  edit:
    kind: step
    session: editor
    promptFile: edit.md
    outputSchema: &result
      type: object
      required: [done, summary]
      properties:
        done: {type: boolean}
        summary: {type: string}

  claim:
    kind: gate
    let: {result: "rework.output | default(edit.output)"}
    branches:
      done: {when: result.done}
      cannot: {}

  verify:
    kind: command
    let: {files: "[file]"}
    run: [specflow, bundled-step, check-files, --run=<specflow_check>]
    stdin: <specflow_files>
    timeout: 30m
    branches:
      fail: {maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  rework: {kind: step, session: editor, promptFile: rework.md, outputSchema: *result}

  done: {kind: end}
  declined:
    kind: end
    outcome: failure
    message: "Its agent gave up: <specflow_edit.output.summary> <specflow_rework.output.summary>" # specflow: ignore[may-be-absent]
  failing: {kind: end, outcome: failure, message: <specflow_verify.output>}

edges:
  - {from: start, to: edit}
  - {from: [edit, rework], to: claim}
  - {from: claim, branch: done, to: verify}
  - {from: claim, branch: cannot, to: declined}
  - {from: verify, branch: pass, to: done}
  - {from: verify, branch: fail, to: rework, transmit: true, outputTag: problem}
  - {from: verify, branch: give-up, to: failing}
