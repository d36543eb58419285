"""Compose with real git and a fake agent."""

import pytest

from specflow_ls.recipes.compose.planning import slug
from tests.support import composing as c
from tests.support.flows import rule, sh

pytestmark = pytest.mark.usefixtures("forked_nodes")


def composed(project, *flags, goal=c.GOAL, expect=0, cwd=None):
    return project.specflow("compose", goal, "--verify", c.VERIFY, *flags, expect=expect, cwd=cwd)


def planned(project, *flags, goal=c.GOAL, expect=0):
    return composed(project, "--plan-only", *flags, goal=goal, expect=expect).output


def prompts(agent, cue):
    return [prompt for prompt in agent.prompts if cue in prompt]


def test_the_spec_is_checked_revised_and_kept_as_a_person_approved_it(project):
    project.use_git(c.FILES)
    spec = project.root / ".worktrees/add-a-farewell" / c.SPEC_PATH
    agent = project.fake_agent(
        rule(c.WRITE_SPEC, c.writes(c.SPEC_PATH, c.SPEC.replace("Nobody", "TBD")), c.writes("early.py", ""), times=1),
        rule(c.WRITE_SPEC, c.writes(c.SPEC_PATH, c.SPEC), sh("rm -f early.py")),
        rule(c.IMPLEMENT, c.writes("greeting.py", c.RIGHT), sh(f"sed -i s/Ada/Bob/ {c.SPEC_PATH}")),
        rule(c.DEBUG, sh(f"sed -i s/Bob/Ada/ {c.SPEC_PATH}")),
        rule(c.REVIEW, {"exit": 1}, times=1),
        rule(c.REPORT, "# Done\n```\nIt works."),
        *c.smooth(),
    )
    output = composed(project, "--verify", "echo junk > made.log", expect=3).output
    assert f"Read .worktrees/add-a-farewell/{c.SPEC_PATH}" in output and "already fails (exit code 1)" in output
    assert (
        '"TBD" leaves a point open' in agent.prompts[-1] and "Take back the changes to: early.py" in agent.prompts[-1]
    )

    assert "needs your own words" in project.specflow("answer", "last", "revise", expect=2).output
    project.specflow("answer", "last", "revise", "-Dtext=Keep it short.", expect=3)
    assert "<wishes>Keep it short.</wishes>" in agent.prompts[-1]
    spec.write_text(spec.read_text().replace("in greeting.py.", "in greeting.py, said the person."))
    project.specflow("answer", "last", "approve", expect=1)
    spec.write_text(spec.read_text().replace("said the person", "said the person, twice"))
    output = project.specflow("continue", "last", "--from", "verify-1").output
    assert len(prompts(agent, c.DEBUG)) == 1 and "said the person, twice" in prompts(agent, c.REVIEW)[-1]

    assert "is not as it was approved" in prompts(agent, c.DEBUG)[0]
    assert (
        "said the person" in prompts(agent, c.REVIEW)[0]
        and "made.log\n" not in prompts(agent, c.REVIEW)[0].partition("<results>")[0]
    )
    assert "Failures that the base commit had remain." in output and "Branch: add-a-farewell, in .worktrees/" in output
    assert project.git("diff", "--name-only", "main", "add-a-farewell").split() == [c.SPEC_PATH, "greeting.py"]
    assert "\\# Done\n\\```\nIt works." in spec.read_text() and "made them:\n\n- made.log" in spec.read_text()
    project.specflow("validate", spec)

    before = project.git("rev-parse", "add-a-farewell")
    project.specflow("continue", "last", "--from", "finalize")
    assert project.git("rev-parse", "add-a-farewell") == before

    project.specflow("save-test", "last", "as-it-went")
    assert "✓ as-it-went" in project.specflow("test", "compose").stdout
    assert 'so this is "add-a-farewell-2"' in planned(project)


def test_two_rounds_end_in_an_impasse_that_commits_nothing_and_can_be_taken_up(project):
    project.use_git(c.FILES)
    agent = project.fake_agent(rule(c.REVIEW, c.review(c.FINDING), times=3), *c.smooth())
    output = composed(project, "--no-spec", goal="添加告别功能", expect=1).output
    assert "Impasse: the work still fails its review, after 2 rounds" in output and c.FINDING in output
    assert (len(prompts(agent, c.REWORK)), project.status()["nodes"]["verify-1"]["activations"]) == (2, 3)
    assert project.git("rev-list", "main..添加告别功能") == ""

    assert "Impasse:" in project.specflow("continue", "last", expect=1).output
    project.write({".worktrees/添加告别功能/greeting.py": c.RIGHT + "# Mended.\n"})
    project.specflow("continue", "last")
    assert "+# Mended." in prompts(agent, c.REVIEW)[3] and project.status()["nodes"]["verify-1"]["activations"] == 4
    assert project.git("log", "--format=%B", "main..添加告别功能").startswith(
        "添加告别功能\n\nPeople are seen off now."
    )


