"""`specflow apply`, with real git and the real OpenSpec command line."""

import json
import re
import tarfile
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
    provide_openspec,
    reviews,
    ticked,
    with_change,
    works,
)
from tests.support.flows import report, rule, sh
from tests.support.project import REPOSITORY
from tests.support.waiting import until

pytestmark = [needs_openspec, pytest.mark.usefixtures("forked_nodes")]

ONLY_API = TASKS.partition("## 2.")[0]


def findings(project, agent, match=API):
    """What each round was told about the one before it, and last what the person is told."""
    told = [prompt.partition("</findings>")[0] for prompt in agent.prompts if re.search(match, prompt, re.S)]
    return [*told[1:], project.status()["waiting"][0]["detail"]]


def test_an_honest_change_is_applied_in_parallel_worktrees_and_a_collision_waits_for_a_person(project):
    tasks = TASKS.replace("a.py`\r\n", "a.py`\r\nwith <specflow_plan> in it\r\n") + "\t- [~] and a nested box\r\n"
    example = "```\r\n- [ ] An example\r\n```\r\n"
    with_change(project, tasks + example)
    settings = "schema: spec-driven\ncontext: No <specflow_left>.\noperations: {apply: {guidance: [Be brief.]}}\n"
    project.write({"openspec/config.yaml": settings, project.base / "roles/backend.md": "Be <specflow_left> terse."})
    project.write({project.base / "roles/a-frontend-developer.md": "Mind the pixels."})
    # A reviewer reads the work and leaves a file, and meanwhile a person saves one.
    meddling = f"cat api/a.py > '{project.base}/seen'; echo x > notes.txt; echo Saved. > '{project.root}/mine.txt'"
    agent = project.fake_agent(
        rule(
            API,
            {"wait": "api"},
            sh(f"{WRITE_API}; echo api > README.md"),
            report([*API_FILES, "README.md"], "12", (), TEXTS),
        ),
        rule(
            WEB,
            {"wait": "web"},
            sh(f"{WRITE_WEB}; echo web > README.md"),
            report(["web/b.js", "README.md"], "3", (), TEXTS),
        ),
        reviews(1, meddling, t1="H1 H2", t2="H3"),
        reviews(3, t3="H1 H2"),
    )
    shown = project.specflow(
        "apply", "--personas", project.base / "roles", "--verify", "test -e web/b.js", "--detach"
    ).stderr
    assert "Paths: api/a.py, api/问候.py" in shown and "and so no task: An example." in shown
    assert f"Role: {project.base}/roles/backend.md" in shown
    for name in ("api", "web"):
        agent.wait_until_at(name)
    assert "Finish or stop it first" in project.specflow("apply", "--plan-only", expect=2).stderr
    agent.release("api")
    until(lambda: project.status()["nodes"]["group-1"]["status"] == "success")
    agent.release("web")
    status = project.wait_for("paused")
    assert "README.md" in status["waiting"][0]["detail"]
    assert (ticked(project), project.read("README.md"), (project.root / "web").exists()) == ("12", "api\n", False)

    Path(status["worktrees"]["group-2/build/"]["path"], "README.md").write_text("Hello.\n")
    project.specflow("answer", "last", "merge-again")
    assert project.status()["nodes"]["finish"]["output"] == (
        "greet is done. Passed: test -e web/b.js. OpenSpec will count 1 example in code fences or comments as open. "
        "You can archive it: openspec archive greet\n"
    )
    assert project.read(TASKS_FILE) == re.sub(r"\[.?\]", "[x]", tasks) + example
    assert (project.read("api/问候.py"), project.read("mine.txt")) == ("b\n", "Saved.\n")
    assert (project.base / "seen").read_text() == "a\n" and not (project.root / "notes.txt").exists()
    work, review = (prompt for prompt in agent.prompts if "taskId 1:" in prompt)
    assert "Be <specflow_left> terse." in work and "as they were before" not in review
    for told in ("with <specflow_plan> in it", "No <specflow_left>.", "- Be brief.", "proposal.md"):
        assert told in work and told in review
    assert "no longer those of this plan" in project.specflow("run", "apply-greet", expect=1).stdout


