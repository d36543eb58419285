"""`--break`."""

from tests.dap.test_debugging import INNER, OUTER
from tests.support.flows import review_loop, rule, two_steps, verdict


def test_a_run_pauses_before_the_node_in_each_pass_until_the_breakpoint_is_dropped(project):
    agent = project.fake_agent(verdict("rework"))
    text = (path := project.workflow(review_loop({"maxTraversals": 2, "whenSpent": "ok"}))).read_text()
    said = project.specflow("run", "flow", "--break", "review", expect=3).stdout
    assert 'It is at a breakpoint, before step "review".' in said
    assert ([one["kind"] for one in project.status()["waiting"]], len(agent.prompts)) == (["breakpoint"], 1)
    project.specflow("play", expect=3)
    assert (project.status()["nodes"]["review"]["activations"], len(agent.prompts)) == (2, 4)
    assert 'before end "done"' in project.specflow("play", "--break", "done", expect=3).stdout
    project.specflow("play", "--no-break")
    assert path.read_text() == text
    project.specflow("save-test")
    project.specflow("test")


def test_a_continued_run_keeps_the_breakpoints_unless_it_is_given_others(project):
    agent = project.fake_agent(rule("^First", {"error": {"code": -32603, "message": "Boom"}}))
    project.workflow(two_steps())
    project.specflow("run", "flow", "--break", "second", expect=1)
    agent.script(rules=[])
    assert 'before step "second"' in project.specflow("continue", expect=3).stdout
    project.specflow("edit", "last", project.workflow(two_steps().replace("Second.", "Edited.")))
    project.specflow("play")
    assert agent.prompts[-1].startswith("Edited.")
    assert 'before step "first"' in project.specflow("continue", "--from", "first", "--break", "first", expect=3).stdout
    project.specflow("play")


def test_an_address_names_one_item_or_each_and_a_wrong_one_starts_nothing(project):
    project.fake_agent()
    project.workflow(OUTER), project.workflow(INNER, "inner")
    for node, words in (("each/reviw", 'Did you mean "review"?'), ("last/1", "calls no workflow"), ("", "no node")):
        assert words in project.specflow("run", "flow", "--break", node, expect=2).stderr
    assert not project.workspace.runs.exists()
    project.specflow("run", "flow", "--rehearse", "--break", "each/1/review", "--jobs", "1", expect=3)
    assert [one["nodeId"] for one in project.status()["waiting"]] == ["each/1/review"]
    project.specflow("play", "--break", "each/build", expect=3)
    assert [one["nodeId"] for one in project.status()["waiting"]] == ["each/2/build"]
