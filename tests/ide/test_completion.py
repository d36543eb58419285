import pytest

from specflow_ls.ide.completion import complete
from tests.checks.bases import FACTS

FILES = {"": [".git/", "a b.png", "src/"], "src/": ["x.py", "y.png"]}
TEXT = """\
version: 2
variables:
  specflow_task:
sessions:
  builder:
    agentServerId: opencode
  reviewer:
    agentServerId: opencode
nodes:
  start:
    kind: start
  build:
    kind: step
    session: builder
    prompt: Build it.
  review:
    kind: step
    session: reviewer
    prompt: |
      Review it.
  verdict:
    kind: gate
    decisionCriteria: Judge.
    branches:
      pass:
      rework:
        maxTraversals: 2
  done:
    kind: end
edges:
  - from: build
    to: review
    transmit: true
    outputTag: summary
  - from: verdict
    branch: rework
    to: build
    transmit: true
    outputTag: findings
"""


def offered(text):
    """Without the names of nodes and of the run, which have tests of their own."""
    return {
        item.label: item
        for item in complete(text.replace("$0", ""), text.index("$0"), FACTS.agents, FILES.get)
        if item.kind != "snippet" and not (item.kind == "token" and "." in item.label)
    }


def edited(old, new):
    assert old in TEXT
    return TEXT.replace(old, new, 1)


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("session: builder", "session: $0", "builder reviewer"),
        ("session: builder", "session: bu$0ilder # why", "builder reviewer"),
        ("session: builder", 'session: "r$0', "builder reviewer"),
        ("agentServerId: opencode", "agentServerId: $0", "opencode script"),
        ("kind: end", "kind: $0", "start step call gate command audit merge wait end"),
        ("kind: end", "kind: end\n    outcome: $0", "success failure"),
        ("kind: end", "kind: end\n    $0", "outcome message exitCode title alias"),
        ("transmit: true", "transmit: $0", "true false"),
        ("to: review", "to: $0", "build review verdict done"),
        ("outputTag: findings\n", "outputTag: findings\n  - {to: done, from: $0", "start build review verdict"),
        (
            "outputTag: findings\n",
            "outputTag: findings\n  - {from: a, to: b, branch: c, $0}",
            "when restore transmit outputTag carry handoffPrompt",
        ),
        ("branch: rework", "branch: $0", "pass rework"),
        ("maxTraversals: 2", "whenSpent: $0", "pass"),
        ("maxTraversals: 2", "maxTraversals: 2\n        wh$0", "label description when whenSpent"),
        (
            "    agentServerId: opencode",
            "    $0",
            "agentServerId fallback restore deny mcpServers fresh workspace setup skills",
        ),
        ("version: 2\n", "version: 2\nna$0\n", "name description budget workspace setup let outputs"),
        ("Build it.", "Build <$0", "<specflow_findings> <specflow_task>"),
        ("Review it.", "Note: <specflow_$0", "<specflow_summary> <specflow_task>"),
        ("Review it.", "{{spec$0}}", "{{specflow_summary}} {{specflow_task}}"),
        ("Build it.", "Build it.\n    modeId: $0", "build plan"),
        ("Build it.", "Build it.\n    configOptions:\n      model: small\n      $0", "fast"),
        ("Build it.", "Build it.\n    configOptions: {model: $0", "large small"),
        ("Build it.", "Build it.\n    paths:\n      - $0", "a b.png src/"),
        ("Build it.", "Build it.\n    paths: [src/x$0]", "x.py y.png"),
        ("Build it.", "Build it.\n    images:\n      - path: src/$0", "y.png"),
        ("Judge.", "Judge <$0", "<specflow_input> <specflow_task>"),
        ("Review it.", "Review it.\n      ses$0", ""),
        ("Review it.", "a <div$0", ""),
        ("  done:", "  $0\n  done:", ""),
        ("kind: end", "kind: end # $0", ""),
    ],
)
@pytest.mark.parametrize(
    "style",
    [str, lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("  ", "    ").replace("- ", "-   ")],
)
def test_what_is_offered(old, new, labels, style):
    assert " ".join(offered(style(edited(old, new)))) == labels


def test_mistakes_elsewhere_do_not_get_in_the_way():
    text = edited("Review it.", "<$0").replace("kind: start", "kind: start\n    stray").replace("Judge.", "a: b: [")
    text = text.replace("      pass:\n      rework:\n        maxTraversals: 2\n", "      {pass:, rework:}\n")
    assert list(offered(text)) == ["<specflow_summary>", "<specflow_task>"]


def test_json_is_completed_too():
    text = '{"sessions": {"s": {}},\n "nodes": {"a": {"kind": "step", "session": "$0"}}}'
    assert list(offered(text)) == ["s"]


@pytest.mark.parametrize(
    ("old", "new", "label", "result"),
    [
        ("Build it.", "Build <spec$0now", "<specflow_task>", "Build <specflow_task>now"),
        ("Build it.", "Build <specflow_f$0indings> now", "<specflow_task>", "Build <specflow_task> now"),
        ("Build it.", "Build it.\n    paths: [a b$0]", "a b.png", "Build it.\n    paths: [a b.png]"),
        ("prompt: Build it.", "pro$0", "prompt", "prompt: "),
        ("prompt: Build it.", "pro$0mt: Build it.", "prompt", "prompt: Build it."),
        ("session: builder", "session: bu$0ilder", "reviewer", "session: reviewer"),
        ("  - from: build", "  - $0", "from", "  - from: "),
    ],
)
def test_what_accepting_gives(old, new, label, result):
    text = edited(old, new)
    item, text = offered(text)[label], text.replace("$0", "")
    assert text[: item.span.start] + item.text + text[item.span.end :] == edited(old, result)


@pytest.mark.parametrize(
    ("node", "edge", "labels"),
    [
        ("{kind: command, run: [echo, <spec$0]}", "", "<specflow_task>"),
        ("{kind: command, run: cat, stdin: <spec$0}", "", "<specflow_task>"),
        ("{kind: command, run: cat, env: {A: <spec$0}}", "", "<specflow_task>"),
        ("{kind: audit, branches: {$0}}", "", "pass fail"),
        ("{kind: merge}", "{from: it, branch: $0}", "merged conflict"),
    ],
)
def test_commands_take_tokens_and_checks_have_fixed_branches(node, edge, labels):
    text = f"version: 2\nvariables:\n  specflow_task:\nnodes:\n  it: {node}\nedges:\n  - {edge}\n"
    assert " ".join(offered(text)) == labels
