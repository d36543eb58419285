import random

import pytest

from specflow_ls.syntax import parse as parsing
from specflow_ls.syntax.parse import parse
from tests.benchmarks.workload import chain
from tests.support.keystrokes import edited
from tests.support.seeds import cases
from tests.syntax.test_reparsing import ODD, whole


@pytest.fixture
def slow_events(monkeypatch):
    seen, events = [], parsing._slow_events
    monkeypatch.setattr(parsing, "_slow_events", lambda source: (seen.append(one) or one for one in events(source)))
    return seen


@pytest.mark.parametrize("typed", ['"Open', "[a, b", "{a: b", "`code` first"])
@pytest.mark.parametrize("old", ["Review stage 15", "verdict-15\n    branch: pass"])
def test_the_slow_parser_reads_only_the_entry_with_a_half_typed_value(old, typed, slow_events):
    assert not parse("\ufeff" + chain(60).replace(old, typed)).complete
    assert 0 < len(slow_events) < 30


def test_a_text_that_only_the_slow_parser_accepts_is_not_read_twice(slow_events):
    text = chain(30).replace("Build stage 0", "{url: http://x:80}")
    assert parse(text).complete
    assert len(slow_events) < len([*parsing.YAML(typ="safe", pure=True).parse(text)]) + 30


def test_the_tree_is_that_of_asking_it_about_the_whole_text(monkeypatch):
    chance = random.Random(0)
    bases = ODD, ODD.replace("prompt: x", "url: http://x:80"), ODD.replace("[a, b]", "{pass:, fail:}")
    texts = [edited(edited(text, chance), chance) for text in bases * cases(60)]
    trees = [whole(parse(text)) for text in texts]
    monkeypatch.setattr(parsing, "from_last_entry", lambda *_: None)
    for text, tree in zip(texts, trees, strict=True):
        assert whole(parse(text)) == tree, text
