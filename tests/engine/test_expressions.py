from contextlib import suppress

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specflow_ls.engine.evaluation import TEST_FUNCTIONS, Absent, EvaluationError, evaluate, part_of
from specflow_ls.workflow.expressions import FILTERS, TESTS, Term, read_expression

VALUES = {
    "n": 7,
    "word": " Ab ",
    "nothing": None,
    "numbers": [3, 1, 2, 3],
    "report": {"items": [{"ok": True, "file": "b", "size": 2}, {"ok": False, "file": "a", "size": 3}], "a b": 1},
    "huge": ["x" * 100] * 20_000,
}


def look_up(keys):
    value = VALUES.get(keys[0], Absent(f"{keys[0]} is absent"))
    for key in keys[1:]:
        value = part_of(value, key, keys[0])
    return value


def value_of(text):
    return evaluate(text, look_up)[0]


LIKE_JINJA = [
    "7.5 + 1",
    "n // 2 * 3 - n % 4 / 2",
    "-n | abs",
    "1 < n <= 7",
    "n not in numbers and 2 in numbers",
    "'b' in word or none",
    "'big' if n > 5 else 'small'",
    "word | trim | lower ~ n",
    "word | upper | replace('A', 'x') | length",
    "numbers | count",
    "numbers | first + numbers | last",
    "numbers | max - numbers | min",
    "numbers | sum",
    "numbers | sort(reverse=true)",
    "numbers | unique | list",
    "numbers | reverse | list",
    "numbers | slice(3) | list",
    "numbers | slice(6) | list",
    "([] | slice(2) | list)[n - 6]",
    "numbers | select('odd') | list",
    "numbers | reject('>', 1) | list",
    "numbers | map('string') | join('-')",
    "numbers[-1] + numbers.0",
    "report['items'] | selectattr('ok') | map(attribute='file') | list",
    "report['items'] | rejectattr('file', 'equalto', 'a') | list | length",
    "report['items'] | sort(attribute='file') | join(',', attribute='file')",
    "report['items'] | sum(attribute='size')",
    "report['a b']",
    "report.gone | default('d')",
    "'' | default('d', true)",
    "report.gone is defined or report.gone is not undefined",
    "nothing is none and n is number and word is string and report is mapping",
    "'12' | int + '1.5' | float",
    "(n / 3) | round(2)",
    "{'a': [1, n]}",
    "{'a': 1} | tojson",
]


@pytest.mark.parametrize("text", LIKE_JINJA)
def test_an_expression_gives_what_jinja_gives(text):
    assert value_of(text) == jinja2.Environment().compile_expression(text)(**VALUES)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("report.items | length", 2),  # a key, and not the method
        ("nothing == null and nothing is null", True),
        ("true == 1", False),
        ("'1234567890123456789' | int", 1234567890123456789),
        ("['a', 'A'] | unique", ["a"]),
        ("'a,b' | split(',')", ["a", "b"]),
        ("'[1]' | from_json", [1]),
        ("'abc' is startingwith('a') and 'abc' is endingwith('c')", True),
        ("[true, null] | join(' ')", "true null"),
        ("gone.a.b | default(1)", 1),
        ("n < 5 and gone.output", False),
    ],
)
def test_values_are_those_of_json(text, value):
    assert value_of(text) == value


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("report.gone == 1", 'report has no "gone"'),
        ("[report.gone]", 'report has no "gone"'),
        ("report['items'] | map(attribute='gone')", 'an item has no "gone"'),
        ("word > 3", '">" cannot take " Ab " and 3'),
        ("n / 0", "7 / 0 cannot be computed"),
        ("word * 1000000", "cannot be computed"),
        ("word | int", '"int" cannot take " Ab "'),
        ("numbers | slice(0)", '"slice" cannot take [3, 1, 2, 3] and 0'),
        ("numbers | slice(1.5)", '"slice" cannot take'),
        ("word | slice(2)", '"slice" cannot take " Ab "'),
        ("(numbers | slice(2))[n]", 'has no "7"'),
        ("numbers | slice(1000000000)", "limit on the work"),
        ("word.__class__", 'word has no "__class__"'),
        ("word.strip()", "calls nothing"),
        ("9 ** 9 ** 9", "not allowed"),
        ("numbers | attr('append')", 'no filter "attr"'),
        ("numbers | map('attr', 'x')", 'no filter "attr"'),
        ("'false' and true", "would count as true"),
        ("'[1e999]' | from_json", "cannot take"),
        ("1==(" * 30 + "1" + ")==1" * 30, "nests too deeply"),
        ("1<" * 600 + "1", "nests too deeply"),
        ("1e299 * 1e299", "too large"),
        ("huge | join(huge | join)", "limit on the work"),
        ("huge | select('in', huge) | length", "limit on the work"),
        ("huge | join | replace('', huge | join)", "limit on the work"),
        ("(" * 500 + "1" + ")" * 500, "nests too deeply"),
        ("1 + " * 2000 + "1", "limit of 4,000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_failure_names_the_expression_and_the_cause(text, said):
    with pytest.raises(EvaluationError) as caught:
        value_of(text)
    assert said in str(caught.value)
    assert text[:20] in str(caught.value)


def test_a_condition_that_is_no_boolean_fails_with_its_value():
    with pytest.raises(EvaluationError, match='it gives " Ab ", and a condition must be true or false'):
        evaluate("word", look_up, is_condition=True)


WORDS = [*VALUES.keys() - {"huge"}, *FILTERS, *TESTS, "'a'", "0", "2.5", "is", "not", "and", "if", "else", "null"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*sorted(WORDS), *"|||.,()[]{}:+-*/%~<=!'é\n"]), max_size=9))
def test_any_text_gives_a_value_or_a_clear_failure(words):
    read = read_expression(text := " ".join(words))
    spans = [term.span for term in read.walk()] if isinstance(read, Term) else [read.span]
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    with suppress(EvaluationError):
        assert not isinstance(value_of(text), Absent)


def test_every_test_that_can_be_read_can_be_evaluated():
    assert TEST_FUNCTIONS.keys() == TESTS.keys()
