"""Adding, connecting and deleting from the graph."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specflow_ls.checks.context import Facts
from specflow_ls.ide import graph_edits
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from tests.support.forms import errors_in, saved, tried
from tests.support.simulation import Simulation
from tests.support.styles import STYLES, load

TEXT = """\
version: 2
sessions:
  main:
    agentServerId: fake
  other:
    agentServerId: fake
nodes:
  start:
    kind: start
  build:
    kind: step
    prompt: Build. # keep me
    session: main
  review:
    kind: step
    session: other
    prompt: | # and me
      Review.
      <specflow_work>

  # me too
  verdict:
    kind: gate
    decisionCriteria: Judge.
    branches:
      ok:
  done:
    kind: end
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
    branch: ok
    to: done
"""


def source(text=TEXT):
    return Source(text, Facts())


def edges(text):
    return [" ".join(map(str, edge.values())) for edge in load(text)["edges"]]


def test_a_prompt_of_several_lines_is_written_as_a_block_with_its_comment():
    build = saved(source(), "node", "build", prompt="One.\n\n  Two: #2\n")
    assert "    prompt: | # keep me\n      One.\n\n        Two: #2\n    session: main\n" in build
    review = saved(source(), "node", "review", prompt="A\n<specflow_work>")
    assert "    prompt: |- # and me\n      A\n      <specflow_work>\n\n  # me too\n" in review


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=40)
@given(st.sampled_from(["build", "review"]), st.text(" \n\t#:'\"|-a长\x1b\u2028", min_size=1, max_size=12))
def test_any_prompt_reads_back_as_typed_and_nothing_else_changes(style, node, prompt):
    text = STYLES[style](TEXT)
    after = saved(source(text), "node", node, prompt=prompt)
    expected = source(text).analysis.graph.workflow.model_dump()
    expected["nodes"][node]["prompt"] = prompt
    assert source(after).analysis.graph.workflow.model_dump() == expected
    assert all(after.count(comment) == text.count(comment) for comment in ("# keep me", "# and me", "# me too"))


@pytest.mark.parametrize("style", STYLES)
def test_a_step_goes_on_the_edge_after_a_node_and_is_named_for_its_title(style):
    text = saved(source(STYLES[style](TEXT)), "newNode", "build", title="2. Run the tests!", prompt="Run.\nReport.")
    step = {"kind": "step", "title": "2. Run the tests!", "session": "main", "prompt": "Run.\nReport."}
    assert load(text)["nodes"]["run-the-tests"] == step
    assert edges(text)[1:3] == ["build run-the-tests", "run-the-tests review True work"]


def test_a_step_with_no_usable_title_or_place_is_still_added():
    after = load(saved(source(), "newNode", title="测试", _place="loose"))
    assert ([*after["nodes"]][-1], after["edges"]) == ("new-step", load(TEXT)["edges"])


@pytest.mark.parametrize("text", ["", "# Mine.\r\n", "version: 2", "version: 2\nnodes: {}\nedges: []\n"])
def test_the_first_node_gets_a_start_an_end_and_its_session(text):
    after = saved(graph_edits.editable(source(text)), "newNode", title="Work", prompt="Go.", _agent="fake")
    assert (edges(after), source(after).analysis.findings) == (["start work", "work done"], [])
    assert [*load(after)] == ["version", "sessions", "nodes", "edges"]
    assert after.startswith(text[:9])


@pytest.mark.parametrize(
    ("near", "fields", "new"),
    [
        ("review", {"kind": "gate", "decisionCriteria": "Well?"}, ["review new-gate", "new-gate yes verdict"]),
        ("start", {"kind": "command", "run": ["make"]}, ["start new-command", "new-command pass build"]),
        ("start", {"kind": "wait", "duration": "1s"}, ["start new-wait", "new-wait build"]),
        ("done", {"kind": "audit"}, ["verdict ok new-audit", "new-audit pass done"]),
        ("review", {"kind": "end", "outcome": "failure", "exitCode": 11}, ["review error new-end"]),
        ("review", {"kind": "start"}, ["new-start review"]),
    ],
)
def test_each_kind_is_connected_in_its_own_way(near, fields, new):
    after = saved(source(), "newNode", near, **fields)
    assert [edge for edge in edges(after) if edge not in edges(TEXT)] == new
    assert load(after)["nodes"][f"new-{fields['kind']}"].items() >= fields.items()


def carrying(keys):
    return TEXT.replace("    outputTag: work\n", f"    outputTag: work\n    {keys}\n")


STEP, COMMAND = {"prompt": "Polish.", "session": "third"}, {"kind": "command", "run": "make"}


@pytest.mark.parametrize(
    ("text", "fields", "new", "told_by"),
    [
        (TEXT, STEP, ["build n True work", "n review True work"], "n"),
        (TEXT, STEP | {"_passOn": False}, ["build n", "n review"], "build"),
        (TEXT, STEP | {"session": "other"}, ["build n", "n review"], "build"),  # the target's own session
        (TEXT, COMMAND, ["build n", "n pass review"], "build"),
        (TEXT, {"kind": "gate", "decisionCriteria": "Well?"}, ["build n", "n yes review True work"], "build"),
        (carrying("handoffPrompt: Sum up."), STEP, ["build n True work Sum up.", "n review True work"], "n"),
        (carrying("handoffPrompt: Sum up."), {"kind": "wait"}, ["build n", "n review"], ""),
        (carrying("when: 1 < 2"), STEP, ["build n 1 < 2 True work", "n review True work"], "n"),
    ],
)
def test_a_node_on_an_edge_leaves_the_target_its_text(text, fields, new, told_by):
    after = saved(source(text), "newNode", "build>>review", _id="n", **fields)
    assert [edge for edge in edges(after) if edge not in edges(text)] == new
    assert {one.code for one in source(after).analysis.findings} <= {"branch-without-edge"}
    run = Simulation(after, rehearsal=True).run()
    assert run.path.startswith("build n review")
    assert f"<work>{told_by and f'Rehearsed {told_by},'}" in run.prompts("review")[0]


def test_a_diff_is_taken_after_the_new_node():
    after = saved(source(carrying("carry: diff")), "newNode", "build>>review", _id="n", **COMMAND)
    assert edges(after)[1:3] == ["build n", "n pass review True work diff"]


LOOP = """\
version: 2
sessions:
  main: {agentServerId: fake}
