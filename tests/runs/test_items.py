"""For-each nodes, with a real runner and git."""

import json

import pytest

from tests.support.flows import END, call, chain, command, failure, flow, gate, rule, sh, step, variables
from tests.support.items import CLOSES, LINES, NAMES, alive, each, land, output, writing
from tests.support.waiting import until


def test_each_item_has_its_own_conversation_and_the_output_is_in_their_order(project):
    agent = project.fake_agent(
        rule("Fix a", {"wait": "a"}, "fixed a"), rule("Fix c", sh(": > ../agent-fake/a"), "fixed c")
    )
    project.use_git({"code.txt": LINES})
    project.workflow(
        chain(
            {"fix": step("Fix <specflow_item> <specflow_index>", forEach="names")},
            {"main": {"workspace": "read-only"}},
            variables=NAMES,
        )
    )
    project.specflow("run", "flow", "-D", 'names=["a", "b", "c"]')
    assert output(project) == [
        {"item": "a", "status": "success", "output": "fixed a", "error": None},
        {"item": "b", "status": "success", "output": "did: Fix b 1", "error": None},
        {"item": "c", "status": "success", "output": "fixed c", "error": None},
    ]
    assert len({one["sessionId"] for one in agent.calls("session/prompt")}) == 3
    fix = project.status()["nodes"]["fix"]
    assert [*fix["children"]] == ["fix/0", "fix/1", "fix/2"]
    assert (fix["children"]["fix/1"]["item"], fix["usage"]["turns"]) == ("b", 3)
    assert fix["items"] == {"total": 3, "done": 3, "failed": 0, "running": 0, "waiting": 0, "pending": 0}


def test_continue_after_a_stop_leaves_an_item_that_came_to_its_own_failure(project):
    agent = project.fake_agent(rule("Fix b", {"wait": "b"}))
    nodes = {"work": step("Fix <specflow_name>."), "test": command(["sh", "-c", "test $0 = b", "<specflow_name>"])}
    edges = ["start > work", "work > test", "test > done", "test.fail > no"]
    project.workflow(flow({**nodes, "done": END, "no": failure()}, edges, variables=variables(name=None)), "one")
    project.workflow(
        chain({"fix": call("one", {"name": "<specflow_item>"}, forEach=["a", "b"], continueOnError=True)}, {})
    )
    project.start()
    agent.wait_until_at("b")
    project.specflow("stop", "last")
    agent.release("b")
    project.specflow("continue", "last")
    assert agent.prompts.count("Fix a.") == 1 and [one["status"] for one in output(project)] == ["error", "success"]


def test_an_agent_is_passed_on_to_fifty_items_at_most(project):
    agent = project.fake_agent(capabilities=CLOSES)
    project.workflow(chain({"fix": each(items=range(51))}))
    project.specflow("run", "flow")
    assert len(agent.pids) == 2


def test_a_failed_item_stops_new_ones_and_continue_repeats_no_finished_one(project):
    agent = project.fake_agent(rule("Fix b", {"error": {"code": -32603, "message": "Broken."}}, times=1))
    project.workflow(chain({"fix": each()}))
    told = project.specflow("run", "flow", expect=1).output
    assert "1 of 3 items failed, and 1 did not begin." in told and "fix/1 (b)" in told
    assert [one["status"] for one in output(project)] == ["success", "error", "skipped"]
    project.specflow("continue", "last")
    assert [prompt.count("Fix a") for prompt in agent.prompts] == [1, 0, 0, 0]
    assert [one["status"] for one in output(project)] == ["success"] * 3


def test_a_green_run_names_its_failed_items_and_one_can_be_run_again_alone(project):
    failing = {"error": {"code": -32603, "message": "Broken."}}
    agent = project.fake_agent(rule("Fix [bd]", failing, times=2), *writing("a", "b", "c", "d"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="abcd", workspace="worktree", continueOnError=True), "land": land()}))
    told = project.specflow("run", "flow").output
    assert "2 failed items" in told and "fix/1" in told and "fix/3" in told
    project.specflow("continue", "last", "--from", "fix/1")
    assert sorted(agent.prompts) == ["Fix a.", "Fix b.", "Fix b.", "Fix c.", "Fix d."]
    assert [one["status"] for one in output(project)] == ["success", "success", "success", "error"]
    assert project.read("b.txt") == "b\n"
    assert [one["nodeId"] for one in project.status()["handledFailures"]] == ["fix/3"]


