"""Compose with real git and a fake agent."""

import shutil

import pytest

from specflow_ls.recipes.compose.planning import slug
from specflow_ls.recipes.compose.spec_editing import design_changes
from specflow_ls.recipes.compose.spec_file import rewrite
from specflow_ls.runs.observe import open_run
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.git.store import open_store
from tests.support import composing as c
from tests.support.flows import rule, sh

pytestmark = pytest.mark.usefixtures("forked_nodes")


def planned(project, *flags, goal=c.GOAL, expect=0):
    return project.specflow("compose", goal, "--verify", c.VERIFY, "--plan-only", *flags, expect=expect).output


def prompts(agent, cue):
    return [prompt for prompt in agent.prompts if cue in prompt]


def test_the_spec_is_checked_revised_and_kept_as_a_person_approved_it(project):
    project.use_git(c.FILES)
    spec = project.root / ".worktrees/add-a-farewell" / c.SPEC_PATH
    wrapped = c.SPEC.replace(" — acceptance", " with care," + " and more care," * 12 + "\n  to the end — acceptance")
    agent = project.fake_agent(
        rule(c.GRILL, c.asking()),
        rule(c.WRITE_SPEC, c.writes(c.SPEC_PATH, wrapped.replace("Nobody", "TBD")), c.writes("early.py", "")),
        rule(c.MEND, c.writes(c.SPEC_PATH, wrapped), sh("rm early.py")),
        rule(c.REVISE, sh(f"sed -i 's/is seen off/waves/' {c.SPEC_PATH}")),
        rule(c.IMPLEMENT, c.writes("greeting.py", c.RIGHT), sh(f"sed -i s/Ada/Bob/ {c.SPEC_PATH}")),
        rule(c.DEBUG, sh(f"sed -i s/Bob/Ada/ {c.SPEC_PATH}")),
        rule(c.REPORT, "# Done\n```\nIt works."),
        rule(c.MESSAGE, c.message(body="It is polite.\x1b[2J\n\nRefs: 7")),
        *c.smooth(),
    )
    # An edit outside an agent's step is the person's. This one comes once the agent's own is taken back.
    edit = f"grep -qs farewell..Ada {c.SPEC_PATH} && sed -i s/twice/thrice/ {c.SPEC_PATH}"
    check = f"echo junk > made.log; {edit}; {c.VERIFY}"
    output = project.specflow("compose", c.GOAL, "--verify", check, "--never-ask", expect=3).output
    assert f"Read .worktrees/add-a-farewell/{c.SPEC_PATH}" in output and "already fails (exit code 1)" in output
    assert 'care, to the end — acceptance: farewell("Ada") is "Goodbye, Ada!" (covers: S2)' in output
    assert (
        '"TBD" leaves a point open' in agent.prompts[-1] and "Take back the changes to: early.py" in agent.prompts[-1]
    )

    spec.write_text(spec.read_text().replace("in greeting.py.", "in greeting.py, said the person."))
    assert "needs your own words" in project.specflow("answer", "last", "revise", expect=2).output
    project.specflow("answer", "last", "revise", "-Dtext=Keep it short.", expect=3)
    assert "<wishes>Keep it short.</wishes>" in agent.prompts[-1] and "TBD" not in agent.prompts[-1]
    changes = "Changed since you read it:\n  ## [S1] Problem\n- Nobody is seen off.\n+ Nobody waves.\ndocs/"
    assert project.status()["waiting"][0]["detail"].startswith(changes)
    spec.write_text(spec.read_text().replace("said the person", "said the person, twice"))
    output = project.specflow("answer", "last", "approve").output

    [debug], [review] = prompts(agent, c.DEBUG), prompts(agent, c.REVIEW)
    assert "is not as it was approved" in debug
    assert "said the person, thrice" in review and "made.log\n" not in review.partition("<results>")[0]
    assert f"<goal>\n{c.GOAL}\n</goal>\n<decisions>\n- Where does it go? → In greeting.py" in review
    wish = "- Asked for later, on reading the spec: Keep it short.\n"
    assert f"{wish}</decisions>\n<spec>\n# A farewell\n\n## [S1] Problem\n\n" in review and wish in spec.read_text()
    assert "base commit already had: test_known_to_fail" in prompts(agent, c.REPORT)[0]
    assert len(prompts(agent, c.GOAL)) == 3  # one for each session
    assert "Failures that the base commit had remain." in output and "Branch: add-a-farewell, in .worktrees/" in output
    assert project.git("diff", "--name-only", "main", "add-a-farewell").split() == [c.SPEC_PATH, "greeting.py"]
    assert project.git("log", "--format=%B", "main..add-a-farewell") == (
        f"Record how people are seen off\n\nSee people off\n\nIt is polite.\\x1b[2J\n\nRefs: 7\nSpec: {c.SPEC_PATH}\n\n"
    )
    assert "\\# Done\n\\```\nIt works." in spec.read_text() and "made them:\n\n- made.log" in spec.read_text()
    project.specflow("validate", spec)

    before = project.git("rev-parse", "add-a-farewell")
    project.specflow("continue", "last", "--from", "finalize")
    assert project.git("rev-parse", "add-a-farewell") == before

    project.specflow("save-test", "last", "as-it-went")
    assert "✓ as-it-went" in project.specflow("test", "compose").stdout
    assert 'so this is "add-a-farewell-2"' in planned(project)


