version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  first:
    kind: step
    session: main
    prompt: Lay the floor.
  second: {kind: step, session: main, prompt: Raise the walls.}
  done: {kind: end}
edges:
  - {from: start, to: first}
  - {from: first, to: second}
  - {from: second, to: done}
