# One agent implements, and another reviews. The work goes back at most twice.
version: 2
name: Review loop

variables:
  specflow_task:
    title: Task
    description: The change to make.
    defaultValue: Add a farewell function to greeting.py.

sessions:
  builder:
    agentServerId: opencode
  reviewer:
    agentServerId: opencode

nodes:
  start:
    kind: start

  implement:
    kind: step
    title: Implement
    session: builder
    prompt: |
      Carry out this task: <specflow_task>
      Keep the change small. End with the files you changed and how you checked them.
      If review findings follow, address each of them.
      <specflow_findings>

  review:
    kind: step
    title: Review
    session: reviewer
    prompt: |
      Review another agent's work on this task: <specflow_task>
      <specflow_summary>
      Read the changed files yourself, and change nothing.
      List each defect by file and line, or say that there is none.

  verdict:
    kind: gate
    title: Ready?
    decisionCriteria: Pick pass only if the review found no defect.
    branches:
      pass:
        description: No defect is left.
      rework:
        description: The review names a defect.
        # After two rounds a person decides.
        maxTraversals: 2 # specflow: ignore[pauses-when-spent]

  done:
    kind: end

edges:
  - from: start
    to: implement
  - from: implement
    to: review
    transmit: true
    outputTag: summary
  - from: review
    to: verdict
  - from: verdict
    branch: pass
    to: done
  - from: verdict
    branch: rework
    to: implement
    transmit: true
    outputTag: findings
