"""The quick form of the rule in rule.py. `make soak` has the long one."""

import json
import subprocess
import sys

import pytest

from tests.support.project import REPOSITORY


def test_nothing_is_lost_in_a_merge_of_items_with_a_resolved_conflict():
    result = subprocess.run(
        [sys.executable, "-m", "tests.safety.items", "0", "4"], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert all(json.loads(result.stdout)[what] for what in ("success", "kills"))


@pytest.mark.parametrize("first", [0, 12, 24])
def test_nothing_is_lost_whatever_the_repository_the_agent_and_the_person_do(first):
    command = [sys.executable, "-m", "tests.safety.rule", str(first), str(first + 12)]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(json.loads(result.stdout)[what] for what in ("success", "kills", "saves"))
