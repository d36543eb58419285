"""Names, conditions and typed values, through a real runner."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.flows import END, TRIAGE, command, failure, flow, route, rule, step, tagged, triage

HIGH = json.dumps({"severity": "high", "tests": ["a b; $(touch hacked)", "c"]})
PRINT_ARGUMENTS = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


def chain(nodes, **top):
    names = ["start", *nodes, "done"]
    return flow(nodes | {"done": END}, [f"{a} > {b}" for a, b in pairwise(names)], **top)


def commands(nodes, edges, **top):
    return flow(nodes | {"done": END}, edges, sessions=(), **top)


def test_values_reach_a_program_as_data_and_a_command_loses_its_line_end(project):
    project.fake_agent(rule("Triage", HIGH))
    tokens = ["<specflow_triage.output.tests.0>", "<specflow_pick.output>", "<specflow_file>", "<specflow_n>"]
    nodes = {
        "triage": step("Triage.", outputSchema=TRIAGE),
        "pick": command("echo a.txt"),
        "show": command(
            [*PRINT_ARGUMENTS, *tokens], let={"n": "pick.output == 'a.txt'"}, outputSchema={"type": "array"}
        ),
    }
    text = json.loads(chain(nodes, outputs={"shown": "<specflow_show.output>", "code": "<specflow_pick.exitCode>"}))
    text["edges"][2] |= {"transmit": True, "outputTag": "file"}
    project.workflow(json.dumps(text))
    project.specflow("run", "flow")
    assert project.status()["outputs"] == {"shown": ["a b; $(touch hacked)", "a.txt", "a.txt", "true"], "code": 0}
    assert not (project.root / "hacked").exists()


@pytest.mark.parametrize(
    ("line", "branch", "output"),
    [
        ("""echo '{"n": 1}'; echo noise >&2""", "pass", '{"n": 1}'),
        ("""echo '{"n": 2}'; exit 3""", "fail", '{"n": 2}'),
        ("""echo '{"n": "x"}'""", "fail", '{"n": "x"}\nIts stdout does not fit "outputSchema": $.n: \'x\' is not'),
        ("echo oops; exit 1", "fail", "oops\n"),
        ("echo oops >&2", "fail", 'oops\nIts stdout does not fit "outputSchema": it is not one JSON value.'),
    ],
)
def test_a_commands_stdout_is_held_to_its_schema(project, line, branch, output):
    nodes = {"scan": command(line, outputSchema={"properties": {"n": {"type": "integer"}}})}
    project.workflow(commands(nodes, ["start > scan", "scan.pass > done", "scan.fail > done"]))
    project.specflow("run", "flow")
    scan = project.status()["nodes"]["scan"]
    assert (scan["branch"], scan["output"][: len(output)]) == (branch, output)
    assert ("outputSchema" in scan["output"]) == ("outputSchema" in output)


def test_an_absent_name_fails_a_command_before_it_starts_and_an_absent_tag_is_told_of(project):
    nodes = {"pick": route(yes="false", no={}), "find": command("echo x")}
    nodes |= {
        "tag": command(["sh", "-c", ":", "<specflow_x>"]),
        "name": command(["sh", "-c", ": > ran", "<specflow_find.output>"]),
    }
    edges = ["start > pick", "pick.yes > find", "pick.no > tag", tagged("find > tag", "x"), "tag > name", "name > done"]
    project.workflow(commands(nodes, edges))
    assert project.specflow("run", "flow", expect=1).output.count("may-be-absent") == 2
    status = project.status()
    assert status["error"] == 'Command "name" failed: <specflow_find.output> has no value: "find" was skipped.'
    assert status["notices"] == ['Command "tag" ran with <specflow_x> empty, since no edge had delivered it.']
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize("has_edge", [True, False])
def test_three_tries_and_then_give_up(project, has_edge):
    branches = {"fail": {"maxTraversals": "2", "whenSpent": "give-up"}, "give-up": {}}
    nodes = {"rest": {"kind": "wait", "duration": "1ms"}, "test": command("exit 4", branches=branches)}
    edges = ["start > rest", "rest > test", "test.fail > rest", "test > done"]
    if has_edge:
        nodes["failed"] = failure(message="Still <specflow_test.exitCode>.", exitCode=20)
        edges.append("test.give-up > failed")
    project.workflow(commands(nodes, edges))
    project.specflow("run", "flow", expect=None)
    status = project.status()
    assert (status["status"], status["nodes"]["test"]["activations"]) == ("error", 3)
    assert (status["error"], status["exitCode"]) == (
        ("Still 4.", 20) if has_edge else ('Command "test" failed: Exit code 4.', None)
    )


def test_the_runs_folder_is_ignored_by_git_and_copied_by_continue(project):
    project.use_git({"a.txt": "a"})
    project.fake_agent(rule("Plan", "The plan."))
    nodes = {
        "plan": step("Plan.", saveAs="notes/plan.md"),
        "ready": command('test -e "$SPECFLOW_WORKSPACE/../go"', workspace="none"),
        "show": command(["cat", "<specflow_run.dir>/notes/plan.md"]),
    }
    project.workflow(chain(nodes))
    project.specflow("run", "flow", expect=1)
    first = project.status()
    assert "plan.md" not in project.git("status", "--porcelain", "-uall")
    assert not [one for one in project.events() if one["type"] == "tree-before" and one["node"] == "ready"]
    (project.base / "go").touch()
    project.specflow("continue")
    project.specflow("rm", first["id"])
    assert project.status()["nodes"]["show"]["output"] == "The plan.\n"
    assert Path(project.status()["dir"], "notes/plan.md").exists()


def test_a_typed_variable_is_checked_before_the_run_starts(project):
    variables = {
        "specflow_size": {"schema": {"enum": ["s", "1"]}, "defaultValue": 1},
        "specflow_files": {"schema": {"type": "array", "maxItems": 2}, "defaultValue": ["a"]},
        "specflow_deep": {"schema": {"type": "boolean"}, "required": False},
    }
    outputs = {name: f"<specflow_{name}>" for name in ("size", "files", "files.0", "deep")}
    project.workflow(commands({"t": command(":")}, ["start > t", "t > done"], variables=variables, outputs=outputs))
    for given, said in [
        ("size=xl", 'one of "s", "1"'),
        ("files=a,b", "list, written as JSON"),
        ("files=[1,2,3]", "too long"),
    ]:
        assert said in project.specflow("run", "flow", f"-D{given}", expect=2).stderr
    project.specflow("run", "flow", '-Dfiles=["x", 2]')
    assert project.status()["outputs"] == {"size": "1", "files": ["x", 2], "files.0": "x", "deep": None}


def test_a_prompt_file_is_part_of_the_run_until_continue_takes_its_edits(project):
    agent = project.fake_agent(rule("Old", {"error": {"code": -32603, "message": "No."}}))
    nodes = {
        "first": step("First.", pauseAfterRun=True),
        "work": {"kind": "step", "session": "main", "promptFile": "p/w.md"},
    }
    prompt = (path := project.workflow(chain(nodes))).parent / "p/w.md"
    project.write({prompt: "\ufeffOld <specflow_first.output>\r\nline\r\n"})
    project.specflow("run", "flow", expect=3)
    prompt.write_text("New <specflow_first.status>")
    project.specflow("edit", "last", project.workflow(path.read_text().replace("{", '{"name": "x",', 1), "x"))
    project.specflow("play", expect=1)
    project.specflow("continue", "--with-edits")
    assert [text.rpartition("\n\n")[2] for text in agent.prompts[1:]] == ["Old did: First.\nline", "New success"]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("gone.md", "does not exist"),
        ("big.md", "limit of 1 MB"),
        ("link.md", "outside the workspace"),
        ("latin.md", "not UTF-8"),
    ],
)
def test_a_prompt_file_that_cannot_be_used_is_an_error_on_its_line(project, name, said):
    path = project.workflow(text := chain({"work": {"kind": "step", "session": "main", "promptFile": name}}))
    project.write(
        {path.parent / "big.md": "x" * 2**21, path.parent / "latin.md": b"caf\xe9", project.base / "key": "k"}
    )
    (path.parent / "link.md").symlink_to(project.base / "key")
    printed = project.specflow("validate", path, expect=1).stdout
    assert f":{text[: text.index(name)].count(chr(10)) + 1}:" in printed and said in printed


SECRET = "sk-live-4f9a8b7c6d5e"


@pytest.mark.parametrize(
    ("login", "token"),
    [
        (command("cat ../secret"), "login.output"),
        (command("""echo "{\\"key\\": \\"$(cat ../secret)\\"}\"""", outputSchema={}), "login.output.key"),
        (step("Log in.", outputSchema={"required": ["key"]}), "login.output.key"),
    ],
)
def test_an_output_that_a_name_makes_a_secret_of_is_shown_nowhere(project, login, token):
    project.fake_agent(rule("Log in", json.dumps({"key": SECRET})))
    project.write({project.base / "secret": f"{SECRET}\n"})
    use = command('printf %s "$API_TOKEN" > got; echo "$API_TOKEN"', env={"API_TOKEN": f"<specflow_{token}>"})
    project.workflow(chain({"login": login, "use": use}, outputs={"x": f"<specflow_{token}>"}))
    printed = project.specflow("run", "flow").output
    assert project.read("got") == SECRET
    assert SECRET not in printed + json.dumps(project.status()) + project.folder().log.read_text()
    assert [one["type"] for one in project.events() if SECRET in json.dumps(one)] == ["secret-kept"]