def test_an_impasse_commits_nothing_and_can_be_taken_up(project):
    """In an edited copy with one round, with no command, and in the person's own worktree."""
    project.use_git(c.FILES)
    agent = project.fake_agent(rule(c.REVIEW, c.review(c.FINDING), times=2), rule("My own", "No."), *c.smooth())
    project.specflow("compose", c.GOAL, "--no-spec", "--plan-only")
    copy = project.workspace.workflow_folders[1] / "compose.yaml"
    copy.write_text(copy.read_text().replace("maxTraversals: 2, whenSpent", "maxTraversals: 1, whenSpent"))
    (copy.with_suffix("") / "rework.md").write_text("My own words. <specflow_another-round.output>")
    project.git("worktree", "add", "-b", "mine", tree := project.root / "trees/mine")
    project.write({"goal.md": "\ufeff# 添加告别功能\r\n\r\nSoon.\r\n"})
    output = project.specflow(
        "compose", "--goal-file", "../../goal.md", "--workflow", "compose", cwd=tree, expect=1
    ).output
    assert "Impasse: the work still fails its review, after 1 round" in output
    assert f"specflow output {project.folder().id} rework" in output
    told = f"fails on spec compliance.)\n  - Spec compliance: fail\n    - {c.FINDING}\n"
    assert told in output.partition("rework: running")[0]
    assert c.FINDING in project.status()["nodes"]["judge"]["reason"] and c.FINDING in prompts(agent, "My own words.")[0]
    assert (
        "<goal>\n# 添加告别功能\n\nSoon.\n</goal>" in agent.prompts[0] and project.git("rev-list", "main..mine") == ""
    )

    assert "Impasse:" in project.specflow("continue", "last", expect=1).output
    project.write({"trees/mine/greeting.py": c.RIGHT + "# Mended.\n"})
    output = project.specflow("continue", "last").output
    assert "Delivered on mine:" in output and "There is no evidence that it works." in output
    assert project.status()["outputs"] == {"result": "People are seen off now."}
    assert "+# Mended." in prompts(agent, c.REVIEW)[2] and not (project.root / ".worktrees").exists()
    assert project.git("log", "--format=%B", "main..mine").startswith("See people off\n\nPeople are seen off now.")


