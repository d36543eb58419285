"""Merges of items, and conflicts that an agent resolves."""

import pytest

from tests.support.flows import END, chain, command, flow, rule, sh, step
from tests.support.items import LINES, clashing, each, land, writing


def test_items_work_in_worktrees_of_their_own_and_are_merged_in_order(project):
    project.fake_agent(*writing("a", "b", "c"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(workspace="worktree", setup="test ! -e a.txt"), "land": land()}))
    project.specflow("run", "flow")
    assert [project.read(f"{name}.txt") for name in "abc"] == ["a\n", "b\n", "c\n"]
    status = project.status()
    assert status["nodes"]["land"]["reason"] == "Merged 3 items."
    assert [event["session"] for event in project.events() if event["type"] == "merged"] == ["fix/0", "fix/1", "fix/2"]
    assert all(tree["merged"] for tree in status["worktrees"].values())
    assert not [*(project.base / "home").glob(".local/share/specflow-ls/worktrees/*/*-fix*")]


def test_a_conflict_leaves_out_only_its_item_and_another_try_takes_only_that(project):
    project.fake_agent(*clashing("a", "b"), *writing("c"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(workspace="worktree"), "land": land()}))
    told = project.specflow("run", "flow", expect=1).output
    assert "1 item in conflict: fix/1. Merged 2 items." in told
    assert ("by a" in project.read("code.txt"), project.read("c.txt")) == (True, "c\n")
    project.write({"code.txt": LINES})
    project.specflow("continue", "last")
    assert project.read("code.txt") == LINES.replace("line 5\n", "by b\n")
    assert project.status()["nodes"]["land"]["reason"] == "Merged 1 item, after 2 in an earlier try."


def test_a_merge_that_goes_on_after_an_undo_merges_what_that_took_back(project):
    project.fake_agent(*clashing("a", "b"), *writing("c"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="cab", workspace="worktree"), "land": land()}))
    project.specflow("run", "flow", expect=1)
    project.specflow("undo", "last", "-y")
    assert "1 item in conflict: fix/2. Merged 2 items." in project.specflow("continue", "last", expect=1).output
    assert (project.read("c.txt"), project.read("code.txt")) == ("c\n", LINES.replace("line 5\n", "by a\n"))


def test_an_item_that_runs_again_after_an_undo_is_merged_with_all_the_others(project):
    project.fake_agent(rule("Fix b", {"error": {"code": -32603, "message": "Broken."}}, times=1), *writing("a", "b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree", continueOnError=True), "land": land()}))
    project.specflow("run", "flow")
    told = project.specflow("continue", "last", "--from", "fix/1").output
    assert "Merged 1 item, after 1" in told
    project.specflow("undo", "last", "-y")
    project.specflow("continue", "last", "--from", "fix/1")
    assert (project.read("a.txt"), project.read("b.txt")) == ("a\n", "b\n")


def test_a_second_winner_is_not_merged_beside_the_first(project):
    project.fake_agent(*writing("a", "b"))
    project.use_git({"pick": "0"})
    nodes = {
        "fix": each(items="ab", workspace="worktree"),
        "pick": command("cat pick", outputSchema={"type": "integer"}),
        "land": land(where="index == pick.output", discardRest=True),
    }
    project.workflow(chain(nodes))
    project.specflow("run", "flow")
    project.write({"pick": "1"})
    assert "an earlier try has merged it" in project.specflow("continue", "last", "--from", "pick", expect=1).output
    project.specflow("undo", "last", "-y")
    project.specflow("continue", "last")
    assert [path.name for path in project.root.glob("*.txt")] == ["b.txt"]


RESOLVE = "sed -i '/^[<=>]\\{7\\}/d' code.txt"


def test_an_agent_resolves_a_conflict_in_the_items_own_tree(project):
    agent = project.fake_agent(
        rule("Each conflict is marked", sh(f"cat code.txt c.txt > $HOME/seen; {RESOLVE}"), "ok"),
        *clashing("a", "b"),
        *writing("c"),
    )
    project.use_git({"code.txt": LINES})
    project.workflow(
        chain(
            {"fix": each(items="acb", workspace="worktree"), "land": land(resolveWith="resolver")}, ["main", "resolver"]
        )
    )
    told = project.specflow("run", "flow").output
    assert "land/2: resolved" in told and "Merged 3 items.), 2 files changed" in told
    assert project.read("code.txt") == LINES.replace("line 5\n", "by a\nby b\n")
    seen = (project.base / "home/seen").read_text()
    assert "by a\n=======\nby b\n" in seen and seen.endswith("c\n")
    assert "- code.txt" in agent.prompts[-1] and "fixed b" in agent.prompts[-1]
    node = project.status()["nodes"]["land"]
    assert [*node["children"]] == ["land/2"] and 'Session "resolver" resolved a conflict.' in node["output"]


