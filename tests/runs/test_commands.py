import json

from tests.support import flows
from tests.support.flows import END, command, flow, rule, step, tagged
from tests.support.waiting import is_running, until


def only(node, **top):
    return flow({"it": node, "done": END}, ["start > it", "it > done"], (), **top)


def test_values_arrive_unchanged_and_never_as_code(project):
    big, small = "\"'$(: > hit)`: > hit` $HOME \\ 长 <specflow_small>\n" * 4200, "a b; $(: > hit) '*"
    (project.base / "big").write_text(big)
    script = 'cat > got; printf "%s|%s|" "$1" "$X"; echo err >&2'
    node = command(
        ["sh", "-c", script, "sh", "<specflow_small>"], stdin="<specflow_big>", env={"X": "=<specflow_small>"}
    )
    project.workflow(only(node, variables={"specflow_big": {}, "specflow_small": {}}))
    project.specflow("run", "flow", f"-Fbig={project.base / 'big'}", f"-Dsmall={small}")
    assert len(big) > 200_000
    assert project.read("got") == big
    assert project.status()["nodes"]["it"]["output"] == f"{small}|={small}|err\n"
    assert not (project.root / "hit").exists()


def test_a_failure_with_no_edge_ends_the_run_and_continue_runs_the_command_again(project):
    project.workflow(only(command("echo looking; test -e mended || exit 3")))
    assert 'Command "it" failed: Exit code 3.\nlooking' in project.specflow("run", "flow", expect=1).stdout
    (project.root / "mended").touch()
    assert "it: pass (looking)" in project.specflow("continue", "last").stdout


def test_a_failing_command_sends_its_output_back_until_its_bound_and_a_rehearsal_runs_nothing(project):
    agent = project.fake_agent()
    nodes = {
        "work": step("Work. <specflow_said>"),
        "test": command("echo red; : >> ran; false", branches={"fail": {"maxTraversals": 1}}),
        "done": END,
    }
    project.workflow(flow(nodes, ["start > work", "work > test", "test > done", tagged("test.fail > work", "said")]))
    project.specflow("run", "flow", "--rehearse")
    assert (project.status()["nodes"]["test"]["activations"], (project.root / "ran").exists()) == (2, False)
    project.specflow("run", "flow", expect=3)
    assert agent.prompts == ["Work. ", "Work. <said>red\n</said>"]
    (question,) = project.status()["waiting"]
    assert (question["kind"], question["choices"], question["detail"]) == ("spent-branch", ["pass", "fail"], "red")


def test_a_timeout_fails_and_leaves_no_process_and_a_missing_program_is_named(project):
    project.workflow(only(command("sleep 600 & echo $! > pid; wait", timeout="1s")))
    assert 'within its "timeout" of 1.0s' in project.specflow("run", "flow", expect=1).stdout
    assert not is_running(int(project.read("pid")))
    project.workflow(only(command(["no-such-program"])))
    assert "Could not start no-such-program" in project.specflow("run", "flow", expect=1).stdout


def test_a_command_that_a_kill_cut_off_runs_again_and_a_finished_one_does_not(project):
    nodes = {
        "one": command("echo 1 >> log"),
        "two": command("echo $$ > pid; echo 2 >> log; until test -e go; do sleep 0.05; done"),
    }
    project.workflow(flow(nodes, ["start > one", "one > two"], ()))
    project.start()
    until(lambda: (project.root / "log").exists() and "2" in project.read("log"))
    project.kill_runner()
    until(lambda: not is_running(int(project.read("pid"))), "the command to end with its runner")
    (project.root / "go").touch()
    project.specflow("play", "last")
    assert project.read("log").split() == ["1", "2", "2"]


def test_a_reply_that_does_not_fit_its_schema_gets_one_repair_request(project):
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "maximum": 5}}}
    agent = project.fake_agent(rule("^Work", '{"n": 9}'), rule("cannot be used", 'So: {"n": 4}.', times=1))
    project.workflow(flows.one_step(outputSchema=schema))
    project.specflow("run", "flow")
    assert project.status()["nodes"]["work"]["output"] == '{"n": 4}'
    assert json.dumps(schema) in agent.prompts[0]
    assert "9 is greater than the maximum of 5" in agent.prompts[1]
    assert "even when asked again" in project.specflow("run", "flow", expect=1).stdout
    assert len(agent.prompts) == 4
