"""Names across files, and those of items. `$0` is the cursor."""

import pytest

from specflow_ls.checks.context import CalledFile, Facts
from specflow_ls.ide.call_completion import Choice, Library
from specflow_ls.ide.completion import complete, complete_in_prompt
from specflow_ls.ide.graph_edits import remove_node
from specflow_ls.ide.hover import hover
from specflow_ls.ide.outline import outline
from specflow_ls.ide.refactorings import refactorings
from specflow_ls.ide.rename import Party, renamable, rename_across
from specflow_ls.ide.source import Source
from specflow_ls.refusal import Refusal
from specflow_ls.syntax.rewriting import apply_edits
from tests.checks.bases import FACTS
from tests.ide.flows import changed
from tests.support.forms import saved

TOP = """\
version: 2
sessions:
  main: {agentServerId: opencode}
  helper: {agentServerId: opencode}
nodes:
  start: {kind: start}
  find:
    kind: step
    session: main
    prompt: Find.
    outputSchema:
      properties:
        tests: {type: array, items: {properties: {file: {type: string}}}}
  fix:
    kind: call
    workflow: one
    forEach: find.output.tests
    workspace: worktree
    with:
      test: <specflow_item.file>
      owner: {email: a@b.c}
  land:
    kind: merge
    items: fix
    where: output.verdict.score > 1 and item.file != ''
    resolveWith: helper
  again:
    kind: call
    workflow: one
    with: {specflow_test: x, owner: {}}
    sessions: {worker: main}
  tell: {kind: step, session: main, forEach: find.output.tests, promptFile: tell.md}
  done: {kind: end}
edges:
  - {from: start, to: find}
  - {from: find, to: fix}
  - {from: fix, to: land}
  - {from: land, to: again}
  - {from: again, to: tell}
  - {from: again, branch: error, to: done}
  - {from: tell, to: done}
let:
  first: fix.output[0].output.verdict
outputs:
  best: <specflow_first>
"""
ONE = """\
version: 2
description: Fixes one test.
variables:
  specflow_tone: {schema: {enum: [calm, blunt]}, defaultValue: calm}
  specflow_test: {description: The test's file.}
  specflow_owner: {schema: {properties: {email: {type: string}, known: {type: boolean}}}}
sessions:
  worker: {agentServerId: opencode}
nodes:
  start: {kind: start}
  work: {kind: step, session: worker, prompt: Fix <specflow_test> for <specflow_owner.email> <specflow_tone>.}
  judge: {kind: call, workflow: ./judge.yaml}
  done: {kind: end}
edges: [{from: start, to: work}, {from: work, to: judge}, {from: judge, to: done}]
outputs:
  verdict: <specflow_judge.output.said>
"""
JUDGE = """\
version: 2
sessions:
  main: {agentServerId: opencode}
nodes:
  start: {kind: start}
  look: {kind: step, session: main, prompt: Look., outputSchema: {properties: {score: {type: integer}}}}
  done: {kind: end}
edges: [{from: start, to: look}, {from: look, to: done}]
outputs:
  said: <specflow_look.output>
"""
TELL = "Tell <specflow_item.file> <specflow_again.output.verdict.score>."
TESTS = """\
cases:
  good:
    replies:
      fix@1/0/judge/look: {json: {score: 2}}
    expect:
      path: [again/work]
      outputs: {best: {score: 2}}
"""
FILES = {"top": TOP, "one": ONE, "judge.yaml": JUDGE, "tell.md": TELL, "tests": TESTS}


def source_of(name="top", files=FILES):
    def read(called):
        if (path := called.path or called.id) not in files:
            raise Refusal("It does not exist.", "not-found")
        return CalledFile(path, files[path], files.__getitem__, path == name)

    return Source(files[name], Facts(read_prompt=files.__getitem__, read_called=read))


def offered(old, new):
    text = changed(old, new, TOP)
    library = Library(source_of().facts.read_called, lambda: {"one": Choice("Fixes one test.")})
    beside = {"./": ["parts/", "judge.yaml", "tell.md"]}.get
    return complete(text.replace("$0", ""), text.index("$0"), FACTS.agents, list, None, beside, library)


