"""A whole run in a linked worktree on its own branch."""

import shutil

from tests.support.flows import END, command, flow, one_step, rule, sh, step

OWN = {"workspace": "worktree"}


def test_all_of_the_run_works_in_its_worktree_which_comes_back_if_it_is_deleted(project):
    project.use_git({"a.txt": "old\n"})
    project.write({"a.txt": "uncommitted\n"})
    project.fake_agent(rule("^Work", sh("echo new >> a.txt")), rule("^Side", sh("echo side > b.txt")))
    nodes = {
        "work": step("Work.", pauseAfterRun=True),
        "side": step("Side.", "side"),
        "land": {"kind": "merge", "session": "side"},
        "look": command("cat a.txt b.txt set-up; git branch --show-current"),
        "done": END,
    }
    edges = ["start > work", "work > side", "side > land", "land > look", "look > done"]
    project.workflow(flow(nodes, edges, {"main": {}, "side": OWN}, **OWN, setup="echo ready > set-up"))
    project.git("branch", "flow")
    assert "Branch: flow-2, in .worktrees/flow-2" in project.specflow("run", "flow", expect=3).output
    assert 'works on the branch "flow-2"' in project.specflow("run", "flow", "--branch", "flow-2", expect=2).output
    project.wait_for_runner_exit()
    shutil.rmtree(project.root / ".worktrees")
    project.specflow("play", "last")

    assert project.status()["nodes"]["look"]["output"] == "old\nnew\nside\nready\nflow-2\n"
    assert project.read("a.txt") == "uncommitted\n"
    assert project.git("status", "--porcelain") == " M a.txt\n?? .aflow/\n"
    assert project.git("branch", "--show-current") == "main\n"


def test_a_run_that_cannot_have_its_worktree_says_why(project):
    project.fake_agent()
    project.workflow(one_step(top=OWN | {"setup": "echo broken; exit 3"}))
    project.workflow(one_step(), "plain")

    def refusal(*arguments):
        return project.specflow("run", *arguments, expect=2).output

    assert "in no git repository" in refusal("flow")
    project.use_git({"a.txt": "", ".worktrees/mine/b.txt": ""})
    assert "never works on main" in refusal("flow", "--branch", "main")
    assert "cannot name a branch" in refusal("flow", "--branch=-D")
    assert "is in the way" in refusal("flow", "--branch", "mine")
    assert "only for a workflow with" in refusal("plain", "--branch", "x")
    assert project.git("branch", "--format=%(refname:short)") == "main\n"
    assert (
        'The "setup" of the workflow failed. Exit code 3.\nbroken' in project.specflow("run", "flow", expect=1).output
    )
