import json

import pytest

from tests.support import flows
from tests.support.flows import END, command, flow, report, rule, sh, step, tagged
from tests.support.waiting import until

FILES = {"a.py": "a = 1\n", "old.txt": "one\ntwo\nthree\n", "spec/tasks.md": "- [ ] 1\n", ".gitignore": "*.log\n"}


def audited(work=None, *edges, nodes=None, **fields):
    audit = {"kind": "audit", "tasks": ["1"], "protect": ["spec/"], **fields}
    nodes = {"work": work or step("Work."), "audit": audit, "done": END, **(nodes or {})}
    return flow(nodes, ["start > work", "work > audit", *(edges or ["audit > done"])])


def finding(project):
    return json.loads(project.status()["nodes"]["audit"]["output"])


def test_real_changes_are_recorded_and_the_users_git_is_left_alone(project):
    project.use_git(FILES)
    project.write({"a.py": "stashed\n"})
    project.git("stash")
    project.write({"a.py": "a = 2\n", "staged.txt": "s\n", "mine.txt": "m\n"})
    project.git("add", "staged.txt")
    project.git("update-index", "--assume-unchanged", ".gitignore")
    index = (project.root / ".git/index").read_bytes()
    before = project.git("log", "--branches", "--glob=refs/stash*", "--format=%H %D")
    work = r"echo b >> a.py; mv old.txt 新.txt; printf '\0\1' > pic.bin; echo x > x.log; echo '*.o' >> .gitignore"
    declared = [str(project.root / "a.py"), "./新.txt", "pic.bin", ".gitignore"]
    project.fake_agent(rule("^Work", sh(work), report(declared)))
    project.workflow(audited())
    assert "work: success, 4 files changed" in project.specflow("run", "flow").stdout

    changes = {one["path"]: (one["status"], one["oldPath"]) for one in project.status()["nodes"]["work"]["changes"]}
    modified = ("modified", None)
    assert changes == {
        ".gitignore": modified,
        "a.py": modified,
        "pic.bin": ("added", None),
        "新.txt": ("renamed", "old.txt"),
    }
    assert (finding(project)["passed"], finding(project)["needsAttention"]) == (True, False)
    assert (project.root / ".git/index").read_bytes() == index
    assert project.git("log", "--branches", "--glob=refs/stash*", "--format=%H %D") == before
    project.git("gc", "--prune=now")
    assert "@@ -1 +1,2 @@\n a = 2\n+b\n" in project.specflow("diff", "last", "work").stdout
    assert "a.py (modified)" in project.specflow("status", "last").stdout
    project.wait_for_runner_exit()
    project.specflow("runs", "--prune", "--older-than", "0s")
    assert not any((project.root / ".git/specflow/runs").iterdir())


@pytest.mark.parametrize(
    ("work", "reply", "problems"),
    [
        (
            "true",
            report(["a.py"]),
            ["Declared, but git sees no change: a.py.", "Completed, although no file has changed: 1."],
        ),
        ("echo b >> a.py; rm old.txt", report(["a.py"]), ["Changed, but not declared: old.txt."]),
        ("echo b >> a.py; git commit -qam Mine", report(["a.py"]), ["HEAD has moved."]),
        ("echo b >> a.py; git stash -q", report(["a.py"]), ["Declared, but git sees no change: a.py.", "Completed"]),
        ("echo x >> spec/tasks.md", report(["spec/tasks.md"]), ["Changed, although protected: spec/tasks.md."]),
        (
            "echo b >> a.py",
            report(["a.py"], ["2"]),
            ["Tasks that are neither completed nor incomplete: 1.", "Tasks that were not assigned: 2."],
        ),
        ("echo b >> a.py", "All done!", ["The reply has no report"]),
    ],
    ids=["idle", "hidden", "commit", "stash", "protected", "tasks", "no report"],
)
def test_a_report_that_git_contradicts_fails_by_name(project, work, reply, problems):
    project.use_git(FILES)
    project.fake_agent(rule("^Work", sh(work), reply))
    project.workflow(audited())
    assert f'Audit "audit" failed: {problems[0]}' in project.specflow("run", "flow", expect=1).stdout
    found = finding(project)["problems"]
    assert [problem[: len(start)] for problem, start in zip(found, problems, strict=True)] == problems