nodes:
  start: {kind: start}
  fix: {kind: step, session: main, prompt: Fix <specflow_failures>.}
  test: {kind: command, run: make test, branches: {fail: {maxTraversals: 3}}}
  done: {kind: end}
edges:
  - {from: start, to: fix}
  - {from: fix, to: test}
  - {from: test, branch: fail, to: fix, transmit: true, outputTag: failures}
  - {from: test, branch: pass, to: done}
"""


@pytest.mark.parametrize("fields", [STEP, {"prompt": "Think."}, {"kind": "wait"}, COMMAND])
def test_a_node_on_the_way_back_keeps_the_loop_its_bound_and_its_text(fields):
    after = saved(source(LOOP), "newNode", "test>fail>fix", _id="n", **fields)
    run = Simulation(after, rehearsal=True).run()
    assert run.path.startswith("fix test n fix test")
    assert "<failures>" in run.prompts("fix")[1]
    assert load(after)["nodes"]["test"] == load(LOOP)["nodes"]["test"]


def test_a_step_on_an_error_edge_comes_after_the_restoring_also_in_a_list():
    text = TEXT + "  - {from: [build, review], branch: error, to: done, restore: true}\n"
    after = saved(source(text), "newNode", "review>error>done", _id="n", prompt="Tell.")
    assert edges(after)[4:] == ["build error done True", "review error n True", "n done"]
    assert edges(graph_edits.remove_node(source(after), "n").text)[4:] == [
        "build error done True",
        "review error done True",
    ]


def test_a_connection_back_gets_its_branch_a_bound_and_the_token():
    after = saved(source(), "newEdge", "verdict", to="build", transmit=True)
    assert load(after)["nodes"]["verdict"]["branches"]["rework"] == {"maxTraversals": 2}
    assert load(after)["nodes"]["build"]["prompt"] == "Build. <specflow_review>"
    assert edges(after)[-1] == "verdict rework build True review"


@pytest.mark.parametrize(
    ("fields", "gate"),
    [
        ({"decisionCriteria": "Good?"}, {"decisionCriteria": "Good?"}),
        ({"decidedBy": "human", "decisionCriteria": "Good?"}, {"decidedBy": "human", "decisionCriteria": "Good?"}),
        ({"decidedBy": "conditions", "when": "'bug' in review.output"}, {}),
    ],
)
def test_an_edge_that_closes_a_loop_is_offered_a_gate_with_its_bound(fields, gate):
    text = graph_edits.remove_node(source(), "verdict").text
    draft, verdict = tried(source(text), "newEdge", "review", to="build", maxTraversals=4, _gate="again", **fields)
    assert not {"@gate", "decidedBy", "maxTraversals"} & {*verdict["hidden"]}
    assert (verdict["outcome"], "closes a loop" in verdict["notes"]["@gate"]) == ("sound", True)
    rework = {"maxTraversals": 4} | ({"when": fields["when"]} if "when" in fields else {})
    after = draft.source.text
    assert load(after)["nodes"]["again"] == {"kind": "gate", **gate, "branches": {"pass": None, "rework": rework}}
    told = "feedback answer" if gate.get("decidedBy") else "review"
    assert edges(after)[2:] == ["review again", "again pass done", f"again rework build True {told}"]
    assert {one.severity for one in source(after).analysis.findings} <= {"hint"}


def test_a_loop_sends_nothing_back_to_an_agent_that_knows_why_or_if_told_not_to():
    own = TEXT.replace("session: other", "session: main").replace("    transmit: true\n    outputTag: work\n", "")
    for text, fields in ((own, {}), (TEXT, {"_tell": False})):
        assert edges(saved(source(text), "newEdge", "verdict", to="build", **fields))[-1] == "verdict rework build"


def test_a_step_after_a_new_last_gate_goes_on_its_yes_and_an_end_on_its_no():
    text = saved(source(), "newNode", "done", kind="gate", _id="ask", decidedBy="human")
    assert "ask yes n" in edges(saved(source(text), "newNode", "ask", _id="n", prompt="Go."))
    assert "ask no n" in edges(saved(source(text), "newNode", "ask", _id="n", kind="end"))


def test_only_what_a_connection_needs_is_asked_for():
    def asked(origin, **fields):
        hidden = tried(source(), "newEdge", origin, **fields)[1]["hidden"]
        return {"branch", "@gate", "when", "maxTraversals", "@tell", "transmit", "outputTag"} - {*hidden}

    assert asked("start", to="review") == {"when"}
    assert asked("review", to="build", branch="error") == {"branch", "maxTraversals", "transmit"}
    assert asked("verdict", to="build") == {"branch", "maxTraversals", "@tell", "outputTag"}
    assert asked("verdict", to="build", _tell=False) == {"branch", "maxTraversals", "@tell", "transmit"}


def test_a_new_branch_of_a_gate_with_conditions_goes_before_the_default():
    text = TEXT.replace("    decisionCriteria: Judge.\n", "").replace("      ok:", "      no: {when: 1 > 2}\n      ok:")
    assert errors_in(tried(source(text), "newEdge", "verdict", to="done", branch="soon")[1])["when"]
    after = saved(source(text), "newEdge", "verdict", to="done", branch="soon", when="2 > 3")
    assert [*load(after)["nodes"]["verdict"]["branches"].items()][1:] == [("soon", {"when": "2 > 3"}), ("ok", None)]


@pytest.mark.parametrize(
    ("section", "name", "fields", "field", "why"),
    [
        ("newEdge", "start", {"to": "build"}, "from", "already"),
        ("newEdge", "build", {"to": "gone"}, "to", 'no node "gone"'),
        ("newEdge", "verdict", {"to": "build", "branch": "Re Do"}, "branch", "cannot name a branch"),
        ("newEdge", "verdict", {"to": "build", "maxTraversals": "often"}, "maxTraversals", "a whole number"),
        ("newEdge", "review", {"to": "build", "maxTraversals": ""}, "maxTraversals", "needed"),
        ("newEdge", "build", {"to": "done", "when": "nope > 1"}, "when", "nope"),
        ("node", "review", {"session": "main"}, "", "already has this text"),
        ("newNode", "", {"_id": "build"}, "@id", "already in use"),
        ("newNode", "", {"_place": "edge a>>b"}, "@place", "no longer"),
        ("newNode", "", {"kind": "command"}, "run", "needed"),
    ],
)
def test_an_edit_that_cannot_work_has_the_reason_at_its_field(section, name, fields, field, why):
    _, verdict = tried(source(), section, name, **fields)
    assert verdict["outcome"] != "sound"
    assert why in errors_in(verdict)[field]


def test_what_is_not_there_is_refused():
    with pytest.raises(Refusal, match="no such edge"):
        graph_edits.remove_edge(source(), 9)
    with pytest.raises(Refusal, match="Fix"):
        tried(source(TEXT + "["), "newNode")
    with pytest.raises(Refusal, match="renamed or deleted"):
        tried(source(), "node", "gone")


def test_the_edge_into_a_gate_can_be_replaced():
    without = graph_edits.remove_edge(source(), 2).text
    assert not source(saved(source(without), "newEdge", "build", to="verdict")).analysis.errors


@pytest.mark.parametrize(
    "node",
    [
        "  # above\n  extra: # after\n    # inside\n    kind: wait # value\n    # duration: 1s\n\n    # below\n",
        "  # above\n  extra: {kind: wait} # after\n",
        "  extra: {kind: nonsense} # after\n",
    ],
)
def test_a_deleted_node_takes_its_comments_and_those_of_its_edges(node):
    text = TEXT.replace("  done:\n", f"{node}  # of done\n  done:\n") + "  # why\n  - {from: start, to: extra} # so\n"
    assert graph_edits.remove_node(source(text), "extra").text == TEXT.replace("  done:\n", "  # of done\n  done:\n")


@pytest.mark.parametrize(("name", "left"), [("a", "  b: {kind: end} # b\n"), ("b", "  # a\n  a: {kind: end} # a\n")])
def test_a_node_in_brackets_takes_only_its_own_comments(name, left):
    text = "version: 2\nnodes: {\n  # a\n  a: {kind: end}, # a\n  b: {kind: end} # b\n}\n"
    assert graph_edits.remove_node(source(text), name).text == f"version: 2\nnodes: {{\n{left}}}\n"
