version: 2
name: Review a branch
description: Several reviewers read a branch's commits, and their checked findings become one list. It writes nothing.

variables:
  specflow_branch:
    title: Branch
    description: The branch or commit to review. It need not be checked out.
    defaultValue: HEAD
  specflow_base:
    title: Base
    description: What it will be merged into. By default the remote's default branch, or else main or master.
    required: false
  specflow_aspects:
    title: Aspects
    description: There is one reviewer for each.
    schema: {type: array, items: {type: string}, minItems: 1}
    defaultValue:
      - "Correctness: wrong results, cases that are not handled, and callers that break"
      - "Tests: changed behaviour that no test holds, and tests that cannot fail"
      - "Safety: untrusted input, lost data, leaked secrets, and errors that are swallowed"
  specflow_failOn:
    title: Fail on
    description: The least severity that makes the run exit with 10.
    schema: {enum: [low, medium, high]}
    defaultValue: low

outputs:
  report: <specflow_list.output.report>
  findings: <specflow_list.output.findings>

nodes:
  start: {kind: start}

  diff:
    kind: command
    title: The branch's diff
    run: [specflow, bundled-step, branch-diff, --branch=<specflow_branch>, --base=<specflow_base>]
    outputSchema:
      type: object
      required: [base, head, commits, diff]
      properties:
        base: {type: string}
        head: {type: string}
        commits: {type: string}
        diff: {type: string}

  review:
    kind: call
    title: Review
    workflow: ./review-branch/review.yaml
    forEach: aspects
    with: {aspect: <specflow_item>, branch: <specflow_diff.output>}
    workspace: scratch

  found:
    kind: command
    title: Number the findings
    let: {lists: "review.output | map(attribute='output.findings') | list"}
    run: [specflow, bundled-step, number-findings]
    stdin: <specflow_lists>
    outputSchema:
      type: object
      required: [count, text]
      properties:
        count: {type: integer}
        text: {type: string}

  list:
    kind: call
    title: Check and merge them
    workflow: ./review-branch/check.yaml
    with: {found: <specflow_found.output>, branch: <specflow_diff.output>, failOn: <specflow_failOn>}
    workspace: scratch

  verdict:
    kind: gate
    branches:
      clean: {when: list.output.failing == 0}
      findings: {}

  done: {kind: end}
  has-findings:
    kind: end
    outcome: failure
    exitCode: 10
    message: "The review has findings: <specflow_list.output.failing>."

edges:
  - {from: start, to: diff}
  - {from: diff, to: review}
  - {from: review, to: found}
  - {from: found, to: list}
  - {from: list, to: verdict}
  - {from: verdict, branch: clean, to: done}
  - {from: verdict, branch: findings, to: has-findings}
