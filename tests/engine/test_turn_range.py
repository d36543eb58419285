import random

from hypothesis import given, settings

from specflow_ls.engine.turn_range import TurnRange, _lower_bound, _upper_bound, turn_range
from tests.benchmarks.workload import chain
from tests.engine.test_order import NESTED
from tests.engine.test_properties import SEEDS, RandomWorkflow, play
from tests.support.flows import review_loop
from tests.support.looping import LOOPING
from tests.support.simulation import Simulation


def of(text):
    return turn_range(Simulation(text).graph)


def test_known_ranges():
    assert of(review_loop()) == TurnRange(3, 9, True)
    assert of(review_loop(gate_fields={"decidedBy": "human"})) == TurnRange(2, 6, True)
    assert of(NESTED) == TurnRange(3, 11, True)
    assert of(LOOPING) == TurnRange(7, 13, True)
    assert of(chain(900)) == TurnRange(900, 2700, True)


def test_too_many_ways_give_safe_bounds():
    one_big_loop = chain(90).replace("to: done", "to: last\n  - {from: last, branch: again, to: build-0}")
    gate = "  last: {kind: gate, branches: {ok: , again: {maxTraversals: 1}}}\n  done:"
    found = of(one_big_loop.replace("  done:", gate))
    assert (found.exact, found.fewest) == (False, 91)
    assert found.most >= 90 * 3 + 90 + 2


@settings(max_examples=100)
@given(SEEDS)
def test_every_run_lies_in_the_range_and_the_range_in_the_bounds(seed):
    _, run = play(seed)
    found = of(RandomWorkflow(random.Random(seed)).text)
    assert _lower_bound(run.graph) <= found.fewest <= len(run.turns) <= found.most <= _upper_bound(run.graph)