def test_a_secret_field_is_found_however_its_json_is_spelt_and_also_behind_a_let(project):
    project.write({project.base / "json": r'{"key": "sk\/live\u003d4f9a8b7c", "url": "pg://u:hunter2-9a8b@db"}'})
    env = {"API_TOKEN": "<specflow_login.output.key>"}
    nodes = {
        "login": command("cat ../json", outputSchema={}),
        "use": command('printf %s "$API_TOKEN" > got', env=env),
        "url": command(":", let={"u": "login.output.url ~ '/app'"}, env={"DB_URL": "<specflow_u>"}),
    }
    project.workflow(chain(nodes))
    shown = (
        project.specflow("run", "flow", expect=1).output
        + json.dumps(project.status())
        + project.folder().log.read_text()
    )
    assert project.read("got") == "sk/live=4f9a8b7c"
    assert "would get a mask in place of a secret" in shown and "9a8b" not in shown


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ('ERROR: expired:\n{"key": "KEY"}\nLog in again with KEY.', "ERROR: expired"),
        ('{"key": "KEY"}\n{"took": 3}', '"took": 3'),
        ('{"key": "KEY",}', "[masked:API_TOKEN.1]"),
        ("key=KEY", "[masked:API_TOKEN.1]"),
    ],
)
def test_an_output_that_is_not_its_json_fails_and_keeps_its_secret(project, printed, shown):
    project.write({project.base / "json": printed.replace("KEY", SECRET)})
    use = command(": > got", env={"API_TOKEN": "<specflow_login.output.key>"})
    project.workflow(chain({"login": command("cat ../json", outputSchema={}), "use": use}))
    said = project.specflow("run", "flow", expect=1).output + project.folder().log.read_text()
    assert SECRET not in said + json.dumps(project.status()) and shown in project.status()["nodes"]["login"]["output"]
    assert not (project.root / "got").exists()


