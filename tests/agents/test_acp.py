import base64
import json

import pytest

from tests.support import flows
from tests.support.flows import rule
from tests.support.waiting import is_running

FORKS = {"loadSession": True, "sessionCapabilities": {"fork": {}}}
OFFER = {
    "modes": {"currentModeId": "code", "availableModes": [{"id": "code"}, {"id": "plan"}]},
    "configOptions": [
        {
            "id": "model",
            "type": "select",
            "currentValue": "big",
            "options": [{"options": [{"value": "big"}, {"value": "small"}]}],
        },
        {"id": "fast", "type": "boolean", "currentValue": False},
    ],
}


def output(project, node="work"):
    return project.status()["nodes"][node]["output"]


def test_the_output_is_the_message_text_alone(project):
    noise = [
        {"raw": "Banner"},
        {"think": "Hmm."},
        {"update": {"sessionUpdate": "from_the_future"}},
        {"raw": "[1]"},
        {"raw": '{"id": 2, "level": "info"}'},
        "[MODE_UPDATE] autoEdit",
    ]
    flood = {"stderr": "x" * 1000 + "\n", "repeat": 6000}
    project.fake_agent(rule("Work", "One \ud83d", *noise, flood, "\ude00 two"), startup=[{"raw": "Welcome!"}])
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    assert output(project) == "One 😀 two"
    assert "[fake stdout] Welcome!" in project.specflow("logs", "last").stdout
    assert project.folder().log.stat().st_size < 5_000_000


def test_the_agent_gets_the_users_environment_and_its_own(project):
    project.env["FROM_SHELL"] = "shell"
    (project.root / "sub").mkdir()
    said = [{"say_env": "FROM_SHELL"}, {"say_env": "PYTHONHOME"}]
    entry = {"env": {"PYTHONHOME": "/own"}, "cwd": "sub", "additional_directories": ["more"]}
    agent = project.fake_agent(
        rule("Work", *said), entry=entry, capabilities={"sessionCapabilities": {"additionalDirectories": {}}}
    )
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    assert output(project) == "shell/own"
    expected = {
        "cwd": str(project.root / "sub"),
        "mcpServers": [],
        "additionalDirectories": [str(project.root / "more")],
    }
    assert agent.calls("session/new") == [expected]


@pytest.mark.parametrize("forks", [True, False])
def test_a_gate_and_its_options_leave_the_session_as_it_was(project, forks):
    agent = project.fake_agent(capabilities=FORKS if forks else {}, offer=OFFER)
    nodes = {
        "a": flows.step("A.", modeId="plan", configOptions={"fast": True}),
        "g": flows.gate(fields={"configOptions": {"model": "small"}}, on={}),
        "b": flows.step("B."),
    }
    project.workflow(flows.flow(nodes, ["start > a", "a > g", "g.on > b"]))
    project.specflow("run", "flow")
    main, asked, after = (call["sessionId"] for call in agent.calls("session/prompt"))
    assert (main == after, asked.startswith("fork-")) == (True, forks)
    assert agent.calls("session/set_mode") == [{"sessionId": s, "modeId": "plan"} for s in dict.fromkeys([main, asked])]
    options = agent.calls("session/set_config_option")
    assert options[0] == {"sessionId": main, "configId": "fast", "value": True, "type": "boolean"}
    models = [(call["sessionId"], call["value"]) for call in options if call["configId"] == "model"]
    assert models == [(asked, "small")] + ([] if forks else [(main, "big")])


@pytest.mark.parametrize("as_text", [True, False])
def test_mcp_servers_reach_the_agent_in_acps_shape(project, as_text):
    agent = project.fake_agent(capabilities={"mcpCapabilities": {"http": True}})
    servers = [
        {"name": "a", "command": "x", "env": {"PORT": 1}},
        {"name": "b", "type": "http", "url": "http://127.0.0.1:1"},
    ]
    project.workflow(flows.one_step(session_fields={"mcpServers": json.dumps(servers) if as_text else servers}))
    project.specflow("run", "flow")
    assert agent.calls("session/new")[0]["mcpServers"] == [
        {"name": "a", "command": "x", "args": [], "env": [{"name": "PORT", "value": "1"}]},
        {"name": "b", "type": "http", "url": "http://127.0.0.1:1", "headers": []},
    ]


@pytest.mark.parametrize("capable", [True, False])
def test_paths_and_images_go_as_far_as_the_agent_allows(project, capable):
    agent = project.fake_agent(capabilities={"promptCapabilities": {"image": capable, "embeddedContext": capable}})
    (project.root / "a b.txt").write_text("内容")
    (project.root / "p.png").write_bytes(b"\x89PNG")
    project.workflow(flows.one_step(paths=["a b.txt", "src/"], images=[{"path": "p.png"}]))
    project.specflow("run", "flow")
    _, file, folder, image = agent.calls("session/prompt")[0]["prompt"]
    assert folder == {"type": "resource_link", "name": "src/", "uri": (project.root / "src").as_uri()}
    if capable:
        assert file == {"type": "resource", "resource": {"uri": (project.root / "a b.txt").as_uri(), "text": "内容"}}
        assert image == {"type": "image", "mimeType": "image/png", "data": base64.b64encode(b"\x89PNG").decode()}
    else:
        assert (file["type"], image["type"]) == ("resource_link", "resource_link")


