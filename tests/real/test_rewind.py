"""What a real agent tells its model after a rewind, and in an attempt."""

import pytest

from tests.real.model_server import Write, model_server
from tests.real.real_agents import CLAUDE, OPENCODE, steps_in_one_session
from tests.support.flows import step

AGENTS = [pytest.param(one, id=one.name, marks=pytest.mark.needs(one.program)) for one in (OPENCODE, CLAUDE)]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_rewound_session_and_an_attempt_know_the_earlier_turns_and_nothing_of_the_later(project, agent):
    """All that comes later has the word "banana" in it: prompts, replies, a tool call and a file's name."""
    project.use_git({"README.md": "Greetings.\n"})
    project.provide("bash")
    with model_server() as model:
        model.on("Plan it.", "The plan is an apple.")
        model.on("Build it.", Write(project.root / "banana.txt", "A banana.\n"), "Built a banana.", "Tried.", "Again.")
        model.on("Peel the banana.", "The banana is peeled.", "Peeled again.")
        steps = {"plan": step("Plan it."), "build": step("Build it."), "peel": step("Peel the banana.")}
        steps_in_one_session(project, agent, model, **steps)
        project.specflow("run", "flow", "--permissions", "allow")
        assert (project.root / "banana.txt").exists()
        project.specflow("try", "build")
        project.specflow("continue", "--from", "build", "--restore")

    assert "built a banana" in model.asked("Peel the banana.")[0].whole.lower()
    _, _, tried, rewound = model.asked("Build it.")
    for request in (tried, rewound):
        assert "Plan it." in request.whole and "The plan is an apple." in request.whole
        assert "banana" not in request.whole.lower() and request.whole.count("Build it.") == 1
    assert "Tried." not in rewound.whole
    assert "Again." in model.requests[-1].whole and "Built a banana" not in model.requests[-1].whole
