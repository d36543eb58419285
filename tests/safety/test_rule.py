"""The quick form of the rule in rule.py. `make soak` has the long one."""

import pytest

from tests.safety.quick import check_seeds

pytestmark = pytest.mark.long


def test_nothing_is_lost_in_a_merge_of_items_with_a_resolved_conflict():
    check_seeds("items", 0, 2, "success", "kills")


def test_nothing_is_lost_whatever_the_repository_the_agent_and_the_person_do():
    check_seeds("rule", 0, 16, "success", "kills", "saves")