def test_what_is_delivered_is_what_was_verified_and_reviewed_with_a_message_that_the_hooks_take(project):
    project.use_git(c.FILES | {"lock": "", ".gitignore": "hooks/\n"})
    project.git("commit", "--allow-empty", "-m", "chore: begin")
    project.git("config", "core.hooksPath", "hooks")
    hooks = {
        "commit-msg": "grep -q '^feat: ' \"$1\" || { echo Name a type; exit 1; }",
        "pre-commit": "test -e ../../ok || { echo Not yet; exit 1; }",
    }
    for name, line in hooks.items():
        project.write({f"hooks/{name}": f"#!/bin/sh\n{line}\n"})
        (project.root / "hooks" / name).chmod(0o755)
    agent = project.fake_agent(
        rule(c.IMPLEMENT, sh("git add .env; git commit -qnm wip"), "There is nothing to do."),
        rule(c.DEBUG, c.writes("made.py", "mine"), sh("git reset -q HEAD~")),
        rule(c.REPORT, c.writes("made.py", "late"), "Done."),
        rule(c.MESSAGE, c.message("Two\nlines")),
        rule("must be one line", c.message()),
        rule("Name a type", c.message("feat: use in-line-12345").replace("-1", "-\\u0031")),
        *c.smooth(),
    )
    check = f"echo $$ > lock; test -e made.py || echo made > made.py; {c.VERIFY} && later # in-line-12345"
    project.env["CI_TOKEN"] = "in-line-12345"
    flags = ["--no-spec", "--setup", "echo secret > .env", "--verify", check]
    assert "does not visibly get through its tests" in project.specflow("compose", c.GOAL, *flags, expect=3).output
    output = project.specflow("answer", "last", "go-on", expect=1).output
    assert "These changed after the work was verified: made.py." in output
    [debug] = prompts(agent, c.DEBUG)
    assert "nothing is built yet" in debug and "were committed: .env." in debug
    assert "must not need them: .env" in prompts(agent, c.REVIEW)[0]
    assert "First\nchore: begin\n" in prompts(agent, c.MESSAGE)[0]

    project.write({".worktrees/add-a-farewell/made.py": "mine"})
    assert "Not yet\nGit or a hook refused" in project.specflow("continue", "last", expect=1).output
    assert project.git("rev-list", "main..add-a-farewell") == ""
    project.write({"ok": ""})
    output = project.specflow("continue", "last").output
    assert "There is no evidence that it works. Not verified, since it stops early" in output
    assert "Not committed: .env." in output
    message = project.git("log", "-1", "add-a-farewell", "--format=%B")
    assert message.startswith("feat: use [masked:CI_TOKEN]\n")
    assert "later # [masked:CI_TOKEN]: not verified." in " ".join(message.split())
    assert all(len(line) <= 72 or " " not in line.strip("- ") for line in message.splitlines())
    assert project.git("diff", "--name-only", "main", "add-a-farewell").split() == ["lock", "made.py"]


def test_needed_ignored_files_stop_the_work_and_changes_in_the_persons_checkout_are_named(project):
    project.use_git(c.FILES | {".gitignore": "build/\n*.log\n", "lock": "", "old/notes.txt": ""})
    project.write({"mine.txt": "from before"})
    line = "mkdir -p words/build build; echo 'HELLO = 1' > words/build/text.py; echo x > notes.log; echo x > build/a"
    stray = sh("echo x > '../../a b.py'; rm ../../old/notes.txt; echo x > ../../.aflow/.specflow/ours")
    needy = c.writes("greeting.py", "from words.build.text import HELLO\n" + c.RIGHT)
    project.fake_agent(rule(c.IMPLEMENT, sh(line), needy, stray), *c.smooth())
    tree = project.root / ".worktrees/add-a-farewell"
    check = f"echo $$ > lock; echo x > made.txt; echo x > ../../old/by-no-agent.txt; {c.VERIFY}"
    output = project.specflow("compose", "-", "--no-spec", "--verify", check, input=f"{c.GOAL}\nSoon.", expect=1).output
    assert "files that git ignores, which would not be committed: notes.log, words/build/text.py." in output
    assert (tree / "words/build/text.py").exists() and project.git("rev-list", "main..add-a-farewell") == ""
    assert 'so this is "add-a-farewell-2"' in planned(project, "--no-spec")

    project.git("-C", tree, "add", "-f", "words", "made.txt")
    output = project.specflow("continue", "last", "--from", "verify-1").output
    delivered = project.git("diff", "--name-only", "main", "add-a-farewell").split()
    assert delivered == ["greeting.py", "lock", "made.txt", "words/build/text.py"]
    assert "since git ignores them:\n\n- notes.log" in project.git("log", "-1", "add-a-farewell", "--format=%B")
    assert "2 files changed in your own checkout while an agent worked: old/notes.txt, a b.py. Nothing was" in output
    assert 'It goes on from the branch "add-a-farewell"' in planned(project, "--name", "add-a-farewell")

    project.write({".git/index": "damaged"})
    assert "Git cannot tell whether your own" in project.specflow("continue", "last", "--from", "finalize").output


