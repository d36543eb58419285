"""The manual's "for each failing test" on Codex, which is the quickest of the real agents to start."""

import subprocess
from pathlib import Path

import psutil
import pytest

from tests.real.model_server import Held, Write, model_server
from tests.real.real_agents import CODEX
from tests.support.failing_tests import FIXES, RESOLVED, set_up_failing_tests
from tests.support.waiting import until

CONFLICT = "Each conflict is marked"


def folders_of_agents(project):
    """Of each process that has the agent's home folder, which its children inherit."""
    found = psutil.process_iter(["environ", "cwd"])
    home = str(project.base / "home-")
    return {one.info["cwd"] for one in found if (one.info["environ"] or {}).get("HOME", "").startswith(home)}


@pytest.mark.needs(CODEX.program)
def test_failing_tests_are_fixed_in_parallel_worktrees_and_merged_through_a_conflict(project):
    set_up_failing_tests(project, "calls.md", "for-each.md")
    project.provide("bash")
    held, resolved = {test: Held(f"I fixed {test}.") for test in FIXES}, Held("Both hold now.")
    with model_server() as model:
        for test, (name, content) in FIXES.items():
            model.on(f"::{test} pass", Write(Path(name), content), held[test])
        model.on(CONFLICT, Write(Path("calc.py"), RESOLVED), resolved)
        project.agents(opencode=CODEX.entry(project, model))  # under the id that the manual uses
        project.start("--permissions", "allow", flow="fix-tests")

        for reply in held.values():
            reply.wait_until_reached()
        trees = {name: str(project.root / tree["path"]) for name, tree in project.status()["worktrees"].items()}
        assert folders_of_agents(project) == {*trees.values()} and len(trees) == 3
        held["test_add"].release()
        held["test_double"].release()
        until(lambda: folders_of_agents(project) == {trees["fix/2"]}, "the agents of two items to end")
        held["test_shout"].release()

        resolved.wait_until_reached()
        until(lambda: folders_of_agents(project) == {trees["fix/1"]}, "the resolver alone to be left")
        assert project.read("calc.py") == FIXES["test_add"][1]
        resolved.release()
        project.specflow("wait")

    nodes = project.status()["nodes"]
    assert [nodes["fix"]["children"][f"{item}/test"]["branch"] for item in trees] == ["pass"] * 3
    assert (nodes["land"]["reason"], [*nodes["land"]["children"]]) == ("Merged 3 items.", ["land/1"])
    assert "I fixed test_double." in "".join(model.asked(CONFLICT)[0].texts("user"))
    assert project.read("calc.py") == RESOLVED
    subprocess.run(["pytest"], cwd=project.root, env=project.env, check=True, capture_output=True)
    project.wait_for_runner_exit()
    assert not folders_of_agents(project) and not any(Path(tree).exists() for tree in trees.values())
