import json


def test_with_no_agent_the_starter_rehearses_and_says_so(project):
    assert "No agent was found" in project.specflow("init").stdout
    project.specflow("validate", "--strict")
    assert project.specflow("run", "review-loop").stdout.startswith("Rehearsal ")


def test_agents_on_path_are_configured_but_not_started_and_nothing_is_overwritten(project):
    program = project.base / "bin" / "gemini"
    program.write_text("#!/bin/sh\n: > started\n")
    program.chmod(0o755)
    project.specflow("init")
    (starter,) = project.workspace.workflows()
    assert "agentServerId: gemini" in starter.read_text()
    agents = json.loads(project.workspace.agent_files[0].read_text())["agent_servers"]
    assert agents == {"gemini": {"type": "custom", "command": "gemini", "args": ["--acp"]}}
    assert not (project.root / "started").exists()

    starter.write_text("mine")
    project.agents(gemini={"type": "custom", "command": "mine"})
    project.specflow("init")
    assert starter.read_text() == "mine"
    assert "mine" in project.workspace.agent_files[0].read_text()
