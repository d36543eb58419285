# Reproduce a bug as a failing test, let a person look, then fix it until a second agent agrees.
version: 2
name: Fix a bug

variables:
  specflow_bug:
    title: Bug report
    description: What happens, and what should happen.
    defaultValue: initials() in greeting.py crashes on a name with two spaces in a row.

sessions:
  fixer:
    agentServerId: opencode
  checker:
    agentServerId: opencode

nodes:
  start:
    kind: start

  reproduce:
    kind: step
    title: Reproduce
    session: fixer
    pauseAfterRun: true # read the diagnosis, and correct it in a chat, before anything is fixed
    prompt: |
      Here is a bug report: <specflow_bug>
      Write one test that fails because of this bug, and run it. Do not fix the bug yet.
      Report the command, its output, and the cause as you understand it.

  reproduced:
    kind: gate
    title: Reproduced?
    decisionCriteria: Pick confirmed only if a test was run and failed for the reported reason.
    branches:
      confirmed:
      not-reproduced:

  fix:
    kind: step
    title: Fix
    session: fixer
    prompt: |
      Fix the cause of the bug, and leave the failing test as it is.
      If objections to an earlier attempt follow, address each of them.
      <specflow_objections>

  check:
    kind: step
    title: Check
    session: checker
    prompt: |
      Another agent says that it has fixed this bug: <specflow_bug>
      <specflow_fix>
      Run the tests yourself, and try two similar inputs. Change nothing. Report what you saw.

  fixed:
    kind: gate
    title: Fixed?
    decisionCriteria: Pick fixed only if the tests passed and no similar input failed.
    branches:
      fixed:
      retry:
        maxTraversals: 2
        whenSpent: give-up
      give-up:
        description: Another attempt would not help.

  done:
    kind: end

  unresolved:
    kind: end
    outcome: failure

edges:
  - from: start
    to: reproduce
  - from: reproduce
    to: reproduced
  - from: reproduced
    branch: confirmed
    to: fix
  - from: reproduced
    branch: not-reproduced
    to: unresolved
  - from: fix
    to: check
    transmit: true
    outputTag: fix
    handoffPrompt: Name the cause, the files you changed, and the command that runs the tests.
  - from: check
    to: fixed
  - from: fixed
    branch: fixed
    to: done
  - from: fixed
    branch: retry
    to: fix
    transmit: true
    outputTag: objections
  - from: fixed
    branch: give-up
    to: unresolved
