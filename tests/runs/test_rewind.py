import json
import re
from pathlib import Path

import pytest

from tests.support.flows import END, command, flow, one_step, review_loop, rule, sh, step, tagged, verdict
from tests.support.going_back import LINES, set_up_three_steps, state_of, three_steps
from tests.support.terminal import terminal

SKETCHED = LINES.replace("line 5\n", "sketched\n")
BETTER = SKETCHED.replace("line 10\n", "better\n")
BOOM = {"error": {"code": -32603, "message": "Boom"}}


def conversations(project, run="last"):
    return {name: one["acpSessionId"] for name, one in project.status(run)["sessions"].items()}


def test_a_rewind_takes_files_and_conversations_back_together(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    first, before = project.folder().id, conversations(project)
    project.specflow("resume", "main", input="A later chat.\n")
    project.write({"code.txt": project.read("code.txt") + "mine\n"})
    project.workflow(three_steps("Better."))

    said = project.specflow("continue", "--from-edit", "--restore").output
    assert "remove mess.txt" in said and "is not taken back: check." in said and "from build" in said
    assert project.read("code.txt") == BETTER + "mine\n"
    assert sorted(state_of(project.root)) == ["better.txt", "checked.txt", "code.txt", "plan.txt"]
    prompt, now = agent.prompts[-1], conversations(project)
    assert "Sketch." in prompt and "Sketched it." in prompt
    assert not any(word in prompt + project.specflow("logs").stdout for word in ("Build.", "mess", "later chat"))
    assert now["planner"] == before["planner"] and now["main"] != before["main"]
    assert "mess" not in project.specflow("diff").stdout

    # The first run's moment again: what the second has done since goes too.
    project.specflow("continue", first, "--from", "build", "--restore")
    assert "messy" in project.read("code.txt") and not (project.root / "better.txt").exists()
    assert "better" not in agent.prompts[-1]


def test_without_restore_the_step_is_told_of_its_earlier_attempt(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    before = conversations(project)
    project.specflow("continue", "--from", "build")
    assert agent.prompts[-1].startswith("Build.\n\nThis task was tried before") and conversations(project) == before

    project.workflow(three_steps("Better."))
    project.specflow("continue", "--from", "build", "--restore", "--with-edits")
    assert project.read("code.txt") == BETTER and not (project.root / "mess.txt").exists()
    assert "tried before" not in agent.prompts[-1] and "mess" not in agent.prompts[-1]


def test_a_clash_starts_nothing(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    first = project.folder().id
    project.write({"code.txt": project.read("code.txt").replace("messy", "mine")})
    files = state_of(project.root)
    assert "code.txt: the same lines" in project.specflow("continue", "--from", "build", "--restore", expect=1).stderr
    assert (state_of(project.root), project.folder().id) == (files, first)
    project.specflow("continue", "--from", "build", "--restore", "--force")
    assert "messy" in project.read("code.txt")


def test_a_rewind_after_an_undo_brings_the_earlier_work_back(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    after = state_of(project.root)
    project.specflow("undo")
    assert "were taken back" in project.specflow("continue", "--from", "build", expect=2).stderr
    project.specflow("continue", "--from", "build", "--restore")
    assert state_of(project.root) == after

    project.specflow("undo", "--to", "build")
    project.specflow("continue", "--from", "build")
    assert "mess" not in agent.prompts[-1] and "Sketched it." in agent.prompts[-1]


def test_loop_counts_are_those_of_the_moment(project):
    project.use_git({"code.txt": ""})
    agent = project.fake_agent(
        verdict("rework"), rule("Build[^<]*(<findings>.*</findings>)?$", sh("echo pass >> code.txt"), "Built.")
    )
    project.workflow(review_loop({"maxTraversals": 2, "whenSpent": "ok"}))
    project.specflow("run", "flow")
    assert project.read("code.txt") == "pass\n" * 3
    project.specflow("continue", "--from", "build", "--activation", "2", "--restore")
    assert (project.read("code.txt"), project.status()["nodes"]["build"]["activations"]) == ("pass\n" * 3, 3)
    assert sum(prompt.count("Build.") > 0 for prompt in agent.prompts) == 5


@pytest.mark.parametrize("ending", ["merged", "failed"])
@pytest.mark.parametrize("node", ["sketch", "build"])
def test_worktrees_go_back_too(project, ending, node):
    set_up_three_steps(project)

    def workflow(build, check):
        nodes = {"sketch": step("Sketch."), "build": step(build), "check": command(check, session="main")}
        nodes |= {"land": {"kind": "merge", "session": "main"}, "done": END}
        edges = ["start > sketch", "sketch > build", "build > check", "check > land", "land > done"]
        project.workflow(flow(nodes, edges, {"main": {"workspace": "worktree"}}))

    workflow("Build.", "true" if ending == "merged" else "false")
    project.specflow("run", "flow", expect=int(ending == "failed"))
    first = project.status()
    workflow("Better.", "true")
    project.specflow("continue", "--from", node, "--restore", "--with-edits")
    assert project.read("code.txt") == BETTER and sorted(state_of(project.root)) == ["better.txt", "code.txt"]

    project.wait_for_runner_exit()
    said = project.specflow("runs", "--prune", "--older-than", "0s").output
    is_left = (ending, node) == ("failed", "sketch")  # the new run has made a worktree of its own
    assert Path(first["worktrees"]["main"]["path"]).exists() == is_left == ("its work is not merged" in said)


def test_what_worked_side_by_side_stays_done(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent(*(rule(f"Do {name}", sh(f"echo x >> {name}.txt"), "Ok.") for name in "ab"))
    nodes = {name: step(f"Do {name}.", name) for name in "ab"}
    nodes |= {f"land-{name}": {"kind": "merge", "session": name} for name in "ab"} | {"join": {"kind": "wait"}}
    edges = ["start > a", "start > b", "a > join", "b > join", "join > land-a", "land-a > land-b", "land-b > done"]
    project.workflow(flow(nodes | {"done": END}, edges, {name: {"workspace": "worktree"} for name in "ab"}))
    project.specflow("run", "flow")
    project.specflow("continue", "--from", "a", "--restore")
    assert sorted(agent.prompts) == ["Do a.", "Do a.", "Do b."]
    assert (project.read("a.txt"), project.read("b.txt")) == ("x\n", "x\n")


@pytest.mark.parametrize("place", ["shared", "none"])
def test_the_runs_own_folder_goes_back(project, place):
    project.use_git({"code.txt": LINES})
    first = 'cd "$SPECFLOW_RUN_DIR"; mkdir empty; echo first > notes; pwd'
    later = 'cd "$THERE"; echo *; cat notes; echo later >> notes; echo later > more'
    nodes = {"one": command(first), "two": command(later, env={"THERE": "<specflow_one.output>"}, workspace=place)}
    project.workflow(flow(nodes | {"done": END}, ["start > one", "one > two", "two > done"], ()))
    project.specflow("run", "flow")
    old = project.folder().artifacts
    project.specflow("continue", "--from", "two", "--restore")
    assert project.status()["nodes"]["two"]["output"] == "empty notes\nfirst\n"
    assert (old / "notes").read_text() == (project.folder().artifacts / "notes").read_text() == "first\nlater\n"


def test_what_a_node_beside_it_saved_stays(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent()
    nodes = {name: step(f"Do {name}.", name, saveAs=f"{name}.md") for name in "ab"}
    nodes |= {"join": command('cd "$SPECFLOW_RUN_DIR"; echo later >> b.md'), "done": END}
    edges = ["start > a", "start > b", "a > join", "b > join", "join > done"]
    project.workflow(flow(nodes, edges, {name: {"workspace": "read-only"} for name in "ab"}))
    project.specflow("run", "flow")
    agent.script(rules=[rule("Do a", {"stop": "refusal"})])
    project.specflow("continue", "--from", "a", "--restore", expect=1)
    assert {path.name: path.read_text() for path in project.folder().artifacts.iterdir()} == {"b.md": "did: Do b.\n"}


def test_a_removed_continuation_and_a_failed_chat_are_taken_back_too(project):
    agent = set_up_three_steps(project, rule("Psst", BOOM))
    project.specflow("run", "flow")
    first, before = project.folder().id, conversations(project)
    project.specflow("resume", "planner", input="Psst.\n", expect=None)
    project.workflow(three_steps("Better."))
    project.specflow("continue", "--from-edit", "--restore")
    project.specflow("rm", "last")
    project.specflow("continue", first, "--from", "check", "--restore")
    assert sorted(state_of(project.root)) == ["checked.txt", "code.txt", "mess.txt", "plan.txt"]
    assert agent.prompts[-2] == "Psst." and before["planner"] and conversations(project)["planner"] is None


def test_an_edit_to_an_earlier_node_is_named_and_not_forgotten(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    project.workflow(three_steps("Better.").replace("Sketch.", "Draw."))
    said = project.specflow("continue", "--from", "build", "--restore", "--with-edits").stderr
    assert "edited too, but what they did before that node stays: sketch." in said
    project.specflow("continue", "--from-edit", "--restore")
    assert agent.prompts[-2:] == ["Draw.", "Better."]


def test_from_edit_takes_a_new_node_and_refuses_no_edit(project):
    agent = set_up_three_steps(project)
    project.specflow("run", "flow")
    assert "No node of the workflow differs" in project.specflow("continue", "--from-edit", expect=2).stderr
    text = json.loads(three_steps())
    text["nodes"]["plan"]["title"] = "Only for people"
    text["nodes"]["polish"] = step("Polish.")
    text["edges"][2]["to"] = "polish"
    project.workflow(json.dumps(text | {"edges": [*text["edges"], {"from": "polish", "to": "build"}]}))
    project.specflow("continue", "--from-edit", "--restore")
    assert [prompt.rpartition("\n")[2] for prompt in agent.prompts] == [
        "Plan.",
        "Sketch.",
        "Build.",
        "Polish.",
        "Build.",
    ]


def failing_once(project, **more):
    project.use_git({"code.txt": LINES})
    mess = sh("echo mess > mess.txt; echo mess >> code.txt")
    return project.fake_agent(
        rule("Work", mess, BOOM, times=1), rule("Work|Other", sh("echo good >> code.txt"), "Ok."), **more
    )


@pytest.mark.parametrize("place", ["branch", "worktree", "scratch"])
def test_restore_takes_a_failed_turn_back_before_the_retry(project, place):
    agent = failing_once(project)
    nodes = {"work": step("Work.", retries=1, restore=True), "done": END}
    top, session = ({"workspace": "worktree"}, {}) if place == "branch" else ({}, {"workspace": place})
    project.workflow(flow(nodes, ["start > work", "work > done"], {"main": session}, **top))
    agent.script(
        rules=[
            rule("taken back", sh("test ! -e mess.txt; ! grep mess code.txt"), "Clean."),
            rule("Work", sh("echo mess > mess.txt; echo mess >> code.txt"), BOOM),
        ]
    )
    said = project.specflow("run", "flow").stdout
    node = project.status()["nodes"]["work"]
    assert (node["output"], node["changes"]) == ("Clean.", []) and "its changes are taken back" in said


def test_restore_takes_it_back_before_the_fallback(project):
    first = failing_once(project)
    spare = project.fake_agent(rule("Work", sh("echo good >> code.txt"), "Ok."), name="spare")
    project.agents(fake=first.entry, spare=spare.entry)
    project.workflow(one_step(session_fields={"fallback": "spare", "restore": True}, top={"workspace": "worktree"}))
    project.specflow("run", "flow")
    assert (
        project.read(".worktrees/flow/code.txt") == LINES + "good\n" and "mess" not in project.specflow("diff").stdout
    )


def test_an_error_edge_carries_the_failed_diff_and_then_takes_it_back(project):
    agent = failing_once(project)
    nodes = {"work": step("Work."), "other": step("Other. <specflow_tried>", "other"), "done": END}
    edges = [
        "start > work",
        "work > done",
        tagged("work.error > other", "tried", carry="diff", restore=True),
        "other > done",
    ]
    project.workflow(flow(nodes, edges, ["main", "other"], workspace="worktree"))
    project.specflow("run", "flow")
    assert "+mess" in agent.prompts[-1] and project.read(".worktrees/flow/code.txt") == LINES + "good\n"
    assert "changes taken back" in project.specflow("graph", "flow", "--format", "mermaid").stdout


def test_restore_never_works_in_the_persons_own_tree(project):
    failing_once(project)
    project.workflow(one_step(retries=1, restore=True))
    assert "works in your checkout" in project.specflow("run", "flow", expect=1).stderr
    project.workflow(one_step(retries=1, restore=True, top={"workspace": "worktree"}))
    project.git("add", ".aflow")
    project.git("commit", "-m", "Workflow")
    project.git("worktree", "add", "-b", "mine", str(mine := project.base / "mine"))
    assert "your own worktree" in project.specflow("run", "flow", cwd=mine, expect=2).stderr

    path = mine / project.workflow(one_step(retries=1, top={"workspace": "worktree"})).relative_to(project.root)
    with_restore = path.read_text()
    path.write_text(one_step(retries=1, top={"workspace": "worktree"}))
    project.specflow("run", "flow", cwd=mine)
    path.write_text(with_restore)
    assert "your own worktree" in project.specflow("continue", "--from-edit", cwd=mine, expect=2).stderr


def test_a_terminal_is_asked_before_files_go_back(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    after = state_of(project.root)
    with terminal(project, "undo") as screen:
        screen.sees("remove mess.txt")
        screen.prompted("Undo? [Y/n]", "n\r")
        assert screen.exit_code() == 2 and state_of(project.root) == after
    project.workflow(three_steps("Better."))
    with terminal(project, "continue", "--from-edit") as screen:
        screen.sees("remove mess.txt")
        screen.prompted("Your choice:", "restore\r")
        assert screen.exit_code() == 0 and project.read("code.txt") == BETTER


def test_the_way_back_from_a_rewind_is_told_and_works(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    after = state_of(project.root)
    project.workflow(three_steps("Better."))
    said = project.specflow("continue", "--from-edit", "--restore").stderr
    for line in re.findall("  specflow (.*)", said):
        project.specflow(*line.split())
    assert state_of(project.root) == after
