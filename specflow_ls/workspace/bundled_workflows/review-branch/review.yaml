version: 2
description: One reviewer, in a scratch copy of the branch.

variables:
  specflow_aspect: {}
  specflow_branch:
    schema:
      type: object
      properties:
        base: {type: string}
        head: {type: string}
        commits: {type: string}
        diff: {type: string}

outputs:
  findings: <specflow_read.output.findings>

sessions:
  reviewer: {agentServerId: your-agent}

nodes:
  start: {kind: start}

  check-out:
    kind: command
    title: Set the copy to the branch
    run: [specflow, bundled-step, check-out, --head=<specflow_branch.head>]

  read:
    kind: step
    session: reviewer
    promptFile: [review.md, branch.md]
    outputSchema:
      type: object
      required: [findings]
      properties:
        findings:
          type: array
          items:
            type: object
            required: [file, line, severity, problem]
            properties:
              file: {type: string}
              line: {type: integer}
              severity: {enum: [high, medium, low]}
              problem: {type: string}

edges:
  - {from: start, to: check-out}
  - {from: check-out, to: read}
