version: 2
name: For each file
description: Carries out one instruction on each file of a glob, checks each with a command, and merges those that pass.

variables:
  specflow_files:
    title: Files
    description: A glob, such as src/**/*.py.
    schema: {type: string, examples: ["src/**/*.py"]}
  specflow_instruction:
    title: Instruction
    description: What to do with each file.
    schema: {type: string, examples: [Add type annotations.]}
  specflow_check:
    title: Check
    description: A line for the shell that has to pass for each file, whose path is "$FILE". By default the project's tests.
    schema: {type: string, examples: ['mypy "$FILE"']}
  specflow_rounds:
    title: Rounds
    description: How often a file that fails its check goes back to its agent.
    schema: {type: integer, minimum: 0}
    defaultValue: 2
  specflow_most:
    title: Most files
    description: A glob that fits more files is refused.
    schema: {type: integer, minimum: 1}
    defaultValue: 50

let:
  passed: "edit.output | selectattr('status', 'eq', 'success') | map(attribute='item') | list"
  failed: "edit.output | rejectattr('status', 'eq', 'success') | map(attribute='item') | list"
outputs:
  passed: <specflow_passed>
  failed: <specflow_failed>

sessions:
  resolver: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  list:
    kind: command
    title: List the files
    run: [specflow, bundled-step, list-files, --glob=<specflow_files>, --run=<specflow_check>, --most=<specflow_most>]
    timeout: 30m
    outputSchema: {type: array, items: {type: string}}

  edit:
    kind: call
    workflow: ./for-each-file/file.yaml
    forEach: list.output
    with:
      file: <specflow_item>
      instruction: <specflow_instruction>
      check: <specflow_check>
      rounds: <specflow_rounds>
    workspace: worktree
    setup: [specflow, worktree-setup] # lends it the packages that you have installed
    continueOnError: true

  land: {kind: merge, items: edit, resolveWith: resolver}

  after:
    kind: command
    title: Do they pass together?
    let: {merged: "edit.output | selectattr('status', 'eq', 'success') | map(attribute='item') | list"}
    run: [specflow, bundled-step, check-files, --run=<specflow_check>]
    stdin: <specflow_merged>
    timeout: 2h

  verdict:
    kind: gate
    branches:
      all: {when: "edit.output | rejectattr('status', 'eq', 'success') | list | length == 0"}
      some: {}

  done: {kind: end}
  broken: {kind: end, outcome: failure, exitCode: 10, message: "The changes are merged, but do not pass together: <specflow_after.output>"}
  partly: {kind: end, outcome: failure, exitCode: 10, message: Some files failed and are as they were. The others are merged.}

edges:
  - {from: start, to: list}
  - {from: list, to: edit}
  - {from: edit, to: land}
  - {from: land, to: after}
  - {from: after, branch: pass, to: verdict}
  - {from: after, branch: fail, to: broken}
  - {from: verdict, branch: all, to: done}
  - {from: verdict, branch: some, to: partly}
