"""Agents' Markdown, as the pages get it."""

import pytest

from specflow_ls.service.markdown import markdown_tree, render_growing

VERDICT = r'{"branchId": "re_work_it", "reason": "Say \"*why*\" in C:\\_a_"}'
REPLY = f"""# Plan\r
Two *things*:
1. one

2. two
   - deep

| a | b |
|---|--:|
| 1 | 2 |

```py
x = 1

y = 2
```
#tag, which is no heading
{VERDICT}

{{
    "a": [
        1
    ]
}}
> So.
"""


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("**a**\n`b`", [["p", ["strong", "a"], ["br"], ["code", "b"]]]),
        ("3. a", [["ol 3", ["li", "a"]]]),
        ("| a |\n|--:|", [["table", ["thead", ["tr", ["th right", "a"]]]]]),
        ("> a | b\n> --|--\n> `c | d` | e", [["blockquote", ["pre", "a | b\n--|--\n`c | d` | e"]]]),
        ("__init__.py", [["p", "__", "init", "__", ".py"]]),
        ("[www.a.example](http://b.example)", [["p", ["a http://b.example", "www.a.example"], " (http://b.example)"]]),
        ("<http://b.example>", [["p", ["a http://b.example", "http://b.example"]]]),
        ("<script>a</script> &#27;", [["p", "<script>a</script> &#27;"]]),
        ("![cat](https://example.com/c.png)", [["p", "[image: ", "cat", " (https://example.com/c.png)]"]]),
        ("[a](<https://example.com/b c>)", [["p", ["a https://example.com/b%20c", "a"]]]),
        ("[a](command:run) [b](//example.com)", [["p", "a", " (command:run)", " ", "b", " (//example.com)"]]),
        ("[a](javascript:go())", [["p", "[a](javascript:go())"]]),
        ("[é.py](é.py)", [["p", "é.py"]]),
        ("[a]: hidden", [["p", "[a]: hidden"]]),
        (f"So:\n{VERDICT}\n*Done*", [["p", "So:"], ["pre", VERDICT], ["p", ["em", "Done"]]]),
        (f"It is {VERDICT}.", [["p", "It is ", ["code", VERDICT], "."]]),
        ('{\n    "a": "*b* and', [["pre", '{\n    "a": "*b* and']]),
    ],
)
def test_markup_becomes_harmless_elements_and_json_stays_as_it_is(text, tree):
    assert markdown_tree(text) == tree


@pytest.mark.parametrize("size", [1, 7])
def test_a_streamed_reply_ends_as_the_whole_one_and_only_its_end_is_read_again(size):
    text, settled, rest, longest = REPLY * 3, [], "", 0
    for start in range(0, len(text), size):
        rendered = render_growing(rest + text[start : start + size])
        settled, rest = settled + rendered["settled"], rendered["rest"]
        longest = max(longest, len(rest))
    assert settled + rendered["open"] == markdown_tree(text)
    assert longest < len(REPLY) * 0.7


@pytest.mark.parametrize("text", ["a\n" * 100_001, "> " * 40 + "deep", "*" * 4000 + "a" + "*" * 4000], ids=len)
def test_what_is_too_long_or_too_deep_stays_whole_as_plain_text(text):
    assert render_growing(text) == {"settled": [["div", text]], "open": [], "rest": None}
