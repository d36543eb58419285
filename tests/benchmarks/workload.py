"""The common workload: a chain of stages, each a build step, a review step and a gate with a bounded rework loop."""

import re

SIZES = (30, 300, 3000)
SCHEMA = "    outputSchema: {required: [grade], properties: {grade: {enum: [good, poor]}, findings: {type: array}}}\n"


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


def with_schemas(size):
    return chain(size).replace("    session: reviewer\n", f"    session: reviewer\n{SCHEMA}")


def with_conditions(size):
    when = r"\g<0>        when: review_\1.output.grade == 'good' or review_\1.output.findings | length < 2\n"
    return re.sub(r"Decide on stage (\d+)\n.*\n.*\n      pass:\n", when, with_schemas(size))


def with_calls(size, folder):
    """The chain with a condition on every gate. In every tenth stage a prompt is in a file, and the build is a call.

    There are at most 20 prompt files and 10 called files, which it writes into `folder`.
    """
    text, inner = with_conditions(size), chain(6)
    inner = inner.replace("variables:\n", "variables:\n  specflow_notes: {required: false}\n")
    inner = inner.replace("    prompt: |\n", "    prompt: |\n      Mind <specflow_notes>.\n", 1)
    for number, stage in enumerate(range(0, size // 3, 10)):
        prompt, called = f"review-{number % 20}.md", f"build-{number % 10}.yaml"
        (folder / prompt).write_text("Does <specflow_summary> fulfil <specflow_task>?\n" + "Look at each file.\n" * 40)
        (folder / called).write_text(inner)
        call = f"kind: call\n    workflow: ./{called}\n"
        call += "    with: {task: <specflow_task>, notes: <specflow_findings>}\n"
        text = re.sub(rf"(?s)(  build-{stage}:\n    ).*?\n\n", rf"\1{call}\n", text)
        text = re.sub(rf"(?s)(  review-{stage}:\n.*?)prompt: .*?\n\n", rf"\1promptFile: {prompt}\n\n", text)
    return text


def report(what, value, unit, target):
    verdict = "met" if value <= target else f"MISSED by {value / (target or 1) - 1:.0%}"
    print(f"{what:66} {value:8.2f} {unit:3} target {target:g}: {verdict}", flush=True)