def test_a_follow_up_goes_on_from_its_delivered_branch_and_from_no_other(project):
    project.use_git(c.FILES)
    project.fake_agent(rule(c.GRILL, c.asking()))
    project.git("branch", "theirs")
    project.git("worktree", "add", "-b", "bye", tree := project.root / ".worktrees/bye")
    project.write({".worktrees/bye/docs/compose/spec/bye.md": "---\r\nstatus: delivered\r\n---\r\n"})
    project.git("-C", tree, "add", ".")
    project.git("-C", tree, "commit", "-m", "Delivered")
    assert 'so this is "theirs-2"' in planned(project, "--name", "theirs")
    assert f"It works in the worktree that is there: {tree}" in planned(project, "--name", "bye")
    assert 'lacks the work on "bye"' in planned(project, "--name", "bye", "--no-worktree", expect=2)

    shutil.rmtree(tree)
    project.git("switch", "--ignore-other-worktrees", "bye")
    assert "Add --no-worktree" in planned(project, "--name", "bye", expect=2)
    project.git("switch", "main")
    project.specflow("compose", "Wave too", "--name", "bye", expect=3)
    status = project.status()
    assert (status["checkout"]["branch"], status["checkout"]["base"]) == (
        "bye",
        project.git("rev-parse", "bye").strip(),
    )
    assert open_run(project.folder()).header.variables["specflow_spec"] == "docs/compose/spec/bye-2.md"
    assert (tree / "docs/compose/spec/bye.md").exists()


def test_a_follow_up_finds_its_branch_by_the_exact_name(project):
    """Either name, as a slug, is that of another branch."""
    project.use_git(c.FILES)
    project.fake_agent()
    long = "word-" * 7 + "fifth"
    for branch, spec in ((long, long), (f"{long}-2", f"{long}-2"), ("me-bye", "me-bye"), ("me/Bye", "a-goal")):
        project.git("switch", "-c", branch, "main")
        project.write({f"docs/compose/spec/{spec}.md": f"---\nstatus: delivered\nbranch: {branch}\n---\n"})
        project.git("add", "docs")
        project.git("commit", "-m", "Delivered")
    project.git("switch", "main")
    project.git("branch", "copy", "me/Bye")
    for name, branch in ((f"{long}-2", f"{long}-2"), (f"{long} and more", long), ("me/Bye", "me/Bye")):
        assert f'It goes on from the branch "{branch}"' in planned(project, "--name", name)
    assert 'so this is "copy-2"' in planned(project, "--name", "copy")


