"""How many cases a generated test tries."""

import os

_TIMES = 5 if os.environ.get("SPECFLOW_TEST_SOAK") else 1


def cases(quick):
    """`make soak` tries five times as many."""
    return quick * _TIMES