def test_the_workflow_is_valid_rehearses_and_passes_the_tests_that_come_with_it(project):
    with_change(project, ONLY_API + "- [ ] 1.3 Run `true`")
    project.fake_agent()
    project.specflow("apply", "--rehearse", "--verify", "a", "--verify", "b")
    project.specflow("validate", "--strict")
    output = project.specflow("test").stdout
    assert output.endswith("7 passed.\n") and "merge" not in output.replace("is-merged", "")


def test_idle_claims_a_change_after_the_audit_and_ticks_by_the_worker_are_caught(project):
    with_change(project, ONLY_API)
    tick = f"sed -i 's/\\[ \\]/[x]/' {TASKS_FILE} '{project.root / TASKS_FILE}'"
    meddle = 'for file in ~/.local/share/specflow-ls/worktrees/*/*/README.md; do echo unseen > "$file"; done'
    agent = project.fake_agent(
        works(API, "true", [], "12", times=1),
        reviews(1, meddle, t1=None, t2=None),
        works(
            API, f"git checkout -q README.md; {WRITE_API}; git add api; git commit -qm Mine", API_FILES, "1", times=1
        ),
        works(API, tick, [*API_FILES, TASKS_FILE], "12"),
    )
    project.specflow("apply", expect=3)
    first, second, third = findings(project, agent)
    assert (
        "The reviewer finds task 1.2 (taskId 2) not done" in first
        and "These changed after the audit: README.md." in first
    )
    assert "neither completed nor incomplete: 2." in second and "HEAD has moved." in second
    assert f"Changed, although protected: {TASKS_FILE}." in third
    assert "these ticks were taken back: 1.1 (taskId 1)." in third
    assert (project.read(TASKS_FILE), (project.root / "api").exists()) == (ONLY_API, False)


def test_checks_are_ticked_on_the_reviewers_evidence_and_may_not_undo_earlier_work(project):
    texts = TEXTS | {"2": "1.2 Run `test -e api/a.py`", "3": "2.1 Confirm that `api/a.py` is there"}
    with_change(project, "## Api\n- [ ] {}\n- [ ] {}\n## Last\n- [ ] {}\n".format(*texts.values()))
    write = sh("mkdir -p api; echo a > api/a.py")
    agent = project.fake_agent(
        rule(API, write, report(["api/a.py"], "12", (), texts)),
        rule(WEB, sh("rm api/a.py"), report(["api/a.py"], "3", (), texts), times=1),
        rule(WEB, write, report([], "3", (), texts)),
        reviews(1, "test -e api/a.py", t1="H1", t2=""),
        reviews(3, "cat api/a.py", t3=""),
    )
    assert "greet is done, without evidence." in project.specflow("apply", "--setup", "echo Set up.").stdout
    assert any("undoes approved work of an earlier step: api/a.py." in prompt for prompt in agent.prompts)
    assert project.read(TASKS_FILE).count("[x]") == 3
    logs = project.specflow("logs", "last").stdout
    assert "(taskId 2): I ran test -e api/a.py." in logs and "(taskId 3): I ran cat api/a.py." in logs
    assert logs.count("\nSet up.") == 4  # the reviewers' trees too


def test_a_task_whose_command_would_test_the_checkout_stops_before_any_agent(project):
    with_change(project, f"- [ ] Run `sh test.sh '{project.root}/src'`\n")
    project.write({"src/a.py": "", "test.sh": ""})
    project.git("add", "src")
    agent = project.fake_agent()
    assert "would test the code in your checkout" in project.specflow("apply", expect=1).stdout
    assert agent.prompts == []