@pytest.mark.parametrize(("policy", "option"), [("allow", "x3"), ("deny", "x1")])
def test_a_policy_picks_the_option_by_its_kind(project, policy, option):
    project.fake_agent(rule("Work", {"permission": {"title": "Edit"}}))
    project.workflow(flows.one_step())
    project.specflow("run", "flow", "--permissions", policy)
    assert output(project) == f"permission: {option}"


def test_by_default_a_permission_waits_for_a_person(project):
    project.fake_agent(rule("Work", {"permission": {"title": "Run it", "rawInput": {"command": "make"}}}))
    project.workflow(flows.one_step())
    assert "Command:\n      make\n" in project.specflow("run", "flow", "--yes", expect=3).stdout
    (question,) = project.status()["waiting"]
    assert (question["kind"], question["choices"]) == ("permission", ["reject_once", "allow_always", "allow_once"])
    project.specflow("answer", "last", "allow_always")
    assert output(project) == "permission: x2"


def test_a_method_that_was_not_offered_is_refused_and_the_turn_goes_on(project):
    project.fake_agent(rule("Work", {"request": "x/unheard_of"}))
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    assert json.loads(output(project))["code"] == -32601


CODEX_FAILURE = {"sessionUpdate": "session_info_update", "_meta": {"codex": {"threadStatus": {"type": "systemError"}}}}
FAULTS = {
    "dies": ([{"stderr": "out of luck\n"}, {"exit": 7}], {}, "exited with code 7. Its last words: out of luck"),
    "dies, its child holding stdout": ([{"orphan": True}, {"exit": 0}], {}, "exited with code 0"),
    "token limit": (["Half", {"stop": "max_tokens"}], {}, "token limit"),
    "unknown stop reason": ([{"stop": "sleepy"}], {}, "(sleepy)"),
    "cancels unasked": ([{"stop": "cancelled"}], {}, "cancelled the turn itself"),
    "error": ([{"error": {"code": -32603, "message": "Boom", "data": {"details": "quota"}}}], {}, "Boom: quota"),
    "silent after a refusal": (["I will.", {"permission": {"title": "Edit"}, "quiet": True}], {}, 'refused "Edit"'),
    "error as text": ([{"error": "Boom"}], {}, "with an error: Boom"),
    "its model fails": (["quota gone", {"update": CODEX_FAILURE}], {}, "its model failed: quota gone"),
    "one huge message": ([{"say": "x" * 1024, "copies": 65 * 1024}], {}, "64 MB"),
    "endless reply": ([{"say": "x" * 1024, "copies": 1024, "repeat": 66}], {}, "64 MB"),
    "no such mode": ([], {"modeId": "plna"}, 'has no mode "plna". Did you mean "plan"?'),
    "no such option": ([], {"configOptions": {"speed": "x"}}, 'has no option "speed". Use one of: model, fast.'),
    "no such value": ([], {"configOptions": {"model": "tiny"}}, "Use one of: big, small."),
    "no such image": ([], {"images": [{"path": "gone.png"}]}, '"gone.png" does not exist'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_that_names_its_cause(project, fault):
    actions, fields, words = FAULTS[fault]
    agent = project.fake_agent(rule("Work", *actions), offer=OFFER)
    project.workflow(flows.one_step(**fields))
    assert words in project.specflow("run", "flow", "--permissions", "deny", expect=1).stdout
    assert project.status()["nodes"]["work"]["status"] == "error"
    assert not any(map(is_running, agent.pids))


def test_a_program_that_is_no_agent_fails_with_its_own_words(project):
    project.agents(fake={"type": "custom", "command": "sh", "args": ["-c", "echo 'unknown flag' >&2; exit 2"]})
    project.workflow(flows.one_step())
    assert "exited with code 2. Its last words: unknown flag" in project.specflow("run", "flow", expect=1).stdout


def test_a_needed_login_exits_2(project):
    project.fake_agent(errors={"session/new": {"code": -32000, "message": "Authentication required"}})
    project.workflow(flows.one_step())
    assert "needs a login" in project.specflow("run", "flow", expect=2).stdout


def test_a_gate_with_no_usable_answer_fails_the_run(project):
    agent = project.fake_agent(rule("branchId", "Looks good to me!"))
    project.workflow(flows.review_loop())
    assert "no usable answer" in project.specflow("run", "flow", expect=1).stdout
    assert len(agent.prompts) == 4
