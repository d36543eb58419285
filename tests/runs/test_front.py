import pytest

from specflow_ls.runs.front import Standing, place_in_front


def real(status, waits=False, ended=None):
    return Standing(status, False, waits, 1, ended)


REHEARSAL = Standing("success", True, False, 5, 6)


@pytest.mark.parametrize(
    ("runs", "place"),
    [
        ([REHEARSAL, real("paused", waits=True)], 1),
        ([real("running"), real("paused", waits=True), real("paused", waits=True)], 1),
        ([REHEARSAL, real("running")], 1),
        ([REHEARSAL, real("paused")], 1),
        ([REHEARSAL, real("success", ended=7)], 1),
        ([REHEARSAL, real("success", ended=2)], 0),
        ([REHEARSAL, real("success", ended=2), real("paused")], 0),
        ([real("success", ended=2), real("stopped", ended=9)], 0),
    ],
)
def test_which_run_is_in_front(runs, place):
    assert place_in_front(runs) == place