@pytest.mark.parametrize(
    ("does", "why"),
    [
        ("I did nothing.", "Conflict markers are left in code.txt."),
        (sh("sed -i '/^[<>]\\{7\\}/d' code.txt"), "Conflict markers are left in code.txt."),
        (sh(f"{RESOLVE}; echo more > other.txt"), "It changed files that were not in conflict: other.txt."),
        (sh("rm code.txt"), "It deleted code.txt."),
        ({"error": {"code": -32000, "message": "No more."}}, "No more."),
    ],
)
def test_after_two_bad_resolutions_it_is_a_conflict_with_the_worktree_as_it_was(project, does, why):
    agent = project.fake_agent(rule("Each conflict is marked", does, "ok"), *clashing("a", "b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="main")}))
    project.specflow("run", "flow", expect=1)
    status = project.status()
    assert why in status["nodes"]["land"]["output"] and why in agent.prompts[-1]
    assert sum("Each conflict is marked" in prompt for prompt in agent.prompts) == 2
    assert project.read("code.txt") == LINES.replace("line 5\n", "by a\n")
    tree = project.root / status["worktrees"]["fix/1"]["path"]
    assert sorted(path.name for path in tree.iterdir() if path.is_file()) == [".git", "code.txt"]
    assert (tree / "code.txt").read_text() == LINES.replace("line 5\n", "by b\n")


def test_the_agent_that_continue_names_gets_the_next_try_at_a_conflict(project):
    other = project.fake_agent(rule("Each conflict is marked", sh(RESOLVE), "ok"), name="other")
    project.agents(fake=project.fake_agent(*clashing("a", "b")).entry, other=other.entry)
    project.use_git({"code.txt": LINES})
    project.workflow(
        chain(
            {"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="resolver")}, ["main", "resolver"]
        )
    )
    project.specflow("run", "flow", expect=1)
    project.specflow("continue", "last", "--agent", "resolver=other")
    assert len(other.prompts) == 1


def test_a_conflict_without_markers_is_not_given_to_an_agent(project):
    agent = project.fake_agent(*(rule(f"Fix {name}", sh(f"printf '\\0{name}' > logo.png"), "ok") for name in "ab"))
    project.use_git({"logo.png": b"\0old"})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="main")}))
    assert "1 item in conflict: fix/1" in project.specflow("run", "flow", expect=1).output
    assert len(agent.prompts) == 2


def test_a_merge_that_is_run_again_never_takes_the_markers_of_a_stopped_resolution(project):
    agent = project.fake_agent(rule("Each conflict is marked", {"wait": "resolving"}), *clashing("a", "b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="main")}))
    project.start()
    agent.wait_until_at("resolving")
    project.specflow("stop", "last")
    project.write({"code.txt": LINES})
    project.specflow("continue", "last", "--from", "land")
    assert project.read("code.txt") == LINES.replace("line 5\n", "by b\n")


def stopped_in_a_resolution(project, *rules):
    agent = project.fake_agent(rule("Each conflict is marked", {"wait": "resolving"}, times=1), *rules)
    project.use_git({"code.txt": LINES})
    land = {"kind": "merge", "session": "main", "resolveWith": "main"}
    nodes = {"fix": step("Fix a"), "edit": command("sed -i 's/^line 5$/by me/' code.txt"), "land": land}
    project.workflow(chain(nodes, {"main": {"workspace": "worktree"}}))
    project.start()
    agent.wait_until_at("resolving")
    project.specflow("stop", "last")
    return project.root / project.status()["worktrees"]["main"]["path"]


def test_a_step_that_runs_again_after_a_stopped_resolution_sees_no_markers_and_its_work_is_merged(project):
    again = rule("tried before", sh("cat code.txt > $HOME/seen; echo new > new.txt"), "ok")
    stopped_in_a_resolution(project, rule("Each conflict is marked", sh(RESOLVE), "ok"), again, *clashing("a"))
    project.specflow("continue", "last", "--from", "fix")
    assert (project.base / "home/seen").read_text() == LINES.replace("line 5\n", "by a\n")
    assert project.read("new.txt") == "new\n"


def test_a_person_may_finish_a_stopped_resolution(project):
    tree = stopped_in_a_resolution(project, *clashing("a"))
    (tree / "code.txt").write_text(mine := LINES.replace("line 5\n", "by both\n"))
    project.specflow("continue", "last", "--from", "land")
    assert project.read("code.txt") == mine


def test_going_back_twice_over_a_resolved_conflict_keeps_the_work_of_both_items(project):
    first = rule("Fix a", sh("sed -i 's/^line 5$/by a/' code.txt; echo a > a.txt"), "ok")
    project.fake_agent(rule("Each conflict is marked", sh(RESOLVE), "ok"), first, *clashing("b"))
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="main")}))
    project.specflow("run", "flow")
    project.specflow("continue", "last", "--from", "land")
    project.specflow("continue", "last", "--from", "land", "--restore")
    assert (project.read("code.txt"), project.read("a.txt")) == (LINES.replace("line 5\n", "by a\nby b\n"), "a\n")


