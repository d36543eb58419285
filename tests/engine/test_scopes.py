"""A second copy of a file in one run shares nothing with the first but the tree that it is given."""

from specflow_ls.engine.addresses import split
from specflow_ls.engine.names import Names
from specflow_ls.engine.scope import Scope
from tests.support.flows import END, flow, gate, step, tagged
from tests.support.simulation import Simulation

TEXT = flow(
    {"build": step("B."), "review": step("<specflow_work>", "other"), "verdict": gate(ok={}), "done": END},
    ["start > build", tagged("build > review", "work"), "review > verdict", "verdict.ok > done"],
    {"main": {"workspace": "worktree"}, "other": {}},
)


def test_a_scope_qualifies_its_nodes_sessions_and_trees():
    state = Simulation(TEXT, git=True).state
    state.scopes["fix/2"] = Scope("fix/2", state.graph, "fix/2")
    assert split("fix/2/review") == ("fix/2", "review")
    build, verdict = state.node("fix/2/build"), state.node("fix/2/verdict")
    assert (build.session, build.tree, build.scope.tree) == ("fix/2/main", "fix/2/main", "fix/2")
    assert (verdict.source, verdict.session, verdict.tree) == ("fix/2/review", "fix/2/other", "fix/2")
    assert (state.node("build").tree, state.node("verdict").tree) == ("main", "")
    assert [*state.ready()] == ["start", "fix/2/start"]


def test_a_delivered_text_stays_in_its_scope():
    state = Simulation(TEXT, {"build": ["made"], "verdict": ["ok"]}).run().state
    state.scopes["fix"] = Scope("fix", state.graph, "")
    assert Names(state, "review").tokens("step", [])["specflow_work"] == "<work>made</work>"
    assert Names(state, "fix/review").tokens("step", [])["specflow_work"] == ""