def test_what_is_delivered_is_what_was_verified_and_reviewed(project):
    project.use_git(c.FILES | {"lock": "", ".gitignore": "hooks/\n"})
    project.git("commit", "--allow-empty", "-m", "chore: begin")
    project.git("config", "core.hooksPath", "hooks")
    project.write(
        {
            "hooks/commit-msg": "#!/bin/sh\ngrep -q '^feat: add' \"$1\" && "
            "test -e ../../ok || { echo Not yet; exit 1; }\n"
        }
    )
    (project.root / "hooks/commit-msg").chmod(0o755)
    agent = project.fake_agent(
        rule(c.IMPLEMENT, "There is nothing to do."),
        rule(c.DEBUG, c.writes("made.py", "mine"), sh("git add -A; git commit -qnm wip"), times=1),
        rule(c.DEBUG, sh("git reset -q HEAD~")),
        *c.smooth(),
    )
    check = "echo $$ > lock; test -e made.py || echo made > made.py; exit 127 # in-line-12345"
    project.env["CI_TOKEN"] = "in-line-12345"
    flags = ["--no-spec", "--setup", "echo secret > .env", "--verify", check]
    assert "does not visibly get through its tests" in project.specflow("compose", c.GOAL, *flags, expect=3).output
    assert "Not yet\nGit or a hook refused" in project.specflow("answer", "last", "go-on", expect=1).output
    idle, stray = prompts(agent, c.DEBUG)
    assert "nothing is built yet" in idle and "were committed: .env." in stray
    assert "must not need them: .env" in prompts(agent, c.REVIEW)[0]

    project.write({"ok": ""})
    output = project.specflow("continue", "last").output
    assert "There is no evidence that it works." in output and "Not committed: .env." in output
    assert "exit 127 # [masked:CI_TOKEN]" in project.git("log", "--branches", "--format=%B")
    assert project.git("diff", "--name-only", "main", "add-a-farewell").split() == ["lock", "made.py"]
    assert 'so this is "add-a-farewell-2"' in planned(project, "--no-spec")


def test_work_that_needs_an_ignored_file_stops_until_that_is_staged(project):
    project.use_git(c.FILES | {".gitignore": "build/\n*.log\n", "lock": ""})
    line = "mkdir -p words/build build; echo 'HELLO = 1' > words/build/text.py; echo x > notes.log; echo x > build/a"
    needy = c.writes("greeting.py", "from words.build.text import HELLO\n" + c.RIGHT)
    project.fake_agent(rule(c.IMPLEMENT, sh(line), needy), *c.smooth())
    tree = project.root / ".worktrees/add-a-farewell"
    output = composed(project, "--no-spec", "--verify", "echo $$ > lock; echo x > made.txt", expect=1).output
    assert "files that git ignores, which would not be committed: notes.log, words/build/text.py." in output
    assert (tree / "words/build/text.py").exists() and project.git("rev-list", "main..add-a-farewell") == ""

    project.git("-C", tree, "add", "-f", "words", "made.txt")
    project.specflow("continue", "last", "--from", "verify-1")
    delivered = project.git("diff", "--name-only", "main", "add-a-farewell").split()
    assert delivered == ["greeting.py", "lock", "made.txt", "words/build/text.py"]
    assert "since git ignores them:\n\n- notes.log" in project.git("log", "-1", "add-a-farewell", "--format=%B")


def test_an_old_failure_that_stops_later_tests_is_asked_about_and_reported_as_not_verified(project):
    project.use_git(c.FILES)
    project.fake_agent(*c.smooth())
    project.specflow("compose", c.GOAL, "--no-spec", "--verify", f"{c.VERIFY} && {c.VERIFY} later", expect=3)
    assert project.status()["waiting"][0]["nodeId"] == "blind"
    assert "Not verified, since it stops early" in project.specflow("answer", "last", "go-on").output
    assert "later: not verified." in project.git("log", "-1", "add-a-farewell", "--format=%B")


def test_what_changes_after_the_review_is_not_committed(project):
    project.use_git(c.FILES)
    project.fake_agent(rule(c.REPORT, c.writes("greeting.py", c.BROKEN), "Done."), *c.smooth())
    output = composed(project, "--no-spec", expect=1).output
    assert "These changed after the work was verified: greeting.py." in output
    assert project.git("rev-list", "main..add-a-farewell") == ""


def test_what_an_agent_changes_in_the_persons_checkout_is_named(project):
    project.use_git(c.FILES | {"old/notes.txt": ""})
    project.write({"mine.txt": "from before"})
    stray = sh("echo x > '../../a b.py'; rm ../../old/notes.txt; echo x > ../../.aflow/.specflow/ours")
    project.fake_agent(rule(c.IMPLEMENT, c.writes("greeting.py", c.RIGHT), stray), *c.smooth())
    output = composed(project, "--no-spec", "--verify", "echo x > ../../old/by-no-agent.txt").output
    assert "finalize: pass (Delivered on add-a-farewell: " in output and "the base commit had remain." in output
    assert "2 files changed in your own checkout while an agent worked: old/notes.txt, a b.py. Nothing was" in output

    project.write({".git/index": "damaged"})
    assert "Git cannot tell whether your own" in project.specflow("continue", "last", "--from", "finalize").output


