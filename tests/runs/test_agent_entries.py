"""An agent from the home folder's file, with defaults and a skill beside it, in real runs."""

import json

from specflow_ls.checks.agent_files import check_agent_file
from specflow_ls.runs.confirmation import program_lines
from specflow_ls.workflow.model import Workflow
from specflow_ls.workspace.agent_files import user_agent_file
from tests.support.flows import END, flow, rule, step
from tests.support.starting import run_until

OFFER = {
    "modes": {"currentModeId": "build", "availableModes": [{"id": "build"}, {"id": "plan"}]},
    "models": {"currentModelId": "large", "availableModels": [{"modelId": "large"}, {"modelId": "small"}]},
}


def settings_at_each_prompt(agent):
    """The fake agent, like most, forgets them when it loads a session."""
    found, now = [], {}
    for call in map(json.loads, (agent.folder / "calls.jsonl").read_text().splitlines()):
        if (method := call.get("method")) in ("session/new", "session/load"):
            now = {"modeId": "build", "modelId": "large"}
        now |= {key: value for key, value in call.get("params", {}).items() if key in now}
        found += [" ".join(now.values())] * (method == "session/prompt")
    return found


def test_a_users_agent_begins_with_its_defaults_and_reads_the_users_skill(project):
    rules = project.base / "home/.agents/skills/style/rules.md"
    project.write({rules: "Use tabs.", rules.with_name("SKILL.md"): "Follow rules.md."})
    calls = [
        {"permission": {"kind": "read", "locations": [{"path": str(rules)}]}},
        *(
            {"request": f"fs/{verb}_text_file", "params": {"path": str(rules), "content": ""}}
            for verb in ("write", "read")
        ),
    ]
    agent = project.fake_agent(rule("Follow", *calls), offer=OFFER)
    project.agents()
    project.specflow("agents", "add", "fake", "--home", "--", agent.entry["command"], *agent.entry["args"])
    path = user_agent_file()
    path.write_text(path.read_text().replace('"type"', '"default_mode": "plan", "default_model": "small", "type"'))
    assert json.loads(project.specflow("agents", "list", "--json").stdout)[0]["files"] == [
        "~/.agents/agent-servers.json"
    ]
    workflow = Workflow.model_validate({"version": 2, "sessions": {"a": {"agentServerId": "fake"}}, "nodes": {}})
    assert program_lines(project.workspace, workflow, {})[2:] == [
        "  from ~/.agents/agent-servers.json",
        "  begins with mode=plan, model=small",
    ]

    nodes = {"a": step("/style"), "b": step("B", modeId="build", pauseAfterRun=True), "c": step("C"), "done": END}
    project.workflow(flow(nodes, ["start > a", "a > b", "b > c", "c > done"]))
    project.specflow("run", "flow", expect=3)
    project.wait_for_runner_exit()
    project.specflow("play", "last")
    assert settings_at_each_prompt(agent) == ["plan small", "build small", "build small"]
    output = project.status()["nodes"]["a"]["output"]
    assert "permission: x3" in output and "outside the session's folders" in output and "Use tabs." in output

    path.write_text(path.read_text().replace('"plan"', '"plna"'))
    assert 'Did you mean "plan"? This came from' in project.specflow("agents", "check", expect=1).stdout
    assert "Add --home" in project.specflow("agents", "remove", "fake", expect=2).stderr
    project.specflow("agents", "remove", "fake", "--home")
    assert json.loads(path.read_text()) == {"agent_servers": {}}


def test_a_chosen_model_wins_over_the_workflows_and_that_over_the_agent_files(project):
    agent = project.fake_agent(offer=OFFER, entry={"modeId": "plan", "config_options": {"model": "small"}})
    text = project.workspace.agent_files[0].read_text()
    assert check_agent_file([text], 0) == []
    headless = json.dumps({"agent_servers": {"h": {"type": "headless", "command": "h", "modeId": "plan"}}})
    assert "A headless agent does not use it" in check_agent_file([headless], 0)[0].message

    own = {"modeId": "build", "configOptions": {"model": "large"}}
    nodes = {"a": step("A"), "b": step("B", **own), "c": step("C", "chosen", configOptions={"model": "large"})}
    project.workflow(flow(nodes, ["start > a", "a > b", "b > c"], ["main", "chosen"]))
    run_until(project, "success", models={"chosen": "tiny"})
    assert settings_at_each_prompt(agent) == ["plan small", "build large", "plan tiny"]
