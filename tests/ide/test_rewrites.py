"""Rename, the refactorings, snippets and migration."""

import re

import pytest

from specflow_ls.checks.analysis import analyse
from specflow_ls.ide.actions import refactoring_actions
from specflow_ls.ide.completion import complete
from specflow_ls.ide.migration import migrate
from specflow_ls.ide.rename import rename
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import Edit
from specflow_ls.syntax.rewriting import apply_edits
from tests.checks.bases import BASE, FACTS
from tests.support.simulation import Simulation
from tests.support.styles import STYLES, load, wide


def renamed(text, at, name):
    return apply_edits(text, rename(Source(text, FACTS), text.index(at) + len(at) - 1, name)[""])


@pytest.mark.parametrize(
    ("at", "name", "old", "new"),
    [
        ("to: review", "check", r"\breview(?=:|\n)", "check"),
        ("session: builder", "coder", "builder", "coder"),
        ("whenSpent: give-up", "quit", "give-up", "quit"),
        ("<specflow_task", "goal", "specflow_task", "specflow_goal"),
        ("<specflow_work", "specflow_draft", r"(?<=[_ ])work\b", "draft"),
    ],
)
def test_a_rename_reaches_keys_edges_and_prompts_and_nothing_else(at, name, old, new):
    assert renamed(BASE, at, name) == re.sub(old, new, BASE) != BASE


