# Try it without a model:  specflow run WORKFLOW --rehearse
# Run it for real:         specflow run WORKFLOW -Dtask="…"
version: 2
name: Review loop

variables:
  specflow_task:
    title: Task
    description: The change to make.
    defaultValue: Make sure that the README says how to run this project's tests.

# Agents are defined in .aflow/.specflow/agent-servers.json.
sessions:
  builder:
    agentServerId: AGENT
  reviewer:
    agentServerId: AGENT

nodes:
  start:
    kind: start

  implement:
    kind: step
    session: builder
    prompt: |
      Carry out this task, and say what you changed: <specflow_task>
      If review findings follow, address each of them.
      <specflow_findings>

  review:
    kind: step
    session: reviewer
    prompt: |
      Another agent worked on this task: <specflow_task>
      <specflow_summary>
      Read the changed files, change nothing, and list the defects you find.

  verdict:
    kind: gate
    decisionCriteria: Pick pass if the review found no defect. Otherwise pick rework.
    branches:
      pass:
      rework:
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