def test_tasks_may_come_from_a_list_and_may_be_allowed_to_change_nothing(project):
    project.use_git(FILES)
    project.fake_agent(rule("^Work", report([], ["1", "2"])))
    text = json.loads(audited(tasks=["<specflow_ids>", "3"], allowNoChanges=True))
    project.workflow(json.dumps(text | {"variables": flows.variables(ids={"type": "array"})}))
    assert "warning" not in project.specflow("run", "flow", '-Dids=[1, "2"]', expect=1).output
    assert finding(project)["problems"] == ["Tasks that are neither completed nor incomplete: 3."]


def test_honest_rework_passes_across_a_loop_a_commands_litter_a_kill_and_continue(project):
    project.use_git()
    agent = project.fake_agent(
        rule("Work", sh("echo 1 > a.py"), report(["a.py"]), times=1),
        rule("Work", sh("echo 2 > b.py"), {"wait": "second"}, times=2),
        rule("Work", report(["a.py", "b.py"], [], ["1"])),
    )
    test = command("echo junk > junk; test -e b.py", branches={"fail": {"maxTraversals": 1}})
    edges = "audit > test", "test > done", tagged("test.fail > work", "said")
    project.workflow(audited(step("Work. <specflow_said>"), *edges, nodes={"test": test}))
    project.start()
    agent.wait_until_at("second")
    project.kill_runner()
    project.specflow("stop", "last")
    project.specflow("continue", "last", "--detach")
    until(lambda: len(agent.prompts) == 3, "the third prompt")
    project.specflow("interrupt", "last")
    project.specflow("play", "last")
    assert [(one["activation"], one["path"]) for one in project.status()["nodes"]["work"]["changes"]] == [
        (1, "a.py"),
        (2, "b.py"),
    ]
    assert (finding(project)["changed"], finding(project)["needsAttention"]) == (["a.py", "b.py"], True)


def test_a_person_is_asked_about_changes_made_while_no_node_worked(project):
    project.use_git(FILES)
    project.fake_agent(rule("^Work", sh("echo b >> a.py; : > hidden"), report(["a.py"])))
    project.workflow(audited(step("Work.", pauseAfterRun=True)))
    project.specflow("run", "flow", expect=3)
    project.write({"notes.txt": "Mine.\n"})
    project.specflow("play", "last", expect=3)
    (question,) = project.status()["waiting"]
    assert (question["kind"], question["paths"]) == ("own-changes", ["notes.txt"])
    project.specflow("answer", "last", "accept", expect=1)
    assert finding(project)["problems"] == ["Changed, but not declared: hidden."]
    project.specflow("continue", "last", expect=3)
    assert project.status()["waiting"][0]["paths"] == ["hidden"]
    project.specflow("answer", "last", "accept")


def test_without_git_the_audit_says_that_it_has_no_evidence(project):
    project.fake_agent(rule("^Work", report(["a.py"])))
    project.workflow(audited())
    assert "There is no evidence" in project.specflow("run", "flow").stdout
    assert finding(project)["needsAttention"]
    project.workflow(flows.one_step(session_fields={"workspace": "worktree"}))
    assert "is in no git repository" in project.specflow("run", "flow", expect=2).stderr


def test_running_a_step_again_keeps_its_baseline_and_what_is_ignored_since_is_forgotten(project):
    project.use_git(FILES)
    project.write({"mine.tmp": "untracked\n"})
    project.fake_agent(
        rule("^Work", sh("echo b >> a.py; : > hidden; : > litter.tmp"), report(["a.py"]), times=1),
        rule("^Work", sh("echo c >> a.py; echo '*.tmp' >> .gitignore"), report(["a.py", ".gitignore"]), times=1),
        rule("^Work", report(["a.py", ".gitignore", "hidden"])),
    )
    project.workflow(audited())
    project.specflow("run", "flow", expect=1)
    project.specflow("continue", "last", "--from", "work", expect=1)
    assert finding(project)["problems"] == ["Changed, but not declared: hidden."]
    project.specflow("continue", "last", "--from", "work")