GIVEN = "      test: <specflow_item.file>\n      owner: {email: a@b.c}\n"
WHERE = "output.verdict.score > 1 and item.file != ''"


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("workflow: one", "workflow: $0", "one ./"),
        ("workflow: one", "workflow: ./$0", "parts/ judge.yaml"),
        (GIVEN, "      $0\n", "test owner tone"),
        ("owner: {}}", "$0}", "owner tone"),
        ("owner: {}}", "tone: c$0}", "calm blunt"),
        ("owner: {}}", "owner: {$0}}", "email known"),
        ("owner: {}}", "owner: {known: t$0}}", "true false"),
        ("{worker: main}", "{$0}", "worker"),
        ("{worker: main}", "{worker: $0}", "main helper"),
        ("items: fix", "items: $0", "fix"),
        ("resolveWith: helper", "resolveWith: $0", "main helper"),
        ("workspace: worktree", "agent: o$0", " ".join(FACTS.agents.entries)),
        ("workspace: worktree", "model: <specflow_item.$0", "file"),
        ("email: a@b.c", "email: <specflow_item.$0", "file"),
        ("forEach: find.output.tests", "forEach: $0", "find run not true false null"),
        ("forEach: find.output.tests", "forEach: [<specflow_find.output.$0]", "tests"),
        (WHERE, "$0", "item index output fix find run not true false null"),
        (WHERE, "output.verdict.$0", "score"),
        ("[0].output.verdict", "[0].$0", "item status output error"),
        ("<specflow_first>", "<specflow_again.output.$0", "verdict"),
        ("branch: error", "branch: $0", "error"),
    ],
)
def test_completion(old, new, labels):
    assert [one.label for one in offered(old, new) if one.kind != "snippet"] == labels.split()


def test_inputs_are_offered_with_their_types_and_the_required_ones_as_a_snippet():
    found = {one.label: one for one in offered(GIVEN, "      $0\n")}
    assert (found["test"].detail, found["test"].documentation) == ("text, required", "The test's file.")
    assert found["tone"].detail == 'one of "calm", "blunt", optional'
    assert found["with required inputs"].text == "      test: ${1:test}\n      owner: ${2:owner}"
    found = {one.label: one for one in offered("    with:\n" + GIVEN, "    $0\n")}
    assert found["with required inputs"].text == "    with:\n      test: ${1:test}\n      owner: ${2:owner}"
    assert "agent" in found
    found = {one.label: one.text for one in offered("  done: {kind: end}\n", "  $0\n")}
    assert "items: ${2:tell}" in found["merge of items"]
    assert "${4:What to do with} <specflow_item>" in found["for-each step"]


def test_a_prompt_file_is_offered_its_item_and_the_outputs_of_calls():
    source = source_of()
    assert ([*source.files], source.analysis.errors) == (["tell.md"], [])
    labels = {one.label for one in complete_in_prompt(source, "tell.md", TELL.index("<") + 1)}
    assert {"<specflow_item.file>", "<specflow_index>", "<specflow_again.output.verdict>"} <= labels


@pytest.mark.parametrize(
    ("at", "phrases"),
    [
        ("one\n", ["Fixes one test", "- `test`: text, required. The test's file", "Outputs:\n- `verdict`: object"]),
        ("fix:", ["once for each item, which is object", "Inputs:"]),
        ("test: <", ["**variable** `specflow_test`", "The test's file"]),
        ("worker:", ["**session** `worker`", "Steps: `work`"]),
        ("item.file !=", ["The item of the list", "Fields: `file`"]),
        ("verdict.score", ["**output** `output.verdict`: object", "Fields: `score`"]),
        ("helper\n", ["Steps: `land`"]),
        ("error, to", ["when the call has failed"]),
    ],
)
def test_hover(at, phrases):
    text = hover(source_of(), TOP.index(at), lambda: None)[1].replace("\\", "")
    assert [phrase for phrase in phrases if phrase not in text] == []


