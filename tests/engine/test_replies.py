import pytest

from specflow_ls.engine.replies import read_output

SCHEMA = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1}}}


@pytest.mark.parametrize(
    ("reply", "text", "fault"),
    [
        ('{"n": 1}', '{"n": 1}', ""),
        (
            'Like {"n": 0}, but:\n```json\n{"n": 2, "inner": {"n": 0}}\n```\nDone {really}.',
            '{"n": 2, "inner": {"n": 0}}',
            "",
        ),
        ('{"n": "1"}', '{"n": "1"}', "$.n: '1' is not of type 'integer'"),
        ('{"n": 1} or rather {"n": 2,}', "", "no valid JSON"),
        ('{"inner": {"n": 1}, "n": ', "", "no valid JSON"),
        ("No.", "", "no valid JSON"),
    ],
)
def test_the_last_json_counts_and_nothing_stands_in_for_a_faulty_one(reply, text, fault):
    found, faults = read_output(reply, SCHEMA)
    assert (found, bool(faults)) == (text, bool(fault))
    assert fault in "".join(faults)


def test_a_reference_is_never_fetched(tmp_path):
    (schema := tmp_path / "any.json").write_text("{}")
    assert "cannot be followed" in read_output("{}", {"$ref": schema.as_uri()})[1][0]
