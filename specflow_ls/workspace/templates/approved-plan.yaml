# Try it without a model:  specflow run WORKFLOW --rehearse
version: 2
name: Approved plan

variables:
  specflow_task:
    title: Task
    description: The change to plan and make.

# Agents are defined in .aflow/.specflow/agent-servers.json.
sessions:
  builder:
    agentServerId: AGENT

nodes:
  start:
    kind: start

  plan:
    kind: step
    title: Write a plan
    session: builder
    prompt: |
      Plan this change, and edit no file yet: <specflow_task>
      Name the files to touch, the tests to add, and what you are unsure of.
      If you have planned it before, that plan was turned down: take another approach.

  approval:
    kind: gate
    title: Is the plan good?
    decidedBy: human
    decisionCriteria: Approve the plan, ask for another, or drop the task.
    branches:
      approve:
      replan:
        maxTraversals: 3 # specflow: ignore[pauses-when-spent]
      drop:

  implement:
    kind: step
    title: Carry out the plan
    session: builder
    prompt: |
      The plan is approved. Carry it out, run the tests, and say what you changed.

  done:
    kind: end

  dropped:
    kind: end
    outcome: failure

edges:
  - from: start
    to: plan
  - from: plan
    to: approval
  - from: approval
    branch: approve
    to: implement
  - from: approval
    branch: replan
    to: plan
  - from: approval
    branch: drop
    to: dropped
  - from: implement
    to: done
