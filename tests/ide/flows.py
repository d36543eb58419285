"""A workflow that uses every kind of name, with a prompt file and a test file."""

from specflow_ls.checks.context import Facts
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal

FLOW = """\
version: 2
variables:
  specflow_rounds: {schema: {type: integer}, defaultValue: 2}
  specflow_owner:
    schema: {properties: {email: {type: string}}}
    defaultValue: {email: a@b.c}
sessions:
  main: {agentServerId: opencode}
  other: {agentServerId: opencode}
nodes:
  start: {kind: start}
  first-look:
    kind: step
    session: main
    prompt: Look, for <specflow_owner.email>.
    outputSchema:
      $defs:
        finding: {properties: {file: {type: string}, level: {enum: [minor, major]}}}
      required: [severity]
      properties:
        severity: {enum: [low, high], description: How bad it is.}
        has-tests: {type: boolean}
        file: {type: string}
        findings: {type: array, items: {$ref: "#/$defs/finding"}}
  route:
    kind: gate
    branches:
      urgent:
        when: first_look.output.severity == 'high' and rounds > 0
      later:
  fix:
    kind: step
    session: other
    let:
      worst: "first_look.output.findings | selectattr(\\"level\\", 'eq', 'major') | first"
    promptFile: prompts/fix.md
    branches:
      error: {maxTraversals: <specflow_rounds>}
  report:
    kind: step
    session: main
    prompt: Report <specflow_first_look.output.findings.0.file>.
  done: {kind: end}
edges:
  - {from: start, to: first-look}
  - {from: first-look, to: route}
  - {from: route, branch: urgent, to: fix, transmit: true, outputTag: seen}
  - {from: route, branch: later, to: report}
  - from: fix
    to: report
    when: >-
      route.branch ==
      'urgent'
  - {from: fix, branch: error, to: done}
  - {from: [report], to: [done]}
let:
  count: first_look.output.findings | length
outputs:
  verdict: <specflow_first-look.output>
  found: <specflow_count>
"""
PROMPT = "Fix <specflow_worst.file>, which is <specflow_first-look.output.severity>.\n<specflow_seen>\n"
TESTS = """\
cases:
  bad:
    variables: {rounds: 1, specflow_owner: {email: x@y.z}}
    replies:
      first-look:
        - json: {severity: high, findings: [{file: a.py, level: major}]}
        - '{"severity": "low", "file": "b.py"}'
    answers: {route: urgent}
    expect:
      path: [first-look, route, fix]
      outputs: {verdict: {severity: high}, found: 1}
"""


def source_of(text=FLOW, prompt=PROMPT):
    def read(name):
        if name != "prompts/fix.md":
            raise Refusal("It does not exist.", "not-found")
        return prompt

    return Source(text, Facts(read_prompt=read))


def changed(old, new, text=FLOW):
    assert old in text
    return text.replace(old, new, 1)
