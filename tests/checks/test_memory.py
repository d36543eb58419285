"""A check that remembers the last one gives what a fresh check gives."""

import random
from dataclasses import replace

import pytest

from specflow_ls.checks import rules
from specflow_ls.checks.analysis import analyse
from specflow_ls.checks.context import CalledFile
from specflow_ls.checks.memory import Memory
from specflow_ls.ide.completion import complete
from specflow_ls.refusal import Refusal
from specflow_ls.workspace.bundled import BUNDLED
from tests.benchmarks.workload import chain
from tests.checks.bases import BASE, FACTS
from tests.checks.examples import EXAMPLES
from tests.support.keystrokes import edited, reworded
from tests.support.seeds import cases

TEXTS = [one.text for one in EXAMPLES if one.file == "flow.yaml" and one.whole is None]


def facts_of(files):
    """`files` has the texts by path. The workflow's own is at the top."""

    def read(path):
        if path not in files:
            raise Refusal(f"There is no {path}.")
        return files[path]

    def read_called(name):
        folder = name.path[: name.path.rfind("/") + 1]
        return CalledFile(name.path, read(name.path), lambda prompt: read(folder + prompt.removeprefix("./")))

    return replace(FACTS, read_prompt=lambda name: read(name.removeprefix("./")), read_called=read_called)


def result(analysis):
    findings = [
        (one, one.related, one.in_editor, [(fix.title, fix.changes, fix.file) for fix in one.fixes])
        for one in analysis.findings
    ]
    graph = analysis.graph
    return findings, analysis.files, graph and (graph.workflow, graph.edges, graph.loops, graph.incoming)


def hold_against_fresh_checks(files, top, seed, steps):
    chance, memory, sound = random.Random(seed), Memory(), files
    for _ in range(steps):
        text, facts = files[top], facts_of(files)
        remembering = analyse(text, replace(facts, memory=memory))
        assert result(remembering) == result(analyse(text, facts)), (seed, files)
        asked = text, chance.randint(0, len(text)), FACTS.agents, lambda _: []
        assert complete(*asked, memory=memory) == complete(*asked), (seed, asked)
        sound = files if remembering.graph and chance.random() < 0.6 else sound  # or the edit is undone
        path = top if chance.random() < 0.5 else chance.choice([*files])
        files = sound | {path: chance.choice([edited, edited, reworded])(sound[path], chance)}


@pytest.mark.parametrize("name", ["fix-tests", "best-of"])
def test_edits_to_a_workflow_its_prompt_files_and_its_calls(name):
    paths = [BUNDLED / f"{name}.yaml", *sorted((BUNDLED / name).iterdir())]
    files = {path.relative_to(BUNDLED).as_posix(): path.read_text() for path in paths}
    assert analyse(files[f"{name}.yaml"], facts_of(files)).callees
    for seed in range(cases(2)):
        hold_against_fresh_checks(files, f"{name}.yaml", seed, 20)


def test_edits_to_a_long_chain():
    for seed in range(cases(4)):
        hold_against_fresh_checks({"flow.yaml": chain(18)}, "flow.yaml", seed, 25)


def test_the_edit_that_makes_each_check_find_something_and_the_one_that_mends_it():
    memory = Memory()
    for text in (text for one in TEXTS for text in (BASE, one)):
        assert result(analyse(text, replace(FACTS, memory=memory))) == result(analyse(text, FACTS)), text


def test_edits_to_the_example_of_each_check():
    for seed, text in enumerate(TEXTS * cases(1)):
        hold_against_fresh_checks({"flow.yaml": text}, "flow.yaml", seed, 4)


@pytest.fixture
def ran(monkeypatch):
    names = []
    for rule in rules.RULES:
        monkeypatch.setattr(
            rule, "check", lambda context, rule=rule, check=rule.check: names.append(rule) or check(context)
        )
    return names


CALLER = """\
version: 2
sessions:
  one: {agentServerId: fake}
nodes:
  start: {kind: start}
  first:
    kind: step
    session: one
    promptFile: first.md
  inner: {kind: call, workflow: ./inner.yaml}
edges:
  - {from: start, to: first}
  - {from: first, to: inner, when: first.status == 'success'}
"""


@pytest.mark.parametrize(
    ("path", "old", "new", "are_all_run"),
    [
        ("top.yaml", "    session: one", "    # A comment\n    session: one", False),
        ("first.md", "Begin", "Begin with care", False),
        ("inner.yaml", "Change as little", "Change just as little", False),
        ("top.yaml", "'success'", "'error'", True),
        ("first.md", "Begin", "Begin <specflow_task>", True),
        ("inner.yaml", "defaultValue", "description", True),
    ],
)
def test_the_graph_is_checked_again_only_when_more_than_words_have_changed(ran, path, old, new, are_all_run):
    files, memory = {"top.yaml": CALLER, "first.md": "Begin.", "inner.yaml": chain(3)}, Memory()
    analyse(CALLER, replace(facts_of(files), memory=memory))
    files[path] = files[path].replace(old, new)
    ran.clear()
    analyse(files["top.yaml"], replace(facts_of(files), memory=memory))
    assert (rules.loops in ran, rules.names in ran, rules.content in ran) == (are_all_run, are_all_run, True)
