version: 2
name: Fix the failing tests
description: Fixes each cause of failing tests in a worktree, merges the fixes, and runs all tests again.

variables:
  specflow_tests:
    title: Test command
    description: A line for the shell that runs the project's tests.
    schema: {type: string, examples: [make test]}
  specflow_rounds:
    title: Rounds
    description: How often a fix that is turned down goes back to its agent.
    schema: {type: integer, minimum: 0}
    defaultValue: 2
  specflow_most:
    title: Most fixes
    description: How many causes one run takes on.
    schema: {type: integer, minimum: 1}
    defaultValue: 10

let:
  fixes: "fix.output | default([]) | selectattr('status', 'eq', 'success') | map(attribute='output.summary') | join('\n')"
outputs:
  failedBefore: <specflow_before.output.failures>
  fixes: <specflow_fixes>

sessions:
  analyst: {agentServerId: your-agent, workspace: scratch}
  resolver: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  before:
    kind: command
    title: Which tests fail?
    run: [specflow, bundled-step, run-tests, --run=<specflow_tests>, --may-be-broken]
    timeout: 30m
    outputSchema:
      type: object
      required: [failures, numbered, output]
      properties:
        failures: {type: array, items: {type: string}}
        numbered: {type: string}
        output: {type: string}

  how-many:
    kind: gate
    branches:
      several: {when: before.output.failures | length > 1}
      one: {when: before.output.failures | length == 1}
      none: {}

  triage:
    kind: step
    title: Which have one cause?
    session: analyst
    promptFile: fix-tests/triage.md
    outputSchema:
      type: object
      required: [groups]
      properties:
        groups:
          type: array
          items:
            type: object
            required: [numbers, cause]
            properties:
              numbers: {type: array, items: {type: integer}}
              cause: {type: string}

  causes:
    kind: command
    title: List the causes
    let: {given: "{'failures': before.output.failures, 'groups': triage.output.groups | default([])}"}
    run: [specflow, bundled-step, group-failures, --most=<specflow_most>]
    stdin: <specflow_given>
    outputSchema:
      type: array
      items:
        type: object
        required: [tests, cause]
        properties:
          name: {type: string}
          tests: {type: array, items: {type: string}}
          cause: {type: string}

  fix:
    kind: call
    workflow: ./fix-tests/fix.yaml
    forEach: causes.output
    with:
      failures: <specflow_item.tests>
      cause: <specflow_item.cause>
      tests: <specflow_tests>
      rounds: <specflow_rounds>
    workspace: worktree
    setup: [specflow, worktree-setup] # lends it the packages that you have installed
    continueOnError: true

  land: {kind: merge, items: fix, resolveWith: resolver}

  after:
    kind: command
    title: Do all tests pass?
    let: {given: "{'before': before.output, 'mustPass': before.output.failures}"}
    run: [specflow, bundled-step, verify, --run=<specflow_tests>, --since=before, --same-tests-since=before, --brief]
    stdin: <specflow_given>
    timeout: 30m

  done: {kind: end}
  still-failing: {kind: end, outcome: failure, exitCode: 10, message: <specflow_after.output>}

edges:
  - {from: start, to: before}
  - {from: before, to: how-many}
  - {from: how-many, branch: several, to: triage}
  - {from: how-many, branch: one, to: causes}
  - {from: how-many, branch: none, to: done}
  - {from: triage, to: causes}
  - {from: causes, to: fix}
  - {from: fix, to: land}
  - {from: land, to: after}
  - {from: after, branch: pass, to: done}
  - {from: after, branch: fail, to: still-failing}
