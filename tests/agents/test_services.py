import json

from tests.support import flows
from tests.support.flows import rule
from tests.support.terminal import terminal
from tests.support.waiting import is_running


def call(method, **params):
    return {"request": method, "params": params}


def answers(project):
    return [json.loads(line) for line in project.status()["nodes"]["work"]["output"].splitlines()]


def test_files_are_confined_to_the_sessions_folders(project):
    outside, shared = project.base / "outside.txt", project.base / "shared"
    outside.write_text("private")
    (project.root / "link").symlink_to(outside)
    file = str(project.root / "new/中.txt")
    escapes = [str(outside), str(project.root / "link"), f"{project.root}/../outside.txt", f"{project.root}-sibling/x"]
    calls = [
        call("fs/write_text_file", path=file, content="a\r\nb\u2028c\nd"),
        call("fs/read_text_file", path=file, line=2, limit=1),
        call("fs/write_text_file", path=str(shared / "x"), content="x"),
        call("fs/read_text_file", path=str(project.root / "gone")),
        *(call(f"fs/{verb}_text_file", path=path, content="x") for path in escapes for verb in ("read", "write")),
        call("terminal/create", command="true", cwd=str(project.base)),
    ]
    project.fake_agent(rule("Work", *calls), entry={"additionalDirectories": [str(shared)]})
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    _, read, _, missing, *refused = answers(project)
    assert (project.root / "new/中.txt").read_bytes() == "a\r\nb\u2028c\nd".encode()
    assert (read, missing["code"], (shared / "x").read_text()) == ({"content": "b\u2028c\n"}, -32002, "x")
    assert ["outside the session's folders" in answer["message"] for answer in refused] == [True] * 9
    assert outside.read_text() == "private"


def test_terminals_run_are_read_and_do_not_outlive_the_run(project):
    script = 'printf "dropped中"; printf "$X" >&2; exit 3'
    env = [{"name": "X", "value": "tail"}]
    calls = [
        call("terminal/create", command="sh", args=["-c", script], env=env, outputByteLimit=6),
        *map(call, ["terminal/wait_for_exit", "terminal/output", "terminal/release", "terminal/output"]),
        call("terminal/create", command="sleep 600"),
        *map(call, ["terminal/kill", "terminal/wait_for_exit"]),
        call("terminal/create", command="sleep 600 & echo $! > ../agent-fake/pid; wait"),
        {"wait": "pid"},
    ]
    project.fake_agent(rule("Work", *calls))
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    _, exited, output, _, released, _, _, killed, _ = answers(project)
    assert output == {"output": "tail", "truncated": True, "exitStatus": exited}
    assert (exited["exitCode"], released["code"], killed["signal"]) == (3, -32002, "SIGTERM")
    assert not is_running(int((project.base / "agent-fake/pid").read_text()))


FORM = {
    "properties": {
        "port": {"type": "integer", "maximum": 9999},
        "tls": {"type": "boolean", "default": True},
        "zones": {"type": "array", "items": {"anyOf": [{"const": "eu"}, {"const": "us"}]}},
    },
    "required": ["port"],
}
ASKS_FORM = call("elicitation/create", mode="form", message="Where to?", requestedSchema=FORM)


def test_elicitation_waits_for_a_person_whatever_the_permission_policy(project):
    pick = {"properties": {"db": {"type": "string", "enum": ["pg-123456", "sqlite"]}}}
    calls = [ASKS_FORM, call("elicitation/create", mode="form", message="Which?", requestedSchema=pick)]
    project.fake_agent(rule("Work", *calls, call("elicitation/create", mode="url", message="Log in", url="http://x/y")))
    project.env["DB_URL"] = "pg://u:pg-123456@db"  # an option that is shown masked still reaches the agent
    project.workflow(flows.one_step())
    assert "accept -Dport=…" in project.specflow("run", "flow", "--permissions", "allow", expect=3).stdout
    for values, words in (([], "needs a value for port"), (["-Dport=x"], "a whole number"), (["-Dport=10000"], "9999")):
        assert words in project.specflow("answer", "last", "accept", *values, expect=2).stderr
    project.specflow("answer", "last", "accept", "-Dport=80", "-Dzones=eu, us", expect=3)
    assert project.status()["waiting"][0]["choices"] == ["[masked:DB_URL]", "sqlite", "decline"]
    assert "http://x/y" in project.specflow("answer", "last", "[masked:DB_URL]", expect=3).stdout
    project.specflow("answer", "last", "decline")
    assert '{"db": "pg-123456"}' in (project.base / "agent-fake" / "calls.jsonl").read_text()
    assert answers(project) == [
        {"action": "accept", "content": {"port": 80, "tls": True, "zones": ["eu", "us"]}},
        {"action": "accept", "content": {"db": "[masked:DB_URL]"}},
        {"action": "decline"},
    ]


def test_an_option_is_shown_and_picked_by_its_title_and_may_hold_a_comma(project):
    titled = [{"const": "opt_0", "title": "Keep the data", "description": "Safe"}, {"const": "opt_1", "title": "Drop"}]
    one, several = {"type": "string", "oneOf": titled}, {"type": "array", "items": {"enum": ["Yes, with tests", "No"]}}
    forms = ({"properties": {"pick": field}} for field in (one, several))
    asking = (call("elicitation/create", mode="form", message="Which?", requestedSchema=form) for form in forms)
    project.fake_agent(rule("Work", *asking))
    project.workflow(flows.one_step())
    assert "opt_0: Keep the data — Safe" in project.specflow("run", "flow", expect=3).stdout
    project.specflow("answer", "last", "accept", "-Dpick=keep the data", expect=3)
    project.specflow("answer", "last", "accept", "-Dpick=Yes, with tests, No")
    assert [answer["content"]["pick"] for answer in answers(project)] == ["opt_0", ["Yes, with tests", "No"]]


def test_a_form_and_a_permission_are_answered_in_a_chat(project):
    project.fake_agent(rule("^ask", ASKS_FORM, {"permission": {"title": "Edit"}}))
    project.workflow(flows.one_step())
    project.specflow("run", "flow")
    with terminal(project, "resume", "last", "main") as screen:
        screen.prompted("you>", "ask\r")
        screen.prompted("Your choice:", "1\r")
        screen.prompted("port (a whole number):", "many\r")
        screen.sees("must be a whole number")
        screen.prompted("port (a whole number):", "8\r")
        screen.prompted("tls (yes or no) [true]:", "no\r")
        screen.prompted("[optional]:", "\r")
        screen.sees('{"port": 8, "tls": false}')
        screen.prompted("Your choice:", "allow\r")
        screen.sees("permission: x3")
        screen.prompted("you>", "")  # the turn has ended
    assert "permission: x1" in project.specflow("resume", "last", "main", input="ask\n").stdout