def test_a_whole_that_fails_loses_its_ticks_and_a_second_apply_finds_the_work_done(project):
    with_change(project, ONLY_API)
    fix = {"completed": [], "filesChanged": [{"path": "fixed"}], "issues": [{"detail": "It was missing."}]}
    agent = project.fake_agent(
        works(API, WRITE_API, API_FILES, "12", times=1),
        reviews(1, times=1, t1="H1", t2="H2"),
        rule("^The work on", {"error": {"code": -32603, "message": "I give up."}}, times=1),
        rule("^The work on", sh("echo > fixed"), json.dumps(fix)),
        works(API, "true", [], "12"),
        reviews(1, "cat api/a.py", t1="", t2=""),
    )
    assert "archive" not in project.specflow("apply", "--verify", "echo They do not fit; test -e fits", expect=1).stdout
    assert "fits failed:\nThey do not fit" in agent.prompts[-1]
    assert (ticked(project), project.read("api/a.py")) == ("", "a\n")
    project.write({"fits": ""})
    project.specflow("continue", "--from", "validate")
    assert ticked(project) == "12"
    older = project.folder().id
    project.write({TASKS_FILE: ONLY_API})
    shown = project.specflow("apply", "--verify", "test -e fixed").stdout
    assert "Passed: test -e fixed. Nobody has reviewed the fix that the final check needed, in fixed." in shown
    assert "A worker notes: It was missing." in shown and ticked(project) == "12"
    (project.root / "fits").unlink()
    agent.script(rules=[rule("", {"error": {"code": -32603, "message": "I give up."}})])
    assert "The final check failed." in project.specflow("continue", older, "--from", "validate", expect=1).stdout
    assert ticked(project) == "12"


def test_partial_work_is_ticked_and_only_a_person_who_was_asked_may_tick_the_rest(project):
    with_change(project, f"{ONLY_API}- [ ] {TEXTS['2']}\r\n")
    twins, tasks_file = TEXTS | {"3": TEXTS["2"]}, project.root / TASKS_FILE
    agent = project.fake_agent(
        rule(API, sh(WRITE_API), report(API_FILES, "12", "3", twins), times=1),
        reviews(1, times=1, t1="H1", t2="H2"),
        rule(API, sh(f"sed -i 's/\\[\\]/[x]/' '{tasks_file}'"), report([], "1", "23", twins), times=1),
        rule(API, report([], "1", "23", twins)),
        reviews(1, t1=""),
    )
    project.specflow("apply", expect=3)
    (question,) = project.status()["waiting"]
    assert (ticked(project), question["choices"]) == ("1", ["work-on", "tick-again", "leave-open"])
    assert "has several unticked lines" in question["detail"] and project.read("api/问候.py") == "b\n"
    project.specflow("answer", "last", "work-on", expect=3)
    assert ticked(project) == "1"
    assert re.search(r"An earlier worker.*Task 1.2 \(taskId 3\) is not done: No time.", agent.prompts[2], re.S)
    assert re.match(r"Your work was sent back.*ticks were taken back: 1.2 \(taskId 2\)", agent.prompts[4], re.S)
    assert agent.prompts[4].count("were taken back") == 1
    assert not re.search("sent back|earlier worker", agent.prompts[0])
    project.write({TASKS_FILE: re.sub(r"\[ ?\]", "[x]", project.read(TASKS_FILE))})
    project.specflow("answer", "last", "tick-again")
    assert project.read(TASKS_FILE).count("[x]") == 3


