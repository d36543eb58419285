import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specflow_ls.syntax.lines import Lines
from specflow_ls.syntax.parse import parse
from specflow_ls.syntax.tree import child, to_data


def data(text):
    tree = parse(text)
    assert tree.problems == []
    return to_data(tree.root)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: {pass:, fail:}", {"a": {"pass": None, "fail": None}}),
        ("a: {url: http://x:80}", {"a": {"url": "http://x:80"}}),
        ("a: [why?, b]", {"a": ["why?", "b"]}),
        ("a: |\n  x\u2028y\u2029z\x85w\nb: p\u2028q", {"a": "x\u2028y\u2029z\x85w\n", "b": "p\u2028q"}),
        ("a: {u: http://x:1, t: p\u2028q}", {"a": {"u": "http://x:1", "t": "p\u2028q"}}),
        (json.dumps({"a": "😀/"}, indent="\t"), {"a": "😀/"}),
        ("\ufeff---\r\na: |\r\n  x\r\n  y\r\n...\r\n", {"a": "x\ny\n"}),
        ("%YAML 1.2\n---\na: b\n---\n", {"a": "b"}),
        ("a: b\n\t\n\t# note\n  \t\nc: |\n  \t# kept\n", {"a": "b", "c": "\t# kept\n"}),
        ("a: &x {p: m, q: m}\nb: {q: own, <<: *x}", {"a": {"p": "m", "q": "m"}, "b": {"p": "m", "q": "own"}}),
        ("- &x {p: x}\n- &y {p: y, q: y}\n- <<: [*x, *y]", [{"p": "x"}, {"p": "y", "q": "y"}, {"p": "x", "q": "y"}]),
        ("a: &t text\nb: *t\nc: ~\nd: 'null'", {"a": "text", "b": "text", "c": None, "d": "null"}),
    ],
)
def test_valid_yaml_is_read(text, expected):
    assert data(text) == expected


@pytest.mark.parametrize("head", ["", "\ufeff", "x: 😀\u2028中\r\n", "\ufeffx: {u: http://x:80}\n"])
def test_offsets_point_at_the_text(head):
    text = head + "key: {inner: value}\n"
    node = child(parse(text).root, "key", "inner")
    assert text[node.start : node.end] == "value"


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("a:\n\t\tb: 1", "\t\t", "indented with a tab"),
        ("a: 1\nstray\nb: 2", "stray", 'no ": "'),
        ("a: Note: this", ":", "in quotes"),
        ('a: "open\nb: 1', '"open', "never closed"),
        ("a: [1, 2\nb: 1", "[1", "not closed"),
        ("a:\n    b: 1\n  c: 2", "c", "line up"),
        ('a: "C:\\docs"', "d", "backslash"),
        ('a: "\\U99999999"', "99999999", "backslash"),
        ("a:\xa01\nb: 2", "\xa0", "U+00A0"),
        ("a: 1\nb：2\nc: 3", "：", "plain colon"),
        ("a: *missing", "*missing", "no finished anchor"),
        ("a: &a [*a]", "*a", "no finished anchor"),
        ("a: {{specflow_x}}", "{specflow_x}", "in quotes"),
        ("a: `code`", "`code`", "in quotes"),
        ("a: 1\n---\nb: 2", "b", "second YAML document"),
        ("a: x\x1by", "\x1b", "U+001B"),
        ("<<: 3", "<<", "merge key"),
    ],
)
def test_a_syntax_error_names_its_cause(text, place, words):
    tree = parse(text)
    (problem,) = tree.problems
    assert not tree.complete
    assert text[slice(*problem.span)].startswith(place)
    assert words in problem.message


def laughs(first, item):
    return f"a0: &a0 {first}\n" + "".join(f"a{n}: &a{n} [{item.replace('@', f'*a{n - 1}')}]\n" for n in range(1, 80))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: " + "x" * 5 * 1024 * 1024, "5 MB"),
        ("[" * 50_000, "64 levels"),
        ("- " * 65 + "x", "64 levels"),
        (laughs("x", "@, @, @, @"), "200,000"),
        (laughs("x", "@"), "64 levels"),
    ],
    ids=["size", "brackets", "dashes", "aliases", "alias depth"],
)
def test_input_past_a_limit_is_refused(text, words):
    (problem,) = parse(text).problems
    assert problem.code == "too-large"
    assert words in problem.message


def test_nesting_at_the_limit_is_read():
    assert parse("[" * 64 + "]" * 64).complete


PIECES = [
    *"ab :-[]{},#&*!|>'\"%?\\\t\n\r\u2028\ufeff😀",
    "\n  ",
    ": ",
    "<<: ",
    "&a ",
    "*a",
    "---\n",
    "%YAML 9.9\n",
    "\\U9",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_tree_and_problems_inside_it(text):
    for problem in parse(text).problems:
        assert 0 <= problem.span.start <= problem.span.end <= len(text)


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 11), ("utf-16", 5), ("utf-32", 4)])
def test_positions_count_the_clients_units_and_lines(encoding, column):
    text = "a\rb\r\n😀中\u2028\x0cX\n"
    lines = Lines(text, encoding)
    assert lines.position(text.index("X")) == (2, column)
    assert lines.offset(2, column) == text.index("X")
    assert lines.offset(1, 99) == text.index("\r\n")
    assert lines.offset(99, 0) == len(text)