def test_an_empty_output_can_be_saved_in_a_test(project):
    nodes = {"diff": command(":"), "pick": route(clean="diff.output == ''", dirty={}), "failed": failure()}
    project.workflow(commands(nodes, ["start > diff", "diff > pick", "pick.clean > done", "pick.dirty > failed"]))
    project.specflow("run", "flow")
    project.specflow("save-test", "last")
    project.specflow("test")


def test_a_secret_in_a_variable_reaches_no_condition_let_or_output(project):
    project.env["DEPLOY_TOKEN"] = SECRET
    nodes = {"pick": route({"let": {"copy": "note"}}, yes="note != ''", no={})}
    top = {"variables": {"specflow_note": {}}, "outputs": {"note": "<specflow_note>"}}
    project.workflow(commands(nodes, ["start > pick", "pick.yes > done", "pick.no > done"], **top))
    project.specflow("run", "flow", f"-Dnote={'x' * 110} {SECRET}")
    assert SECRET[:8] not in json.dumps(project.events())


def test_a_run_with_conditions_and_a_handled_failure_is_saved_as_a_test_that_notices_a_change(project):
    project.fake_agent(rule("Triage", HIGH), rule("Fix", {"error": {"code": -32603, "message": "No."}}))
    text = json.loads(triage(outputs={"severity": "<specflow_triage.output.severity>"}))
    text["edges"].append({"from": "fix", "branch": "error", "to": "done"})
    project.workflow(json.dumps(text))
    project.specflow("run", "flow")
    assert [one["nodeId"] for one in project.status()["handledFailures"]] == ["fix"]
    project.specflow("save-test", "last", "saved")
    assert "severity: high" in project.workspace.tests_of("flow")[0].read_text()
    project.specflow("test")
    project.workflow(json.dumps(text).replace("== 'high'", "== 'low'"))
    assert 'comes nothing, not "fix"' in project.specflow("test", expect=1).stdout
