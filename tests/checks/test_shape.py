import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import Facts
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import to_data
from specflow_ls.workflow.nodes import NODE_KINDS
from tests.support.marked import AGENTS, check
from tests.support.project import SAMPLES


def test_every_mistake_is_reported_at_once_and_none_brings_others():
    check(
        """
        version: 2
        nmae: Typos
        ^^^^ unknown-key
        variables:
          task:
          ^^^^ bad-id
          specflow_a: {required: no}
                                 ^^ wrong-type
        sessions:
          main: {agentServerId: opencode, mcpServers: "[oops"}
                                                      ^^^^^^^ wrong-type
          Other_One: {}
          ^^^^^^^^^ missing-key
          ^^^^^^^^^ bad-id
          main:
          ^^^^ duplicate-key
        nodes:
          start: {kind: start}
          a: {kind: stpe, session: main}
                    ^^^^ unknown-kind
          b: {kind: step, prompt: [x], paths: src}
          ^ missing-key
                          ^^^^^^ wrong-type
                                              ^^^ wrong-type
          c:
          ^ missing-key
          d: {kind: step, session: main, images: [{label: x}], configOptions: {m: [1]}}
                                                  ^^^^^^^^^^ missing-key
                                                                               ^ wrong-type
          done: {kind: end, outcome: fail}
                                     ^^^^ wrong-type
        edges:
          - {from: start, to: a}
          - just text
            ^^^^^^^^^ wrong-type
          - {from: a}
            ^^^^^^^^^ missing-key
          - {from: c, to: done}
        """,
        'Did you mean "name"?',
        'as in "specflow_task"',
        'as in "other-one"',
        '"required" must be true or false',
        'Session "Other_One" has no "agentServerId"',
        'Did you mean "step"?',
        '"outcome" must be "success" or "failure", but it is "fail"',
    )


def test_scalars_are_taken_as_typed():
    text = """
        version: 2
        name: no
        variables: {specflow_port: {defaultValue: 8080}, specflow_on: {defaultValue: True}, specflow_empty: }
        sessions: {s: {agentServerId: opencode, agent: {old: 1}}}
        nodes:
          start: {kind: start, alias: 01, title: }
          a: {kind: step, session: s, prompt: 1.50, configOptions: {a: true, b: "true", c: 3, d: off}}
        edges: [{from: start, to: a}]
    """
    analysis = analyse(text, Facts(AGENTS))
    workflow = analysis.graph.workflow
    assert analysis.errors == []
    assert (workflow.name, workflow.nodes["start"].alias, workflow.nodes["a"].prompt) == ("no", "01", "1.50")
    assert [variable.default_value for variable in workflow.variables.values()] == ["8080", "True", ""]
    assert workflow.nodes["a"].config_options == {"a": True, "b": "true", "c": "3", "d": "off"}


def test_anchors_may_live_under_their_own_key_and_a_shared_mistake_is_marked_where_it_is_written():
    check("""
        version: 2
        x-note: anything
        defaults: &step {kind: step, session: mian}
                                              ^^^^ unknown-session
        sessions: {main: {agentServerId: opencode}}
        nodes:
          start: {kind: start}
          a: {<<: *step, prompt: Go.}
        edges: [{from: start, to: a}]
        """)


def test_version_1_gets_one_finding():
    check(
        """
        version: 1
                 ^ version-1
        nodes: {in: {kind: input}}
        """,
        "version 1",
    )


def test_forms_of_version_1_are_errors_in_version_2():
    check("""
        version: 2
        sessions: {s: {agentServerId: opencode}}
        nodes:
          start: {kind: start}
          in: {kind: input, variableName: specflow_x}
                     ^^^^^ version-1-form
          a: {kind: step, session: s, prompt: Go.}
        edges:
          - {from: in, to: a}
          - {from: start, to: a, loopback: true, maxTraversals: 2}
                                 ^^^^^^^^ version-1-form
                                                 ^^^^^^^^^^^^^ version-1-form
        """)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("", ["empty-file"]),
        ("# only a comment\n---\n", ["empty-file"]),
        ("- a\n- b\n", ["not-a-workflow"]),
        ("hello", ["not-a-workflow"]),
        ("version: 3\nsteps: []", ["unknown-version"]),
        ("name: x", ["missing-key", "no-start"]),
        ('version: "2"\nnodes: 3', ["wrong-type"]),
    ],
)
def test_a_text_that_is_no_workflow_says_so(text, codes):
    assert [finding.code for finding in analyse(text, Facts()).findings] == codes


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


SAMPLE = (SAMPLES / ".aflow/.specflow/agentflow/agentflows/fix-bug.yaml").read_text()
KEYS = st.sampled_from(["kind", "step", "gate", "branches", "images", "path", "mcpServers", "configOptions", "x", "to"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(st.tuples(st.integers(0, 500), st.none() | KEYS, JUNK), min_size=1, max_size=6))
def test_any_value_anywhere_is_survived(changes):
    data = to_data(parse(SAMPLE).root) | {"version": 2}
    for choice, key, junk in changes:
        *path, last = (paths := list(places(data))[1:])[choice % len(paths)]
        holder = data
        for part in path:
            holder = holder[part]
        holder[key if key and isinstance(holder, dict) else last] = json.loads(json.dumps(junk))
    text = json.dumps(data, indent=1)
    for finding in analyse(text, Facts(AGENTS)).findings:
        assert 0 <= finding.span.start <= finding.span.end <= len(text)


@pytest.mark.parametrize("kind", NODE_KINDS)
def test_each_kind_is_checked_without_its_required_keys_and_with_wrong_ones(kind):
    required = [key for key, field in NODE_KINDS[kind].model_fields.items() if field.is_required() and key != "kind"]
    for fields, code in (({}, "missing-key"), ({key: {"a": 1} for key in required}, "wrong-type")):
        text = json.dumps({"version": 2, "nodes": {"it": {"kind": kind, **fields}}})
        needs_one_of_two = (kind, code) == ("merge", "missing-key")
        assert [one.code for one in analyse(text, Facts()).findings].count(code) == len(required) + needs_one_of_two