def test_a_rewind_to_an_item_takes_back_the_merge_and_keeps_the_other_items(project):
    agent = project.fake_agent(rule("Fix b", sh("echo bad > bad.txt"), "oops", times=1), *writing("a", "b", "c"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(workspace="worktree", maxParallel=1), "land": land()}))
    project.specflow("run", "flow")
    project.specflow("continue", "last", "--from", "fix/1", "--restore")
    assert agent.prompts == ["Fix a.", "Fix b.", "Fix c.", "Fix b."]
    assert sorted(path.name for path in project.root.glob("*.txt")) == ["a.txt", "b.txt", "c.txt", "code.txt"]


def test_items_that_run_again_for_another_list_get_new_worktrees(project):
    project.fake_agent(*writing("a", "b"))
    project.use_git({"list.json": '["a"]'})
    nodes = {
        "list": command("cat list.json", outputSchema={"type": "array"}),
        "fix": step("Fix <specflow_item>", forEach="list.output", workspace="worktree"),
        "check": command("grep -q b list.json"),
        "land": land(),
    }
    project.workflow(chain(nodes))
    project.specflow("run", "flow", expect=1)
    project.write({"list.json": '["b"]'})
    project.specflow("continue", "last", "--from", "list")
    assert [path.name for path in project.root.glob("*.txt")] == ["b.txt"]