def test_a_discarded_item_that_is_picked_later_is_kept_and_so_is_a_persons_file_in_one(project):
    project.fake_agent(*clashing("a", "b", "c"))
    project.use_git({"code.txt": LINES, "pick": "0"})
    nodes = {
        "fix": each(workspace="worktree", pauseAfterRun=True),
        "pick": command("cat pick", outputSchema={"type": "integer"}),
        "land": land(where="index == pick.output", discardRest=True),
    }
    project.workflow(chain(nodes, more=["land.conflict > done"]))
    project.start()
    (project.root / project.wait_for("paused")["worktrees"]["fix/2"]["path"] / "notes.txt").write_text("Mine.")
    project.specflow("play", "last")
    project.wait_for("success")
    assert "only copy of notes.txt" in project.specflow("rm", "last", expect=None).output
    project.specflow("undo", "last", "-y")
    project.write({"pick": "1", "code.txt": LINES.replace("line 5\n", "by me\n")})
    project.specflow("continue", "last", "--from", "pick")
    assert "by b" in (project.root / project.status()["worktrees"]["fix/1"]["path"] / "code.txt").read_text()


def test_a_resolution_goes_on_after_a_kill(project):
    agent = project.fake_agent(
        rule("Each conflict is marked", {"wait": "resolving"}, sh(RESOLVE), "ok"), *clashing("a", "b")
    )
    project.use_git({"code.txt": LINES})
    project.workflow(chain({"fix": each(items="ab", workspace="worktree"), "land": land(resolveWith="main")}))
    project.start()
    agent.wait_until_at("resolving")
    project.kill_runner()
    agent.release("resolving")
    project.specflow("play", "last")
    assert project.wait_for("success") and project.read("code.txt") == LINES.replace("line 5\n", "by a\nby b\n")


def test_a_sessions_worktree_can_be_resolved_too(project):
    project.fake_agent(rule("Each conflict is marked", sh(RESOLVE), "ok"), *clashing("a"))
    project.use_git({"code.txt": LINES})
    nodes = {
        "fix": step("Fix a"),
        "edit": command("sed -i 's/^line 5$/by me/' code.txt"),
        "land": {"kind": "merge", "session": "main", "resolveWith": "main"},
    }
    project.workflow(chain(nodes, {"main": {"workspace": "worktree"}}))
    project.specflow("run", "flow")
    assert project.read("code.txt") == LINES.replace("line 5\n", "by me\nby a\n")


def test_the_best_of_three_agents_is_merged_and_the_rest_discarded(project):
    agents = {
        name: project.fake_agent(rule("Solve", sh(f"echo {name} > answer.txt"), f"by {name}"), name=name)
        for name in ("x", "y", "z")
    }
    judge = project.fake_agent(rule("Pick", '{"best": 1}'))
    project.agents(fake=judge.entry, **{name: agent.entry for name, agent in agents.items()})
    project.use_git({"code.txt": LINES})
    best = {"type": "object", "properties": {"best": {"type": "integer"}}}
    nodes = {
        "fix": each("Solve.", "xyz", agent="<specflow_item>", workspace="worktree"),
        "judge": step("Pick. <specflow_work>", outputSchema=best),
        "land": land(where="index == judge.output.best and output == 'by y'", discardRest=True),
        "done": END,
    }
    carried = ("fix > judge", {"transmit": True, "outputTag": "work", "carry": "diff"})
    project.workflow(flow(nodes, ["start > fix", carried, "judge > land", "land > done"]))
    project.specflow("run", "flow")
    assert project.read("answer.txt") == "y\n"
    assert all(
        f"The changes of item {index}:" in judge.prompts[0] and f"+{name}" in judge.prompts[0]
        for index, name in enumerate("xyz")
    )
    assert not [*(project.base / "home").glob(".local/share/specflow-ls/worktrees/*/*-fix*")]
    assert "+z" in project.specflow("diff", "last", "fix/2").stdout


def test_a_merge_that_picks_no_item_discards_none_and_fails(project):
    project.fake_agent(*writing("a", "b"))
    project.use_git({"code.txt": LINES})
    project.workflow(
        chain({"fix": each(items="ab", workspace="worktree"), "land": land(where="index == 7", discardRest=True)})
    )
    assert "Nothing was merged, and no worktree was discarded." in project.specflow("run", "flow", expect=1).output
    assert [(project.root / tree["path"]).exists() for tree in project.status()["worktrees"].values()] == [True, True]
