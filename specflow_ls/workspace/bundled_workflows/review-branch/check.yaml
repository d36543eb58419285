version: 2
description: Holds the reviewers' findings against the code, in a scratch copy of the branch.

variables:
  specflow_found:
    schema: {type: object, properties: {count: {type: integer}, text: {type: string}}}
  specflow_failOn: {}
  specflow_branch:
    schema:
      type: object
      properties:
        base: {type: string}
        head: {type: string}
        commits: {type: string}
        diff: {type: string}

outputs:
  failing: <specflow_settle.output.failing>
  report: <specflow_settle.output.report>
  findings: <specflow_settle.output.findings>

sessions:
  checker: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  check-out:
    kind: command
    title: Set the copy to the branch
    run: [specflow, bundled-step, check-out, --head=<specflow_branch.head>]

  check:
    kind: step
    session: checker
    promptFile: [check.md, branch.md]
    outputSchema: &ruling
      type: object
      required: [confirmed, rejected]
      properties:
        confirmed:
          type: array
          items:
            type: object
            required: [numbers, file, line, severity, problem]
            properties:
              numbers: {type: array, items: {type: integer}}
              file: {type: string}
              line: {type: integer}
              severity: {enum: [high, medium, low]}
              problem: {type: string}
        rejected:
          type: array
          items:
            type: object
            required: [numbers, reason]
            properties:
              numbers: {type: array, items: {type: integer}}
              reason: {type: string}

  settle:
    kind: command
    title: Is each finding accounted for?
    let: {ruling: "mend.output | default(check.output | default({}))"}
    run:
      - specflow
      - bundled-step
      - settle-findings
      - --count=<specflow_found.count>
      - --head=<specflow_branch.head>
      - --base=<specflow_branch.base>
      - --fail-on=<specflow_failOn>
    stdin: <specflow_ruling>
    outputSchema:
      type: object
      required: [failing, report, findings]
      properties:
        failing: {type: integer}
        report: {type: string}
        findings:
          type: array
          items:
            type: object
            properties:
              file: {type: string}
              line: {type: integer}
              severity: {enum: [high, medium, low]}
              problem: {type: string}
    branches:
      fail: {maxTraversals: 2, whenSpent: give-up}
      give-up: {}

  mend:
    kind: step
    session: checker
    promptFile: mend.md
    outputSchema: *ruling

  done: {kind: end}
  unusable: {kind: end, outcome: failure, message: "The findings could not be checked. <specflow_settle.output>"}

edges:
  - {from: start, to: check-out}
  - {from: check-out, to: check, when: found.count > 0}
  - {from: check-out, to: settle, when: found.count == 0}
  - {from: check, to: settle}
  - {from: settle, branch: pass, to: done}
  - {from: settle, branch: fail, to: mend, transmit: true, outputTag: problems}
  - {from: settle, branch: give-up, to: unusable}
  - {from: mend, to: settle}
