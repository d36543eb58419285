version: 2
name: Best of several
description: Several agents or models try one task. The tests and a judge pick one attempt, which is merged.

variables:
  specflow_task:
    title: Task
    description: The change to make.
    schema: {type: string, examples: [Add a health check.]}
  specflow_entrants:
    title: Entrants
    description: There is one attempt for each. Write an agent's id, or AGENT=MODEL.
    schema: {type: array, items: {type: string, minLength: 1}, minItems: 2, maxItems: 20}
    defaultValue: [your-agent, your-agent, your-agent]
  specflow_tests:
    title: Test command
    description: A line for the shell that runs the project's tests.
    schema: {type: string, examples: [make test]}
  specflow_rounds:
    title: Rounds
    description: How often an attempt that fails the tests goes back to its agent.
    schema: {type: integer, minimum: 0}
    defaultValue: 1

let:
  winner: entrants[judge.output.winner] | default(null) if land.status == 'success' else null
outputs:
  winner: <specflow_winner>
  attempt: <specflow_judge.output.winner>
  reason: <specflow_judge.output.reason>

sessions:
  reviewer: {agentServerId: your-agent, workspace: scratch}

nodes:
  start: {kind: start}

  before:
    kind: command
    title: What fails already?
    run: [specflow, bundled-step, run-tests, --run=<specflow_tests>]
    timeout: 30m
    outputSchema: {type: object}

  attempt:
    kind: call
    workflow: ./best-of/attempt.yaml
    forEach: entrants
    let:
      id: item | split('=') | first
      model: item | replace(id ~ '=', '') if '=' in item else ''
    agent: <specflow_id>
    model: <specflow_model>
    with:
      number: <specflow_index>
      task: <specflow_task>
      tests: <specflow_tests>
      rounds: <specflow_rounds>
    workspace: worktree
    setup: [specflow, worktree-setup] # lends it the packages that you have installed
    continueOnError: true

  judge:
    kind: step
    session: reviewer
    let:
      entries: "attempt.output | selectattr('status', 'eq', 'success') | map(attribute='output.entry') | join('\n\n')"
    promptFile: best-of/judge.md
    outputSchema:
      type: object
      required: [reason, winner]
      properties:
        reason: {type: string}
        winner: {type: [integer, "null"], minimum: 0}

  verdict:
    kind: gate
    branches:
      picked: {when: judge.output.winner is not none}
      none: {}

  land: {kind: merge, items: attempt, where: index == judge.output.winner, discardRest: true}

  after:
    kind: command
    title: Do the tests pass here?
    let: {given: "{'before': before.output}"}
    run: [specflow, bundled-step, verify, --run=<specflow_tests>, --since=before, --brief]
    stdin: <specflow_given>
    timeout: 30m

  done: {kind: end}
  no-winner: {kind: end, outcome: failure, exitCode: 10, message: "No attempt is good enough: <specflow_judge.output.reason>"}
  broken: {kind: end, outcome: failure, exitCode: 10, message: "The winner is merged, but: <specflow_after.output>"}

edges:
  - {from: start, to: before}
  - {from: before, to: attempt}
  - {from: attempt, to: judge}
  - {from: judge, to: verdict}
  - {from: verdict, branch: picked, to: land}
  - {from: verdict, branch: none, to: no-winner}
  - {from: land, to: after}
  - {from: after, branch: pass, to: done}
  - {from: after, branch: fail, to: broken}
