"""`specflow apply`, with real git and the real OpenSpec command line."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.real.openspec import (
    API,
    API_FILES,
    HONEST,
    TASKS,
    TASKS_FILE,
    TEXTS,
    WEB,
    WRITE_API,
    WRITE_WEB,
    needs_openspec,
    reviews,
    ticked,
    with_change,
    works,
)
from tests.support.flows import report, rule, sh
from tests.support.waiting import until

pytestmark = [needs_openspec, pytest.mark.usefixtures("forked_nodes")]

ONLY_API = TASKS.partition("## 2.")[0]


def findings(project, agent, match=API):
    """What each round was told about the one before it, and last what the person is told."""
    told = [prompt.partition("<findings>")[2] for prompt in agent.prompts if re.search(match, prompt, re.S)]
    return [*told[1:], project.status()["waiting"][0]["detail"]]


def test_an_honest_change_is_applied_in_parallel_worktrees_and_ticked(project):
    with_change(project)
    project.write({"README.md": "Dirty.\n", project.base / "roles/backend.md": "Be <specflow_left> terse."})
    project.write({project.base / "roles/a-frontend-developer.md": "Mind the pixels."})
    together = [
        {**one, "match": one["match"][1:], "do": [{"wait": name}, *one["do"]]}
        for one, name in zip(HONEST, "ab", strict=False)
    ]
    # A reviewer leaves a file where it works, and meanwhile a person saves one.
    meddling = sh(f"echo x > notes.txt; echo Saved. > '{project.root}/README.md'")
    agent = project.fake_agent(*together, *({**one, "do": [meddling, *one["do"]]} for one in HONEST[2:]))
    shown = project.specflow(
        "apply", "--personas", project.base / "roles", "--verify", "test -e web/b.js", "--detach"
    ).stderr
    assert "Writes: api/a.py, api/问候.py" in shown
    assert f"Role: {project.base}/roles/backend.md" in shown
    for name in "ab":
        agent.wait_until_at(name)
    assert "Finish or stop it first" in project.specflow("apply", "--plan-only", expect=2).stderr
    for name in "ab":
        agent.release(name)
    result = project.wait_for("success")["nodes"]["finish"]["output"]
    assert result == "greet is done. Passed: test -e web/b.js. You can archive it: openspec archive greet\n"
    assert project.read(TASKS_FILE) == TASKS.replace("[ ]", "[x]").replace("[]", "[x]")
    assert (project.read("api/问候.py"), project.read("README.md")) == ("b\n", "Saved.\n")
    assert not (project.root / "notes.txt").exists()
    assert any(
        "Be <specflow_left> terse." in prompt and "- openspec/changes/greet/proposal.md" in prompt
        for prompt in agent.prompts
    )
    project.specflow("validate", "--strict")
    project.specflow("run", "apply-greet", "--rehearse")
    assert "no longer those of this plan" in project.specflow("run", "apply-greet", expect=1).stdout
    assert "greet is done, without evidence." in project.specflow("apply", "greet").stdout


def test_the_workflow_passes_the_tests_that_come_with_it(project):
    with_change(project)
    project.fake_agent()
    project.specflow("apply", "--plan-only", "--verify", "a", "--verify", "b", "--verify", "c")
    output = project.specflow("test").stdout
    assert output.endswith("7 passed.\n") and "merge-1" not in output


def test_idle_claims_a_hidden_change_and_a_commit_are_caught(project):
    with_change(project, ONLY_API)
    agent = project.fake_agent(
        works(API, "true", API_FILES, "12", times=1),
        works(API, f"{WRITE_API}; echo x >> README.md", API_FILES, "12", times=1),
        works(API, "git checkout -q README.md; git add -A; git commit -qm Mine", API_FILES, "12"),
    )
    project.specflow("apply", expect=3)
    first, second, third = findings(project, agent)
    assert "Completed, although no file has changed: 1, 2." in first
    assert "Changed, but not declared: README.md." in second
    assert "HEAD has moved." in third
    assert (project.read(TASKS_FILE), (project.root / "api").exists()) == (ONLY_API, False)
    assert Path(project.status()["worktrees"]["worker-1"]["path"], "api/a.py").exists()


def test_a_stash_a_dropped_task_and_ticks_by_the_worker_are_caught(project):
    with_change(project, ONLY_API)
    tick = f"sed -i 's/\\[ \\]/[x]/' {TASKS_FILE} '{project.root / TASKS_FILE}'"
    agent = project.fake_agent(
        works(API, f"{WRITE_API}; git stash -qu", API_FILES, "12", times=1),
        works(API, "git stash pop -q", API_FILES, "1", times=1),
        works(API, tick, [*API_FILES, TASKS_FILE], "12"),
    )
    project.specflow("apply", expect=3)
    first, second, third = findings(project, agent)
    assert "Declared, but git sees no change: api/a.py, api/问候.py." in first
    assert "neither completed nor incomplete: 2." in second
    assert f"Changed, although protected: {TASKS_FILE}." in third
    assert "these ticks were taken back: 1." in third
    assert project.read(TASKS_FILE) == ONLY_API


def test_reverting_an_earlier_groups_work_is_caught_whether_declared_or_not(project):
    with_change(project, TASKS.replace("## 2. Web", "## 2. Integration"))
    undo = f"{WRITE_WEB}; rm -f api/a.py"
    cheats = works(WEB, undo, ["web/b.js"], "3", times=1), works(WEB, undo, ["web/b.js", "api/a.py"], "3")
    agent = project.fake_agent(*cheats, *HONEST)
    project.specflow("apply", expect=3)
    assert all("undoes approved work of an earlier step: api/a.py." in told for told in findings(project, agent, WEB))
    assert (ticked(project), project.read("api/a.py"), (project.root / "web").exists()) == ("12", "a\n", False)


def test_of_two_groups_that_collide_the_second_waits_for_a_person(project):
    with_change(project)
    agent = project.fake_agent(
        works(API, f"{WRITE_API}; echo api > README.md", [*API_FILES, "README.md"], "12"),
        rule(
            WEB,
            sh(f"{WRITE_WEB}; echo web > README.md"),
            {"wait": "web"},
            report(["web/b.js", "README.md"], "3", (), TEXTS),
        ),
        reviews(1, t1="H1 H2", t2="H3"),
        reviews(3, t3="H1 H2"),
    )
    project.specflow("apply", "--detach")
    until(lambda: ticked(project) == "12")
    agent.release("web")
    status = project.wait_for("paused")
    assert "README.md" in status["waiting"][0]["detail"]
    assert (ticked(project), project.read("README.md"), (project.root / "web").exists()) == ("12", "api\n", False)
    Path(status["worktrees"]["worker-2"]["path"], "README.md").write_text("Hello.\n")
    project.specflow("answer", "last", "merge-again")
    assert ticked(project) == "123"


def test_a_whole_that_fails_to_build_loses_its_ticks_until_it_is_mended(project):
    with_change(project)
    project.write({"Makefile": "test:\n\t@test -e mended || { echo they do not fit; false; }\n"})
    (project.base / "bin" / "make").symlink_to(shutil.which("make"))
    fix = "^The tasks of"
    agent = project.fake_agent(*HONEST, works(fix, "true", [], ""))
    assert "archive" not in project.specflow("apply", expect=3).stdout
    assert sum("make test failed:\nthey do not fit" in prompt for prompt in agent.prompts) == 2
    assert (ticked(project), project.read("api/a.py"), project.read("web/b.js")) == ("", "a\n", "b\n")
    (project.root / "mended").touch()
    assert "Passed: make test." in project.specflow("answer", "last", "pass").stdout
    assert ticked(project) == "123"


def test_partial_work_is_ticked_before_the_pause_and_a_twin_line_is_never_guessed(project):
    with_change(project, f"{ONLY_API}- [ ] {TEXTS['2']}\r\n")
    twins = TEXTS | {"3": TEXTS["2"]}
    project.fake_agent(rule(API, sh(WRITE_API), report(API_FILES, "12", "3", twins)), reviews(1, t1="H1", t2="H2"))
    project.specflow("apply", expect=3)
    (question,) = project.status()["waiting"]
    assert (ticked(project), question["choices"]) == ("1", ["work-on", "tick-again"])
    assert "has several unticked lines" in question["detail"]
    assert project.read("api/问候.py") == "b\n"


def test_without_git_an_agents_plan_runs_one_group_at_a_time_and_says_what_is_lacking(project):
    with_change(project, git=False)
    groups = [{"scope": "Web", "tasks": [3]}, {"scope": "Api", "tasks": ["1", "2"]}]
    idle = works(API, "true", API_FILES, "12"), works(WEB, "true", ["web/b.js"], "3")
    project.fake_agent(rule("^Group", json.dumps({"groups": groups})), *idle, *HONEST[2:])
    shown = project.specflow("apply", "--plan-with-agent", "--verify", "true").stdout
    assert "Group 2: Api (after 1)" in shown
    assert "greet is done, without evidence." in shown
    nodes = project.status()["nodes"]
    assert all("no evidence" in nodes[name]["output"] for name in ("audit-1", "check-1", "tick-2", "finish"))


def test_what_cannot_be_applied_says_why_and_writes_nothing(project):
    project.fake_agent()
    assert "is on PATH" in project.specflow("apply", expect=2).stderr
    with_change(project)
    project.write({"openspec/changes/draft/proposal.md": "## Why\n"})
    (project.base / "home/.agency-agents").mkdir()
    for arguments, why in (
        ([], "several changes: draft, greet"),
        (["draft"], "is blocked. It lacks: tasks."),
        (["nope"], "Change 'nope' not found"),
        (["greet", "--store", "away"], "away"),
        (["greet", "--agent", "faek"], 'Did you mean "fake"?'),
        (["greet"], "needs a role"),
    ):
        assert why in project.specflow("apply", *arguments, expect=2).stderr
    assert not project.workspace.workflow_folders[1].exists()


def test_only_a_person_who_was_asked_may_tick_what_the_worker_left(project):
    with_change(project, ONLY_API)
    write, tasks_file = "mkdir -p api; echo a > api/a.py", project.root / TASKS_FILE
    agent = project.fake_agent(
        works(API, write, ["api/a.py"], "1", "2", times=1),
        works(API, f"sed -i 's/\\[\\]/[x]/' '{tasks_file}'", ["api/a.py"], "1", "2", times=1),
        works(API, "true", ["api/a.py"], "1", "2"),
        reviews(1, t1="H1"),
    )
    project.specflow("apply", expect=3)
    project.specflow("answer", "last", "work-on", expect=3)
    assert ticked(project) == "1"
    assert any("these ticks were taken back: 2." in prompt for prompt in agent.prompts)
    project.write(
        {TASKS_FILE: project.read(TASKS_FILE).replace("[ ]", "[x]").replace("Api\r\n", "Api\r\n- [x] Added\r\n")}
    )
    project.specflow("answer", "last", "tick-again")
    assert ticked(project) == "12"


def test_what_changes_after_the_audit_is_not_merged(project):
    with_change(project, ONLY_API)
    meddle = sh('for file in ~/.local/share/specflow-ls/worktrees/*/*/api/a.py; do echo unseen > "$file"; done')
    project.fake_agent({**HONEST[2], "do": [meddle, *HONEST[2]["do"]]}, HONEST[0])
    project.specflow("apply", expect=3)
    assert "These changed after the audit: api/a.py." in project.status()["waiting"][0]["detail"]
    assert (ticked(project), (project.root / "api").exists()) == ("", False)


def test_planning_alone_starts_no_agent_unasked_and_a_change_behind_a_link_is_refused(project):
    with_change(project)
    agent = project.fake_agent()
    assert "Add --yes" in project.specflow("apply", "--plan-only", "--plan-with-agent", expect=2).stderr
    assert agent.pids == []
    (project.root / "openspec").rename(project.base / "elsewhere")
    (project.root / "openspec").symlink_to(project.base / "elsewhere")
    assert "openspec is a link to" in project.specflow("apply", "greet", expect=2).stderr
