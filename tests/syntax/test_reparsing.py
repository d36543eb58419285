import random

import pytest

from specflow_ls.syntax import reparsing
from specflow_ls.syntax.builder import MAX_VALUES
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.reparsing import Parsed, reparse
from specflow_ls.syntax.tree import Mapping, Sequence
from specflow_ls.text import changed_part
from tests.benchmarks.workload import chain
from tests.support.keystrokes import edited
from tests.support.seeds import cases
from tests.support.styles import STYLES

ODD = """\
# A comment
name: "two
  lines"
nodes:   # here too

  a:
  b: {kind: step,
    prompt: x}
  # between
  c:
    prompt: |+
      kept

  "d": >-
    folded
   # after
  e: plain
    goes on
edges:
-
  from: a
- [a, b]
-
- - x
  - y
- to: |
   last
empty:
list:
  - a
  - b: c
"""


def spelt_out(node):
    if isinstance(node, Mapping):
        entries = [(name, node.keys[name], spelt_out(value)) for name, value in node.values.items()]
        return node.start, node.end, node.flow, node.aliases, [*node.keys], entries
    if isinstance(node, Sequence):
        return node.start, node.end, node.flow, node.aliases, [*map(spelt_out, node.items)]
    return node


def whole(tree):
    return spelt_out(tree.root), tree.problems, tree.complete, tree.anchored, tree.separable


@pytest.fixture
def parsed_texts(monkeypatch):
    texts = []
    monkeypatch.setattr(reparsing, "parse", lambda text, **options: texts.append(text) or parse(text, **options))
    return texts


@pytest.mark.parametrize("style", ["plain", "windows", "unindented lists", "odd"])
def test_any_series_of_edits_gives_the_tree_of_a_fresh_parse(style, parsed_texts):
    in_part = 0
    for seed in range(cases(40)):
        chance, text = random.Random(seed), ODD if style == "odd" else STYLES[style](chain(6))
        earlier = Parsed(text, parse(text))
        for _ in range(12):
            parsed_texts.clear()
            tree = reparse(earlier, text := edited(text, chance), quick=True)
            assert whole(tree) == whole(parse(text, quick=True)), (seed, earlier.text, text)
            in_part += text not in parsed_texts
            if tree.separable is not None:
                earlier = Parsed(text, tree)
            elif chance.random() < 0.8:
                text = earlier.text
    assert in_part > cases(40) * 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Do stage 50 ", "Do stage 50 well "),
        ("  review-50:\n", "  review-50x:\n"),
        ("    to: verdict-50\n", "    to: verdict-50\n  - from: a\n"),
        ("    kind: end\n", "    kind: end\n\n"),
        ("    to: done\n", "    to: done\n  - {from: a, to: b}"),
        ("title: Task", "title: Job"),
    ],
)
def test_an_edit_parses_only_the_entries_at_it(old, new, parsed_texts):
    before = chain(300)
    tree = reparse(Parsed(before, parse(before)), after := before.replace(old, new))
    assert whole(tree) == whole(parse(after))
    assert 0 < sum(map(len, parsed_texts)) < 600


def test_an_item_that_begins_below_its_dash_is_not_taken_for_the_items_inside_it():
    before = "list:\n  - a\n  -\n    - b\n    - c\n"
    assert whole(reparse(Parsed(before, parse(before)), after := before.replace("c", "cc"))) == whole(parse(after))


def test_the_limit_of_values_holds_across_edits():
    text = "a:\n  b: 1\n  c: [1]\n"
    full = Parsed(text, reparsing.Tree(parse(text).root, [], True, separable=MAX_VALUES))
    assert reparse(full, text.replace("[1]", "[2]")).separable == MAX_VALUES
    assert reparse(full, longer := text.replace("[1]", "[1, 2]")).separable == parse(longer).separable


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [("abc", "abc", (3, 3)), ("abc", "aXc", (1, 2)), ("aa", "aaa", (2, 2)), ("abc", "", (0, 3)), ("bc", "abc", (0, 0))],
)
def test_the_changed_part(old, new, part):
    assert changed_part(old, new) == part
