# Two agents review the same code without seeing each other's notes. A third checks their claims.
version: 2
name: Second opinion

variables:
  specflow_scope:
    title: What to review
    description: Files, a folder or a commit range.
    defaultValue: greeting.py

sessions:
  tester:
    agentServerId: opencode
  maintainer:
    agentServerId: opencode
  editor:
    agentServerId: opencode

nodes:
  start:
    kind: start

  find-defects:
    kind: step
    title: Look for defects
    session: tester
    prompt: |
      Review <specflow_scope>, and change nothing.
      Look for inputs that give a wrong result or a crash. For each, name the file, the line and the input.

  find-friction:
    kind: step
    title: Look for friction
    session: maintainer
    prompt: |
      Review <specflow_scope>, and change nothing.
      Look for what makes it hard to change: unclear names, repeated logic, missing tests. Name file and line.

  report:
    kind: step
    title: Check and rank
    session: editor
    prompt: |
      Two reviews of <specflow_scope> follow.
      <specflow_defects>
      <specflow_friction>
      Check each claim against the code, and drop those that do not hold. Change nothing.
      Reply with one list, the most serious first.

  done:
    kind: end

edges:
  - from: start
    to: find-defects
  - from: start
    to: find-friction
  - from: find-defects
    to: report
    transmit: true
    outputTag: defects
  - from: find-friction
    to: report
    transmit: true
    outputTag: friction
  - from: report
    to: done
