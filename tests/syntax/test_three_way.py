import pytest

from specflow_ls.syntax.three_way import merged


@pytest.mark.parametrize(
    ("one", "other", "result"),
    [
        ("A b c", "a b C", "A b C"),
        ("A b c", "a B c", "A B c"),
        ("A b c", "A b C", "A b C"),
        ("a x b c", "a B c", "a x B c"),
        ("b c", "a b c d", "b c d"),
        ("a B c", "a X c", None),
        ("a x b c", "a y b c", None),
        ("a", "a b C", None),
    ],
)
def test_two_edits_are_merged_unless_they_meet(one, other, result):
    base, one, other = (text.replace(" ", "\n") for text in ("a b c", one, other))
    assert merged(base, one, other) == merged(base, other, one) == (result and result.replace(" ", "\n"))


def test_line_ends_are_no_edit():
    assert merged("a\nb\nc\n", "A\r\nb\r\nc\r\n", "a\nb\nC\n") == "A\r\nb\r\nC\r\n"
