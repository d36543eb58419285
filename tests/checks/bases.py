"""A clean workflow and a clean spec, and the facts that they are checked against."""

from dataclasses import replace

from specflow_ls.checks.context import CalledFile, Facts, UnknownWorkflow
from specflow_ls.refusal import Refusal
from specflow_ls.text import suggestion
from specflow_ls.workflow.agent_capabilities import AgentCapabilities, OfferedOption
from specflow_ls.workflow.skills import Skill, Skills
from tests.support.flows import call, chain
from tests.support.marked import AGENTS

OFFER = AgentCapabilities(
    modes={"build": "Makes changes", "plan": "Only reads"},
    options={
        "model": OfferedOption(name="Model", values={"large": "", "small": ""}),
        "fast": OfferedOption(type="boolean"),
    },
)


def read_prompt(name):
    raise Refusal(f'The prompt file "{name}" does not exist. Its path starts at the workflow\'s folder.')


FIX_ONE = """\
version: 2
variables:
  specflow_test:
  specflow_care: {schema: {enum: [quick, thorough]}, defaultValue: quick}
  specflow_rounds: {schema: {type: integer}, defaultValue: 2}
  specflow_key: {required: false}
sessions:
  fixer: {agentServerId: opencode, deny: [fetch]}
nodes:
  start: {kind: start}
  fix: {kind: step, session: fixer, prompt: "Fix <specflow_test>: <specflow_care>, in <specflow_rounds> rounds."}
  push: {kind: command, run: git push, env: {TOKEN: <specflow_key>}}
edges:
  - {from: start, to: fix}
  - {from: fix, to: push}
"""


def calling(reference):
    return chain({"next": call(reference)}, {})


ON_A_BRANCH = FIX_ONE.replace("variables:", "workspace: worktree\nvariables:")
CALLED = {
    "fix-one": FIX_ONE,
    "broken": FIX_ONE.replace("session: fixer", "session: fixr"),
    "on-a-branch": ON_A_BRANCH,
    "restoring": ON_A_BRANCH.replace("session: fixer", "session: fixer, retries: 1, restore: true"),
    "ping": calling("pong"),
    "pong": calling("ping"),
    **{f"level-{level}": calling(f"level-{level + 1}") for level in range(1, 10)},
}


def read_called(name):
    if name.id not in CALLED:
        raise UnknownWorkflow(f'There is no workflow "{name.id}". {suggestion(name.id, CALLED)}', CALLED)
    return CalledFile(f"{name.id}.yaml", CALLED[name.id], read_prompt)


FACTS = Facts(
    replace(
        AGENTS, offers={"opencode": OFFER}, broken={"faulty": 'Agent "faulty" in agent-servers.json has no "command".'}
    ),
    file_exists=lambda name: name == "logo.png",
    read_prompt=read_prompt,
    read_called=read_called,
    skills=Skills(
        lambda: {
            "test-first": Skill("test-first", "SKILL.md", "bundled", body="Test first."),
            "deploy": Skill("deploy", ".agents/skills/deploy/SKILL.md", "workspace", fault="It is not UTF-8."),
        }
    ),
)
BASE = """\
version: 2
variables:
  specflow_task:
sessions:
  builder:
    agentServerId: opencode
  reviewer:
    agentServerId: opencode # any agent will do
nodes:
  start:
    kind: start
  build:
    kind: step
    session: builder
    prompt: |
      Do <specflow_task>.
      <specflow_findings>
  review:
    kind: step
    session: reviewer
    prompt: "Review <specflow_work>."
  verdict:
    kind: gate
    decisionCriteria: Is the review clean?
    branches:
      pass:
      rework:
        maxTraversals: 2
        whenSpent: give-up
      give-up:
  done:
    kind: end
  failed:
    kind: end
    outcome: failure
edges:
  - from: start
    to: build
  - from: build
    to: review
    transmit: true
    outputTag: work
  - from: review
    to: verdict
  - from: verdict
    branch: pass
    to: done
  - from: verdict
    branch: give-up
    to: failed
  - from: verdict
    branch: rework
    to: build
    transmit: true
    outputTag: findings
"""
SPEC = """\
---
feature: login
status: designed
updated: 2030-01-31
branch: login
commits:
---
# Login

## [S1] Problem

Anybody gets in.

## [S2] Storage

A table.

## [S3] Form

Two fields.

## Tasks

- [ ] T1: Store a user — acceptance: it is stored (covers: S2)
- [ ] T2: Add the form — acceptance: a wrong password is refused (covers: S3; depends: T1)

## Report
"""
