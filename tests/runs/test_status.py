"""The parts of a status that are dumps of events, which mypy cannot hold to their types."""

from specflow_ls.engine import events as ev
from specflow_ls.runs.status import ChangedFile, NodeQuestion, describe_change, describe_question


def test_a_question_has_the_keys_of_its_type():
    asked = ev.Asked(id="q1", kind="pause", node="build", text="Go on?", choices=["play"])
    assert describe_question(asked).keys() == NodeQuestion.__required_keys__


def test_a_changed_file_has_the_keys_of_its_type():
    assert describe_change(ev.FileChange(path="a.txt")).keys() == ChangedFile.__required_keys__