def test_a_linked_worktree_is_reused_and_without_a_command_there_is_no_evidence(project):
    project.use_git(c.FILES)
    project.fake_agent(*c.smooth())
    project.git("worktree", "add", "-b", "mine", "trees/mine")
    output = project.specflow("compose", c.GOAL, "--no-spec", cwd=project.root / "trees/mine").output
    assert "Delivered on mine:" in output and "There is no evidence that it works." in output
    assert project.read("trees/mine/greeting.py") == c.RIGHT and not (project.root / ".worktrees").exists()


def test_only_when_asked_does_it_commit_on_main_and_then_only_the_work(project):
    project.use_git(c.FILES | {".gitignore": "*.env\n"})
    line = "mv test_greeting.py old.py; echo 1 > local.env"
    # The reviewer leaves a file where it works, and meanwhile the person saves one.
    meddling = sh(f"test -e old.py; echo x > review.txt; echo saved > '{project.root}/old.py.txt'")
    agent = project.fake_agent(
        rule(c.IMPLEMENT, c.writes("new/a b*.py", "1"), sh(line)),
        rule(c.REVIEW, meddling, c.review(), times=1),
        *c.smooth(),
    )
    project.write({"notes.txt": "mine"})
    assert "would mix with the work: notes.txt" in planned(project, "--no-worktree", expect=2)
    assert "without your changes to notes.txt" in planned(project)
    (project.root / "notes.txt").unlink()
    check = "test -e local.env -o ! -e old.py"
    output = project.specflow("compose", c.GOAL, "--no-spec", "--no-worktree", "--verify", check).output
    assert "Not verified without these ignored files: local.env." in output
    changed = project.git("show", "--format=", "--name-only", "--no-renames", "main").splitlines()
    assert changed == ["new/a b*.py", "old.py", "old.py.txt", "test_greeting.py"]
    assert ["+saved" in prompt for prompt in prompts(agent, c.REVIEW)] == [False, True]
    assert project.git("status", "--porcelain") == "?? .aflow/\n"


def test_bad_input_is_named_and_nothing_is_overwritten(project):
    project.fake_agent()
    assert "in no git repository" in planned(project, expect=2)
    project.use_git()
    assert "no commit yet" in planned(project, expect=2)
    project.write({c.SPEC_PATH: "Mine."})
    project.git("add", "docs")
    project.git("commit", "-m", "A spec")
    project.git("branch", "add-a-farewell-2/old")
    assert "The goal is empty" in planned(project, goal=" \n", expect=2)
    assert 'No agent file defines the agent "nobody"' in planned(project, "--reviewer", "nobody", expect=2)
    assert list(project.workspace.workflow_folders[1].glob("*")) == []
    assert 'so this is "add-a-farewell-3"' in planned(project)
    assert 'so this is "main-2"' in planned(project, goal="Main")
    project.workspace.settings.write_text('{"specFolder": "../out"}')
    assert "must be a folder inside the workspace" in planned(project, expect=2)
    project.workspace.settings.write_text('{"specFolder": "specs", "bundledSkills": false}')
    assert "so this is" not in (output := planned(project)) and "compose-2.yaml" in output
    assert "/test-first" not in (project.workspace.workflow_folders[1] / "compose-2.yaml").read_text()
    assert project.read(c.SPEC_PATH) == "Mine." and not (project.root / ".worktrees").exists()


@pytest.mark.parametrize("flags", [["--verify", "a", "--verify", "b"], ["--no-spec", "--no-worktree"]])
def test_the_workflow_is_clean_and_passes_the_tests_that_come_with_it(project, flags):
    project.use_git(c.FILES)
    project.fake_agent()
    project.specflow("compose", c.GOAL, "--plan-only", *flags)
    project.specflow("validate", "--strict")
    assert "No case takes" not in project.specflow("test", "compose").stdout
    project.specflow("run", "compose", "--rehearse", "-Dgoal=x", *["-Dspec=x.md"] * ("--no-spec" not in flags))
    assert project.git("branch", "--format=%(refname:short)") == "main\n"


@pytest.mark.parametrize(
    ("goal", "name"),
    [
        ("Fix the --log-in, NOW!", "fix-the-log-in-now"),
        ("添加登录。支持 ＳＳＯ", "添加登录-支持-sso"),
        ("../../🎉", "feature"),
        ("Add a command that prints each workflow's last run", "add-a-command-that-prints-each-workflow"),
        ("长" * 200, "长" * 40),
    ],
)
def test_a_name_is_made_of_the_goals_first_words(goal, name):
    assert slug(goal) == name


def test_it_rehearses_with_no_agent_and_makes_no_branch(project):
    project.use_git({"a.txt": "1\n"})
    project.specflow("compose", "Do it", "--agent", "rehearsal", "--rehearse")
    assert project.status()["rehearsal"] and project.git("branch", "--format=%(refname:short)") == "main\n"
