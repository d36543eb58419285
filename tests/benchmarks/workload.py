"""The common workload: a chain of stages, each a build step, a review step and a gate with a bounded rework loop."""

SIZES = (30, 300, 3000)


def chain(size, agent="fake"):
    stages = range(max(1, size // 3))
    nodes = "".join(
        f"""\
  build-{n}:
    kind: step
    title: Build stage {n}
    session: builder
    prompt: |
      Do stage {n} of this task: <specflow_task>.
      Change as little as you can, and list the commands you used.
      What the last review found, if there was one: <specflow_findings>

  review-{n}:
    kind: step
    title: Review stage {n}
    session: reviewer
    prompt: |
      Does <specflow_summary> fulfil <specflow_task>?
      Give each defect with its file and line.

  verdict-{n}:
    kind: gate
    title: Decide on stage {n}
    decisionCriteria: Pick rework while a defect remains, and else pass.
    branches:
      pass:
      rework:
        maxTraversals: 2
"""
        for n in stages
    )
    edges = "".join(
        f"""\
  - from: build-{n}
    to: review-{n}
    transmit: true
    outputTag: summary
  - from: review-{n}
    to: verdict-{n}
  - from: verdict-{n}
    branch: rework
    to: build-{n}
    transmit: true
    outputTag: findings
  - from: verdict-{n}
    branch: pass
    to: {f"build-{n + 1}" if n + 1 in stages else "done"}
"""
        for n in stages
    )
    return f"""\
version: 2
name: {len(stages)} stages
variables:
  specflow_task:
    title: Task
    defaultValue: Add a status page.
sessions:
  builder:
    agentServerId: {agent}
  reviewer:
    agentServerId: {agent}
nodes:
  start:
    kind: start
{nodes}  done:
    kind: end
edges:
  - from: start
    to: build-0
{edges}"""


def report(what, value, unit, target):
    verdict = "met" if value <= target else f"MISSED by {value / (target or 1) - 1:.0%}"
    print(f"{what:58} {value:8.2f} {unit:3} target {target:g}: {verdict}", flush=True)
