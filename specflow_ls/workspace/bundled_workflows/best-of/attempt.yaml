version: 2
description: One attempt at the task, which has to pass the tests.

variables:
  specflow_number: {schema: {type: integer}}
  specflow_task: {}
  specflow_tests: {}
  specflow_rounds: {schema: {type: integer}}

outputs:
  # The judge hears no word of the agent's, and is not told which one it was.
  entry: |
    <attempt number="<specflow_number>">
    <specflow_verify.output></attempt>

sessions:
  builder: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  before:
    kind: command
    title: What fails in this worktree?
    run: [specflow, bundled-step, run-tests, --run=<specflow_tests>]
    timeout: 30m
    outputSchema: {type: object}

  build: {kind: step, session: builder, promptFile: build.md}

  verify:
    kind: command
    let: {given: "{'before': before.output}"}
    run: [specflow, bundled-step, verify, --run=<specflow_tests>, --since=build]
    stdin: <specflow_given>
    timeout: 30m
    branches:
      fail: {maxTraversals: <specflow_rounds>, whenSpent: give-up}
      give-up: {}

  rework: {kind: step, session: builder, promptFile: rework.md}

  done: {kind: end}
  out: {kind: end, outcome: failure, message: "It did not pass: <specflow_verify.output>"}

edges:
  - {from: start, to: before}
  - {from: before, to: build}
  - {from: [build, rework], to: verify}
  - {from: verify, branch: pass, to: done}
  - {from: verify, branch: fail, to: rework, transmit: true, outputTag: problem}
  - {from: verify, branch: give-up, to: out}
