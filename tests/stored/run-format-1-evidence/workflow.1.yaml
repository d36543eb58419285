version: 2
sessions:
  builder: {agentServerId: fake, workspace: worktree}
nodes:
  start: {kind: start}
  work: {kind: step, session: builder, prompt: "Work. <specflow_said>"}
  audit: {kind: audit, tasks: [1]}
  test: {kind: command, session: builder, run: grep img a.py, branches: {fail: {maxTraversals: 2}}}
  merge: {kind: merge, session: builder}
  done: {kind: end}
edges:
  - {from: start, to: work}
  - {from: work, to: audit}
  - {from: audit, to: test}
  - {from: test, branch: fail, to: work, transmit: true, outputTag: said}
  - {from: test, to: merge}
  - {from: merge, to: done}