def renamed(file, at, name, files=FILES):
    """The lines that have changed, in all files."""
    parties = [Party(one, source_of(one, files), {"tests": TESTS} if one == "top" else {}) for one in [*files][:3]]
    symbol = renamable(source_of(file, files).symbols, files[file].index(at)).symbol
    place = [*files].index(symbol.home or file)
    edits = rename_across(parties[place], symbol._replace(home=""), name, parties[:place])
    texts = {key or path: apply_edits(files[key or path], one) for path in edits for key, one in edits[path].items()}
    return {key: sum(name in line for line in text.splitlines()) for key, text in texts.items()}


@pytest.mark.parametrize(
    ("file", "at", "lines"),
    [
        ("top", "test: <", {"one": 2, "top": 2}),
        ("one", "specflow_test:", {"one": 2, "top": 2}),
        ("top", "worker:", {"one": 2, "top": 1}),
        ("one", "verdict", {"one": 1, "top": 2, "tell.md": 1}),
        ("top", "email", {"one": 2, "top": 1}),
        ("top", "score", {"judge.yaml": 1, "top": 1, "tell.md": 1, "tests": 2}),
        ("judge.yaml", "look:", {"judge.yaml": 3, "tests": 1}),
        ("one", "work:", {"one": 2, "tests": 1}),
        ("judge.yaml", "said", {"judge.yaml": 1, "one": 1}),
        ("top", "file: {", {"top": 3, "tell.md": 1}),
        ("top", "find:", {"top": 5}),
        ("top", "helper:", {"top": 2}),
        ("top", "main:", {"top": 4}),
    ],
)
def test_a_rename_follows_into_callers_and_items(file, at, lines):
    assert renamed(file, at, "zebra") == lines


def test_a_renamed_node_stays_the_one_whose_items_are_merged():
    assert renamed("top", "fix:", "zebra")["top"] == 5


@pytest.mark.parametrize(
    ("old", "new", "at", "name", "why"),
    [
        ("", "", "test: <", "tone", "already in use"),
        ("", "", "verdict.score", "has-dash", 'In the caller "top"'),
        ("{email: a@b.c}", "<specflow_item>", "file: {", "path", 'The call "fix" passes a whole value'),
        ("owner: {}}", "owner: <specflow_find.output>}", "email", "mail", 'The call "again" passes a whole value'),
        (WHERE, "output.verdict >", "test: <", "name", 'In the caller "top": Fix the expression'),
        ("test: <", "tset: <", "tset", "name", 'does not define "specflow_tset"'),
    ],
)
def test_a_rename_that_would_change_a_meaning_is_refused(old, new, at, name, why):
    with pytest.raises(Refusal, match=why):
        renamed("top", at, name, FILES | {"top": changed(old, new, TOP)})


def test_inputs_under_an_anchor_that_two_workflows_take_are_not_renamed():
    text = changed("    with:\n", "    with: &given\n", TOP)
    text = changed("one\n    with: {specflow_test: x, owner: {}}", "two\n    with: *given", text)
    with pytest.raises(Refusal, match="written once for several workflows"):
        renamed("one", "specflow_test:", "name", FILES | {"top": text, "two": ONE})


def test_edits_to_the_graph_know_calls_and_items():
    source = source_of()
    assert "{from: fix, branch: error, to: done}" in saved(source, "newEdge", "fix", to="done", branch="error")
    added = saved(source, "newNode", "again", title="Note", session="main", prompt="Note.")
    assert "{from: note, to: tell}" in added
    plain = source_of(files=FILES | {"top": changed("promptFile: tell.md", "prompt: Tell.", TOP)})
    assert [fix.title for fix in refactorings(plain, TOP.index("tell:")) if "review" in fix.title] == []
    with pytest.raises(Refusal, match="read by name in: land"):
        remove_node(source, "fix")
    details = {one.name: one.detail for one in outline(source.root)[1].children}
    assert (details["fix"], details["land"]) == ("calls one, for each", "items of fix")


def test_an_output_that_reads_an_unknown_field_is_an_error_on_the_call():
    source = source_of(files=FILES | {"judge.yaml": changed("look.output>", "look.output.scor>", JUDGE)})
    assert {one.code for one in source.analysis.errors} == {"error-in-called"}