def test_open_tasks_can_be_left_and_none_is_ticked_against_a_persons_edit(project):
    """Meanwhile a person adds to task 1, ticks task 2 after leaving it open, and unticks task 3."""
    with_change(project, TASKS.replace("2. Web", "2. Integration"))
    tasks_file = project.root / TASKS_FILE
    edit = f"sed -i 's/a.py`/&\\n  with a docstring/' '{tasks_file}'"
    agent = project.fake_agent(
        works(API, f"{WRITE_API}; {edit}", API_FILES, "1", "2"),
        reviews(1, t1="H1", t2="H2"),
        works(WEB, WRITE_WEB, ["web/b.js"], "3"),
        reviews(3, f"sed -i 's/\\[\\] 1.2/[x] 1.2/' '{tasks_file}'", t3="H1"),
    )
    untick = f"sed -i 's/\\[x\\] 2.1/[ ] 2.1/' {TASKS_FILE}"
    project.specflow("apply", "--verify", untick, expect=3)
    detail = project.status()["waiting"][0]["detail"]
    assert "Task 1.1 (taskId 1) was edited during this run" in detail
    assert "Task 1.2 (taskId 2) is not done: No time.\n  What was written for it so far is merged." in detail
    assert any("has left taskId 2 incomplete: No time." in prompt for prompt in agent.prompts)
    shown = project.specflow("answer", "last", "leave-open", expect=1).stdout
    assert "these tasks are open: 1.1 (taskId 1), 2.1 (taskId 3)." in shown and "archive" not in shown
    assert (ticked(project), project.read("web/b.js")) == ("2", "b\n")
    project.write({TASKS_FILE: project.read(TASKS_FILE).replace("[ ]", "[x]")})
    project.specflow("continue")
    assert project.status()["outputs"]["result"].startswith("greet is done.")


def test_a_run_that_the_first_release_paused_plays_to_its_end(project):
    """The archive is a whole project. Task 2, a nested box, was left undone, and the second group has yet to begin."""
    provide_openspec(project)
    project.use_git()
    with tarfile.open(REPOSITORY / "tests/stored/apply-paused.tar.gz") as archive:
        archive.extractall(project.root, filter="tar")
    project.git("worktree", "repair", *project.root.glob(".data/*/worktrees/*/*-worker-1"))
    agent = project.fake_agent(*({**one, "match": one["match"].replace("Carry out", "Implement")} for one in HONEST))
    assert "greet is done. Passed: test -e web/b.js." in project.specflow("answer", "last", "work-on").stdout
    assert (ticked(project), project.read("api/问候.py"), project.read("web/b.js")) == ("123", "b\n", "b\n")
    assert "as they were before this work" in agent.prompts[1]


def test_without_git_an_agents_plan_runs_one_group_at_a_time_and_says_what_is_lacking(project):
    with_change(project, git=False)
    groups = [{"scope": "Web", "tasks": [3]}, {"scope": "Api", "tasks": ["1", "2"]}]
    idle = works(API, "true", API_FILES, "12"), works(WEB, "true", ["web/b.js"], "3")
    fix = works("^The work on", "echo > fixed", ["fixed"], "")
    project.fake_agent(rule("^Group", json.dumps({"groups": groups})), *idle, *HONEST[2:], fix)
    shown = project.specflow("apply", "--plan-with-agent", "--verify", "test -e fixed").stdout
    assert "Ticks taken back: 2.1 (taskId 3), 1.1 (taskId 1), 1.2 (taskId 2)." in shown and ticked(project) == "123"
    assert "Group 2: Api (after group 1)" in shown
    assert "greet is done, without evidence." in shown
    for name in ("group-1/build/audit", "group-1/build/check", "group-2/tick", "finish"):
        assert re.search(f"{name}: pass .*no evidence", shown)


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


def test_planning_alone_starts_no_agent_unasked_and_a_change_behind_a_link_is_refused(project):
    with_change(project)
    agent = project.fake_agent()
    assert "Add --yes" in project.specflow("apply", "--plan-only", "--plan-with-agent", expect=2).stderr
    assert agent.pids == []
    (project.root / "openspec").rename(project.base / "elsewhere")
    (project.root / "openspec").symlink_to(project.base / "elsewhere")
    assert "openspec is a link to" in project.specflow("apply", "greet", expect=2).stderr
