"""Refactorings and graph edits, where there are lists, conditions, error edges, prompt files and names."""

import pytest

from specflow_ls.ide import graph_edits
from specflow_ls.ide.actions import refactoring_actions
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.rewriting import apply_edits
from tests.ide.flows import source_of
from tests.support.forms import saved
from tests.support.styles import STYLES

TEXT = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  plan: {kind: step, session: main, prompt: Plan.}
  a: {kind: step, session: main, prompt: A.}
  b: {kind: step, session: main, prompt: B.}
  c: {kind: step, session: main, promptFile: prompts/fix.md}
  d: {kind: step, session: main, prompt: D.}
  done: {kind: end}
  failed: {kind: end, outcome: failure}
edges:
  - {from: start, to: plan}
  - from: plan
    to:
      - a
      - b
    when: plan.output != ''
  - {from: [a, b], to: [c, d], when: 1 < 2}
  - {from: [a, d], branch: error, to: failed}
  - {from: [c, d], to: done}
"""


def source(text=TEXT):
    return source_of(text, "C.")


def edges(text):
    graph = source(text).analysis.graph
    return {" ".join(filter(None, [*edge.key, edge.when])) for edge in graph.edges}


def index_of(origin, target):
    return next(at for at, edge in enumerate(source().graph.edges) if edge.key[::2] == (origin, target))


def refactored(text, at, title):
    (action,) = [one for one in refactoring_actions(source(text), text.index(at)) if one.title.startswith(title)]
    return apply_edits(text, action.edits)


def add(text, near):
    return saved(source(text), "newNode", near, title="N", session="main", prompt="N.")


@pytest.mark.parametrize("style", ["plain", "windows", "json"])
@pytest.mark.parametrize(
    ("edit", "gone", "new"),
    [
        (
            lambda text: graph_edits.remove_edge(source(text), index_of("plan", "a")).text,
            ["plan a plan.output != ''"],
            [],
        ),
        (lambda text: graph_edits.remove_edge(source(text), index_of("d", "done")).text, ["d done"], []),
        (lambda text: graph_edits.remove_edge(source(text), index_of("b", "c")).text, ["b c 1 < 2"], []),
        (lambda text: add(text, "b>>d"), ["b d 1 < 2"], ["b n 1 < 2", "n d"]),
        (lambda text: add(text, "d"), ["d done"], ["d n", "n done"]),
        (
            lambda text: saved(source(text), "newEdge", "b", to="failed", branch="error"),
            [],
            ["b error failed"],
        ),
        (
            lambda text: graph_edits.remove_node(source(text), "a").text,
            ["plan a plan.output != ''", "a c 1 < 2", "a d 1 < 2", "a error failed"],
            [f"plan {to} (plan.output != '') and (1 < 2)" for to in "cd"],
        ),
        (
            lambda text: refactored(text, "D.", "Wrap d"),
            ["d done"],
            ["d review-d", "review-d d-verdict", "d-verdict rework d", "d-verdict pass done"],
        ),
        (
            lambda text: refactored(text, "1 < 2", "Insert a step between b and c"),
            ["b c 1 < 2"],
            ["b new-step 1 < 2", "new-step c"],
        ),
    ],
)
def test_an_edit_changes_only_its_own_edges(edit, gone, new, style):
    after = edit(STYLES[style](TEXT))
    assert (edges(TEXT) - edges(after), edges(after) - edges(TEXT)) == ({*gone}, {*new})
    assert source(after).analysis.errors == []


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda: graph_edits.remove_node(source(), "plan"), "read by name in: an edge from plan"),
        (lambda: graph_edits.remove_node(source_of(TEXT, "<specflow_a.output>"), "a"), "read by name in: c"),
        (lambda: graph_edits.remove_node(source(TEXT + "  - {from: plan, to: c, when: 2 < 1}\n"), "a"), "another"),
        (lambda: saved(source(), "node", "c", prompt="New."), "promptFile"),
    ],
)
def test_what_cannot_be_done_rightly_is_refused(edit, words):
    with pytest.raises(Refusal, match=words):
        edit()


def test_no_prompt_is_written_beside_a_prompt_file():
    connected = saved(source(), "newEdge", "plan", to="c", branch="error", transmit=True)
    assert connected == TEXT + "  - from: plan\n    branch: error\n    to: c\n    transmit: true\n    outputTag: plan\n"
    assert not any("Wrap" in one.title for one in refactoring_actions(source(), TEXT.index("promptFile")))


def test_a_deleted_gate_leaves_its_default_and_a_shared_prompt_is_not_wrapped():
    route = "  route: {kind: gate, branches: {bad: {when: 1 > 2}, good: {}}}\n  done:"
    text = (
        TEXT.partition("edges:")[0].replace("  done:", route).replace("Plan.", "&same Plan.").replace("D.}", "*same }")
    )
    text += "edges:\n  - {from: start, to: plan}\n  - {from: plan, to: route}\n"
    text += "  - {from: route, branch: bad, to: failed}\n  - {from: route, branch: good, to: done}\n"
    after = source(graph_edits.remove_node(source(text), "route").text).analysis.graph
    assert [edge.to for edge in after.edges] == ["plan", "done"]

    def offered(text):
        text = text.replace("to: route}", "to: a}")
        return any(
            "Wrap" in one.title for one in refactoring_actions(source(text), text.index("plan: {"), is_asked=True)
        )

    assert not offered(text) and offered(text.replace("&same ", "").replace("*same ", "D."))