def test_what_a_delivery_left_behind_neither_stops_a_follow_up_nor_gets_into_it(project):
    project.use_git(c.FILES | {"lock": "old\n"})
    agent = project.fake_agent(rule(c.IMPLEMENT, sh("echo $$ >> work.txt")), *c.smooth())
    project.env["CI_TOKEN"] = "abcdef0123456789"
    flags, tree = ["--no-spec", "--verify", "echo $$ > made.log"], project.root / ".worktrees/use-now"
    project.specflow("compose", "Use abcdef0123456789 now", *flags, "--setup", "echo 1 > .env; echo new > lock")
    assert project.status()["checkout"]["branch"] == "use-now"

    project.write({tree / "notes.txt": "mine", tree / "lock": "mine\n", tree / "made.log": "from my own test run"})
    assert "would mix with the work: lock, notes.txt." in planned(project, "--name", "use-now", expect=2)
    (tree / "notes.txt").unlink()
    project.write({tree / "lock": "new\n"})
    output = project.specflow("compose", "More", "--name", "use-now", *flags).output
    assert "Not committed: .env, lock, made.log." in output
    assert "must not need them: .env, lock, made.log" in prompts(agent, c.REVIEW)[1]
    assert project.git("diff", "--name-only", "main", "use-now").split() == ["work.txt"]
    assert "It goes on from" in planned(project, "--name", "use-now")


def test_a_file_that_the_tests_write_stays_out_although_the_builder_removed_it_and_the_reviewer_wrote_it(project):
    project.use_git(c.FILES | {"tracked.log": "old"})
    project.fake_agent(
        rule(c.IMPLEMENT, c.writes("greeting.py", c.RIGHT), sh("rm made.log tracked.log")),
        rule(c.REVIEW, sh("echo again > made.log"), c.review()),
        *c.smooth(),
    )
    check = "echo 1 > made.log; test -e tracked.log || echo new > tracked.log"
    assert "Not committed: made.log." in project.specflow("compose", c.GOAL, "--no-spec", "--verify", check).output
    assert project.git("diff", "--name-only", "main", "add-a-farewell").split() == ["greeting.py", "tracked.log"]


def test_a_copy_that_delivers_after_a_failed_review_says_so(project):
    project.use_git(c.FILES)
    project.fake_agent(rule(c.REVIEW, c.review(c.FINDING)), *c.smooth())
    project.specflow("compose", c.GOAL, "--no-spec", "--plan-only")
    copy = project.workspace.workflow_folders[1] / "compose.yaml"
    copy.write_text(copy.read_text().replace("[specflow, compose-step, judge]", "'true'"))
    assert "The last review failed. " in project.specflow("compose", c.GOAL, "--workflow", "compose").output


def test_a_revised_task_is_shown_without_its_box():
    assert design_changes(["## Tasks", "- [ ] T1: a"], ["## Tasks", "- [ ] T1: b"]) == [
        "  ## Tasks",
        "- T1: a",
        "+ T1: b",
    ]


def test_a_save_while_the_spec_is_stamped_is_kept(project):
    project.use_git({"spec.md": "Old.\r\n"})
    repository, seen = find_repository(project.root), []

    def stamp(text):
        if not seen:
            project.write({"spec.md": "\ufeffSaved.\r\n"})
        seen.append(text)
        return f"Stamp. {text}"

    rewrite(repository, open_store(repository, "one"), "spec.md", stamp)
    assert (seen, project.read("spec.md")) == (["Old.\r\n", "Saved.\r\n"], "\ufeffStamp. Saved.\r\n")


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
    assert "Give the goal in one way" in planned(project, "--goal-file", "x", expect=2)
    assert 'The file "x" cannot be read' in project.specflow("compose", "--goal-file", "x", expect=2).output
    assert 'No agent file defines the agent "nobody"' in planned(project, "--reviewer", "nobody", expect=2)
    assert list(project.workspace.workflow_folders[1].glob("*")) == []
    assert 'so this is "add-a-farewell-3"' in planned(project)
    assert 'so this is "main-2"' in planned(project, goal="Main")
    project.workspace.settings.write_text('{"specFolder": "../out"}')
    assert "must be a folder inside the workspace" in planned(project, expect=2)
    project.workspace.settings.write_text('{"specFolder": "specs", "bundledSkills": false}')
    assert "so this is" not in (output := planned(project)) and "compose-2.yaml" in output
    assert "/test-first" not in (project.workspace.workflow_folders[1] / "compose-2/implement.md").read_text()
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
