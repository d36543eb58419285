"""Edits against the same changes made to plain data, as another parser reads the result."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specflow_ls.refusal import Refusal
from specflow_ls.syntax.changes import AddText, Append, Put, Remove, RenameKey
from specflow_ls.syntax.rewriting import apply_edits, rewrite
from tests.checks.test_shape import places
from tests.support.styles import STYLES, load

TEXT = """\
# c1
a:
  b: 'one' # c2
  empty: # c3
  text: |
    two # no comment

  # c4
  flow: {c: x, d: [y, "z"], e: {}}
  tall: {
    f: x, # c5
    g: y
  }
edges:
  - h: x # c6
    i: y

  - {j: x}
  - k
"""
VALUES = ["word", "a: b, c", "null", "two\nlines\n", 3, True, {"m": {"n": "x"}, "o": ["p"]}]


def emptied(value):
    """A block that loses its last entry reads as empty."""
    if isinstance(value, dict):
        return {key: emptied(item) for key, item in value.items()} or None
    return [emptied(item) for item in value] or None if isinstance(value, list) else value


def random_change(rng, data, number):
    *parent, last = path = rng.choice(list(places(data))[1:])
    holder = data
    for part in parent:
        holder = holder[part]
    value, new = holder[last], rng.choice(VALUES)
    if isinstance(value, list) and value and rng.random() < 0.7:
        after = rng.randrange(-1, len(value))
        value.insert(after + 1, new)
        return Append(path, new, after)
    if isinstance(holder, list):
        return Remove(path) if len(holder) > 1 and (holder.pop(last) or True) else None
    match rng.randrange(5):
        case 0 if len(holder) > 1:
            del holder[last]
            return Remove(path)
        case 1:
            holder[f"k{number}"] = holder.pop(last)
            return RenameKey(path, f"k{number}")
        case 2 if isinstance(value, str) and not value.endswith("\n"):
            holder[last] += " more"
            return AddText(path, "more")
        case 3 if value is None or (isinstance(value, str) and isinstance(new, str)):
            holder[last] = new
            return Put(path, new)
    holder[f"k{number}"] = new
    return Put((*parent, f"k{number}"), new, **rng.choice([{}, {"after": last}, {"before": last}]))


@settings(max_examples=300)
@given(st.integers(0, 2**32), st.sampled_from(["plain", "wide", "unindented lists", "json"]), st.booleans())
def test_changes_give_the_data_they_describe_and_keep_every_comment(seed, style, crlf):
    rng, text = (
        random.Random(seed),
        STYLES[style](TEXT),
    )
    text = text.replace("\n", "\r\n") if crlf else text
    data, changes = load(text), []
    for number in range(rng.randint(1, 5)):
        changes.append(random_change(rng, data, number))
        data = json.loads(json.dumps(data))  # so that no two places share a value
    result = rewrite(text, filter(None, changes))
    assert emptied(load(result.text)) == emptied(data), result.text
    assert apply_edits(text, result.edits) == result.text
    assert sorted(re.findall(r"# c\d", result.text)) == re.findall(r"# c\d", text)


def test_what_an_alias_shares_is_not_changed_through_it():
    text = "a: &x {b: c}\nd: *x\ne:\n  f: g\n  <<: *x\n"
    with pytest.raises(Refusal, match="anchor"):
        rewrite(text, [Put(("d", "b"), "new")])
    result = rewrite(text, [Put(("e", "b"), "own"), Put(("h",), 1, after="e"), Remove(("d",))])
    assert result.text == "a: &x {b: c}\ne:\n  f: g\n  <<: *x\n  b: own\nh: 1\n"