def test_an_item_is_tried_with_another_prompt_and_adopted(project):
    agent = project.fake_agent(rule("Mend b", sh("echo better > b.txt"), "mended"), *writing("a", "b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land()}))
    run = project.start()
    project.wait_for("success")
    project.workflow(chain({"fix": each("Mend <specflow_item>.", "ab", workspace="worktree"), "land": land()}))
    assert "name one inside" in project.specflow("try", run, "fix", expect=None).output
    project.specflow("try", run, "fix/1")
    project.specflow("continue", run, "--attempt", "1")
    assert (project.read("a.txt"), project.read("b.txt"), len(agent.prompts)) == ("a\n", "better\n", 3)
    assert [one["output"] for one in output(project)] == ["fixed a", "mended"]


def test_a_command_takes_fail_if_an_item_would(project):
    nodes = {
        "fix": command(["sh", "-c", 'echo "saw $0"; test $0 != b', "<specflow_item>"], forEach=["a", "b", "c"]),
        "done": END,
        "bad": {"kind": "end"},
    }
    project.workflow(flow(nodes, ["start > fix", "fix > done", "fix.fail > bad"], {}))
    project.specflow("run", "flow")
    assert project.status()["nodes"]["fix"]["branch"] == "fail"
    assert [(one["status"], one["output"]) for one in output(project)] == [
        ("success", "saw a\n"),
        ("error", "saw b\n"),
        ("skipped", None),
    ]


def test_a_read_only_item_that_writes_fails_the_run_despite_continue_on_error(project):
    project.fake_agent(*writing("b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(continueOnError=True, maxParallel=1)}, {"main": {"workspace": "read-only"}}))
    assert "Its session is read-only" in project.specflow("run", "flow", expect=1).output


def test_the_items_of_a_scratch_session_each_have_a_copy_that_goes_with_them(project):
    agent = project.fake_agent(*writing("a", "b", "c"), rule("Later", {"wait": "later"}))
    project.use_git({"code.txt": LINES})
    project.workflow(
        chain({"fix": each(), "later": step("Later.", "other")}, {"main": {"workspace": "scratch"}, "other": {}})
    )
    project.start()
    agent.wait_until_at("later")
    assert len({one["cwd"] for one in agent.calls("session/new")}) == 4
    assert not [*(project.base / "home").glob(".local/share/specflow-ls/worktrees/*/*-fix*")]
    agent.release("later")
    assert project.wait_for("success")["worktrees"] == {} and not (project.root / "a.txt").exists()


@pytest.mark.parametrize(("capabilities", "started"), [({"loadSession": True}, 6), ({}, 6), (CLOSES, 2)])
def test_no_agent_outlives_its_items(project, capabilities, started):
    agent = project.fake_agent(
        rule("Fix e", {"wait": "last"}), rule("Later", {"wait": "later"}), capabilities=capabilities
    )
    project.workflow(chain({"fix": each(items="abcde"), "later": step("Later.")}))
    project.start()
    agent.wait_until_at("last")
    assert len(alive(agent)) == 1
    agent.release("last")
    agent.wait_until_at("later")
    until(lambda: alive(agent) == agent.pids[-1:], "the last item's agent to end")
    assert len(agent.pids) == started


def test_a_sessions_agent_ends_with_its_last_node(project):
    agent = project.fake_agent(rule("Later", {"wait": "later"}))
    project.use_git({"code.txt": LINES})
    sessions = {"one": {"workspace": "worktree"}, "two": {"workspace": "worktree"}, "main": {}}
    project.workflow(
        chain(
            {"a": step("A.", "one"), "b": step("B.", "two"), "c": step("C.", "two"), "later": step("Later.")}, sessions
        )
    )
    project.start()
    agent.wait_until_at("later")
    assert (len(agent.pids), alive(agent)) == (3, agent.pids[-1:])


def test_while_one_item_waits_for_a_person_the_others_go_on(project):
    agent = project.fake_agent()
    nodes = {"work": step("Fix <specflow_name>."), "ask": gate(fields={"decidedBy": "human"}, ok={}), "done": END}
    edges = [
        "start > work",
        ("work > ask", {"when": "name == 'a'"}),
        ("work > done", {"when": "name != 'a'"}),
        "ask.ok > done",
    ]
    project.workflow(flow(nodes, edges, variables=variables(name=None)), "one")
    project.workflow(chain({"fix": call("one", {"name": "<specflow_item>"}, forEach=["a", "b", "c"])}, {}))
    project.start("--jobs", "1")
    status = project.wait_for("paused")
    assert ([one["nodeId"] for one in status["waiting"]], len(agent.prompts)) == (["fix/0/ask"], 3)
    assert (status["nodes"]["fix"]["status"], status["nodes"]["fix"]["items"]["waiting"]) == ("paused", 1)
    project.wait_for_runner_exit()
    project.specflow("answer", "last", "ok")
    project.wait_for("success")


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ("a b", "must give a list, but it gives text: a b."),
        (json.dumps([0] * 10_001), "gives 10,001 items, and 10,000 are the most"),
    ],
    ids=["text", "long"],
)
def test_a_bad_list_from_a_variable_is_refused_before_any_agent_starts(project, given, why):
    agent = project.fake_agent()
    project.workflow(
        chain(
            {"first": step("First."), "fix": step("<specflow_item>", forEach="names")},
            variables={"specflow_names": {"schema": {}}},
        )
    )
    assert why in project.specflow("run", "flow", "-D", f"names={given}", expect=2).output
    assert agent.pids == []


def test_an_agent_that_fails_to_start_beside_its_like_is_started_again_but_not_one_that_fails_alone(project):
    loses = "test -e $HOME/lost || { : > $HOME/lost; exit 1; }"
    race = f"if mkdir $HOME/won; then until test -e $HOME/lost; do sleep 0.05; done; else {loses}; fi"
    project.fake_agent(startup=[sh(race)])
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree")}))
    project.specflow("run", "flow")

    (project.base / "home/lost").unlink()
    project.workflow(chain({"fix": each(items="a", workspace="worktree")}))
    project.specflow("run", "flow", expect=None)
    assert project.status()["status"] == "error"


def test_a_rehearsal_shows_two_items_and_their_merge(project):
    tests = {"type": "object", "properties": {"tests": {"type": "array", "items": {"type": "string"}}}}
    nodes = {
        "find": step("Find.", outputSchema=tests),
        "fix": step("<specflow_item>", forEach="find.output.tests", workspace="worktree", agent="<specflow_item>"),
        "land": land(where="false", resolveWith="main"),
    }
    project.workflow(chain(nodes))
    project.specflow("run", "flow", "--rehearse")
    assert [*project.status()["nodes"]["fix"]["children"]] == ["fix/0", "fix/1"]


def test_going_back_into_a_finished_item_keeps_to_max_parallel(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent(rule("Fix b", {"wait": "b"}, times=1))
    project.workflow(chain({"work": step("Fix <specflow_name>.")}, variables=variables(name=None)), "one")
    fix = call("one", {"name": "<specflow_item>"}, forEach=["a", "b"], maxParallel=1, workspace="scratch")
    project.workflow(chain({"fix": fix}, {}))
    project.start()
    agent.wait_until_at("b")
    project.specflow("stop")
    project.specflow("continue", "--from", "fix/0/work")
    last = {(one["type"], one.get("node")): place for place, one in enumerate(project.events())}
    assert last["node-finished", "fix/0"] < last["turn-started", "fix/1/work"]