@pytest.mark.parametrize(
    ("at", "name", "words"),
    [
        ("to: review", "build", "already in use"),
        ("to: review", "Bad Id", "not a valid"),
        ("to: review", "null", "would break"),
        ("<specflow_work", "task", "already in use"),
        ("<specflow_task", "findings", "already in use"),
        ("kind: end", "x", "no name here"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(at, name, words):
    with pytest.raises(Refusal, match=words):
        renamed(BASE, at, name)


LINE = """\
version: 2
sessions:
  one:
    agentServerId: opencode
  two:
    agentServerId: opencode
nodes:
  start:
    kind: start

  plan:
    kind: step
    session: one
    prompt: Plan.

  polish: # keep me
    kind: step
    session: one
    prompt: 'Polish.'

  build:
    kind: step
    session: two
    prompt: Build <specflow_plan>.

  done:
    kind: end
edges:
  - from: start
    to: plan
  - from: plan
    to: polish
  - from: polish # and me
    to: build
    transmit: true
    outputTag: plan
  - from: build
    to: done
"""


def refactored(text, at, title):
    offset = re.search(at, text).end() - 1
    (action,) = [one for one in refactoring_actions(Source(text, FACTS), offset) if one.title.startswith(title)]
    return apply_edits(text, action.edits)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("at", "title", "path", "told_by"),
    [
        ("outputTag", "Insert a step", "plan polish new-step build", "new-step"),
        ("polish", "Delete polish", "plan build", "plan"),
        (
            "polish",
            "Wrap polish",
            "plan" + " polish review-polish polish-verdict" * 2 + " polish-result build",
            "polish-result",
        ),
        ("build", "Wrap build", "plan polish" + " build review-build build-verdict" * 2, "polish"),
    ],
)
def test_a_refactoring_gives_a_workflow_that_runs_as_it_says(style, at, title, path, told_by):
    before = STYLES[style](LINE)
    text = refactored(before, at, title)
    run = Simulation(text, rehearsal=True).run()
    assert (run.path, run.status()) == (path, "success")
    assert f"<plan>Rehearsed {told_by}," in run.prompts("build")[0]
    assert {finding.code for finding in analyse(text, FACTS).findings} <= {"empty-prompt", "pauses-when-spent"}
    assert re.findall("# [a-z ]*me", text) == re.findall("# [a-z ]*me", before)[title == "Delete polish" :]
    if style == "wide":
        assert text == wide(refactored(LINE, at, title))


def test_deleting_a_gate_joins_its_way_on_and_inserting_keeps_the_branch():
    assert Simulation(refactored(BASE, "  verdict", "Delete")).run().path == "build review"
    text = refactored(BASE, "branch: rework", "Insert")
    assert Simulation(text, rehearsal=True).run().path == "build review verdict new-step build review verdict"


@pytest.mark.parametrize("style", [str, wide])
@pytest.mark.parametrize("label", ["step", "gate", "review loop"])
@pytest.mark.parametrize(
    "base",
    [LINE, LINE.partition("edges:")[0], LINE.replace("  done:\n    kind: end\n", "")],
    ids=["middle", "no edges", "last"],
)
def test_a_snippet_lands_at_the_right_depth(style, label, base):
    marked = style(base.replace("edges:", "  $0\nedges:") if "edges:" in base else base + "  $0")
    text = marked.replace("$0", "")
    (item,) = [one for one in complete(text, marked.index("$0"), FACTS.agents, list) if one.label == label]
    text = apply_edits(text, [Edit(item.span, re.sub(r"\$\{\d:(.*?)\}", r"\1", item.text)), *item.also])
    added = [node for name, node in load(text)["nodes"].items() if name not in load(base)["nodes"]]
    assert " ".join(node["kind"] for node in added) == label.replace("review loop", "step step gate")
    assert {error.code for error in analyse(text, FACTS).errors} <= {
        error.code for error in analyse(base, FACTS).errors
    } | {"start-without-edge"}
    assert all(len(indent) % (4 if style is wide else 2) == 0 for indent in re.findall(r"(?m)^( +)\w+:$", text))


OLD = """\
# A version 1 file.
version: 1
sessions:
  s:
    agentServerId: opencode
nodes:
  # What to work on.
  topic:
    kind: input # asked at the start
    num: IN
    variableName: specflow_topic
    description: >-
      Folded,   with odd
      spacing. # not a comment
  start:
    kind: step
    num: "01"
    session: s
    prompt: "Write about\\t<specflow_topic>  中文"
  judge:
    kind: gate
    decisionCriteria: Good?
    branches:
      ok:
      mend: {}
      redo:
        label: From scratch
  fix:
    kind: step
    session: s
    prompt: |+
      Mend it.

  done:
    kind: end
edges:
  - from: topic # the input
    to: start
  - from: start
    to: judge
  - {from: judge, branch: ok, to: done}
  - from: judge
    branch: mend
    to: fix
  - loopback: true # back by way of a step
    from: fix
    to: start
    maxTraversals: 3
  - {from: judge, branch: redo, to: start, loopback: true}
"""


@pytest.mark.parametrize("style", STYLES)
def test_migration_keeps_comments_and_text_and_moves_the_bounds(style):
    old = STYLES[style](OLD)
    result = migrate(old)
    assert apply_edits(old, result.edits) == result.text
    before, after = load(old), load(result.text)
    assert after["variables"] == {"specflow_topic": {"description": before["nodes"]["topic"]["description"]}}
    assert (after["nodes"]["start"]["alias"], after["nodes"]["fix"]) == ("01", before["nodes"]["fix"])
    assert [(branch or {}).get("maxTraversals") for branch in after["nodes"]["judge"]["branches"].values()] == [
        None,
        3,
        1,
    ]
    comments = [sorted(re.findall("# [A-Za-z0-9 .]*", text)) for text in (old, result.text)]
    assert comments[0] == comments[1]
    assert re.search('"Write.*', old)[0] in result.text
    assert Simulation(result.text, rehearsal=True).run().path == "start judge fix start judge start judge"
    assert migrate(result.text).edits == []


def test_the_migrate_command(project):
    path = project.workflow("")
    path.write_bytes(old := STYLES["windows"](OLD).encode())
    assert "version: 2" in project.specflow("migrate", "flow").stdout
    assert path.read_bytes() == old
    project.specflow("migrate", path, "--write")
    assert path.read_bytes() == migrate(old.decode()).text.encode()
    assert "already version 2" in project.specflow("migrate", "flow", "--write").stderr
    project.workflow("a: [")
    assert "was not migrated" in project.specflow("migrate", "flow", "--write", expect=1).stderr


def test_deleting_a_gate_keeps_its_first_branch_that_leads_on_whatever_the_order_of_the_edges():
    text = BASE.replace("      pass:\n", "").replace("      give-up:\n", "      give-up:\n      pass:\n")
    assert Simulation(refactored(text, "  verdict", "Delete")).run().status() == "error"
    detour = refactored(BASE, "branch: rework", "Insert").replace("      pass:\n", "")
    detour = detour.replace("      give-up:\n", "      pass:\n      give-up:\n")
    assert Simulation(refactored(detour, "  verdict", "Delete")).run().status() == "success"


def test_a_rename_reaches_a_prompt_under_an_anchor():
    text = BASE.replace('"Review <specflow_work>."', "*p").replace("nodes:", "x-p: &p See <specflow_work>.\nnodes:")
    assert renamed(text, "outputTag: work", "draft") == re.sub(r"(?<=[_ ])work\b", "draft", text)


@pytest.mark.parametrize("empty", ["", " {}", " []"])
def test_migration_fills_an_empty_variables_section_byte_for_byte(empty):
    assert migrate(OLD.replace("sessions:", f"variables:{empty}\nsessions:")).text == migrate(OLD).text


def test_migration_keeps_the_tighter_of_two_bounds():
    old = OLD.replace("    to: fix\n", "    to: fix\n    maxTraversals: 9\n")
    assert load(migrate(old).text)["nodes"]["judge"]["branches"]["mend"] == {"maxTraversals": 3}


@pytest.mark.parametrize("base", [LINE, LINE.partition("  - from")[0]])
def test_a_blank_line_under_edges_offers_an_edge(base):
    items = complete(base + "  ", len(base) + 2, FACTS.agents, list)
    texts = [apply_edits(base + "  ", [Edit(one.span, re.sub(r"\$\{\d:(.*?)\}", r"\1", one.text))]) for one in items]
    plain = {"from": "node", "to": "node"}
    assert [load(text)["edges"][-1] for text in texts] == [plain, plain | {"branch": "error"}]
