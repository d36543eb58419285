# Try it without a model:  specflow run WORKFLOW --rehearse
version: 2
name: One step

variables:
  specflow_task:
    title: Task
    description: What the agent is to do.

# Agents are defined in .aflow/.specflow/agent-servers.json.
sessions:
  main:
    agentServerId: AGENT

nodes:
  start:
    kind: start

  work:
    kind: step
    session: main
    prompt: |
      <specflow_task>

  done:
    kind: end

edges:
  - from: start
    to: work
  - from: work
    to: done
