import random

import pytest
from hypothesis import given, settings

from specflow_ls.engine.turn_range import TurnRange, _Costs, turn_range
from specflow_ls.engine.turn_words import as_notice, in_words
from tests.benchmarks.workload import chain
from tests.engine.test_order import NESTED
from tests.engine.test_properties import SEEDS, RandomWorkflow, play
from tests.support.flows import call, command, review_loop, step, variables
from tests.support.flows import chain as in_a_row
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
    costs = _Costs(run.graph, {}, {})
    assert costs.lower_bound() <= found.fewest <= len(run.turns) <= found.most <= costs.upper_bound()


LIST = {"type": "array"}
ROUNDS = {"specflow_rounds": {"schema": {"type": "integer"}, "defaultValue": 1}}
CALLED = {
    "loop": review_loop({"maxTraversals": "<specflow_rounds>"}, top={"variables": ROUNDS}),
    "fan": in_a_row({"each": step("Do.", forEach="names")}, variables=variables(names=LIST)),
}
FOUND = {"find": step("Find.", outputSchema=LIST)}
LAND = {"land": {"kind": "merge", "items": "fix", "resolveWith": "main"}}
UNKNOWN = ", whose number is not known yet"


def graph_of(nodes, more=()):
    declared = {"specflow_files": {"schema": LIST, "defaultValue": ["a", "b"]}}
    return Simulation(in_a_row(nodes, more=more, variables=declared), called=CALLED).graph


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ({"fix": call("loop")}, "3 to 6 agent turns"),
        ({"fix": call("loop", {"rounds": 3}, forEach=[1, 2])}, "6 to 24 agent turns"),
        ({"fix": step("Do.", forEach=[])}, "0 agent turns"),
        ({"fix": step("Do.", forEach="files")}, "2 agent turns, with the default lists"),
        ({"fix": call("fan", {"names": "<specflow_files>"})}, "2 agent turns, with the default lists"),
        ({"fix": step("Do.", forEach=[1, 2, 3], workspace="worktree")} | LAND, "3 to 9 agent turns"),
        (
            FOUND | {"fix": call("loop", forEach="find.output", workspace="worktree")} | LAND,
            f"1 agent turn, and 3 to 8 for each item of fix{UNKNOWN}",
        ),
        (
            FOUND | {"fix": call("fan", {"names": "<specflow_find.output>"})},
            f"1 agent turn, and 1 for each item of fix/each{UNKNOWN}",
        ),
        (
            FOUND | {"fix": call("loop", {"rounds": "<specflow_find.output.0>"})},
            "at least 4 agent turns, and as many as the variables allow",
        ),
    ],
)
def test_calls_and_items_are_counted(nodes, words):
    assert in_words(turn_range(graph_of(nodes))) == words


def test_an_error_edge_may_be_taken_after_the_first_item():
    found = turn_range(graph_of({"fix": step("Do.", forEach=[1, 2, 3])}, ["fix.error > done"]))
    assert (found.fewest, found.most) == (1, 3)


def test_a_notice_counts_with_the_given_values_and_names_every_unknown_list():
    graph = graph_of(FOUND | {"fix": step("Do.", forEach="files"), "lint": command("true", forEach="find.output")})
    assert as_notice(turn_range(graph, {"specflow_files": "[1, 2, 3, 4]"})) == (
        "The run takes 5 agent turns. The number of items of lint is not known yet."
    )
