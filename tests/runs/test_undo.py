import subprocess

import pytest

from specflow_ls.workspace.git.contents import LARGE_BYTES
from tests.support.flows import END, command, flow, merged, one_step, rule, sh, step
from tests.support.going_back import LINES, run_shell, set_up_three_steps, state_of
from tests.support.project import SPECFLOW

MANY_KINDS = (
    r"sed -i 's/line 3$/changed/' code.txt; mv old.txt moved.txt; rm gone.txt key.pem; chmod 744 run.sh; "
    r"mkdir -p new/deep; printf '\0\377' > new/deep/pic.bin; ln -s code.txt link; printf 'caf\351\n' >> latin.txt; "
    "rm was-file; mkdir was-file; echo inside > was-file/x; echo more >> dirty.txt; echo odd > 'a \"名\".txt'"
)


def many_kinds(project):
    files = {"code.txt": LINES, "old.txt": LINES + "old\n", "gone.txt": "gone\n", "run.sh": "true\n", "was-file": "1\n"}
    project.use_git(files | {"latin.txt": b"na\xefve\n"})
    project.write({"key.pem": "private\n", "dirty.txt": "never committed\n"})
    (project.root / "key.pem").chmod(0o600)
    before = state_of(project.root)
    run_shell(project, MANY_KINDS)
    return before, state_of(project.root)


def test_undo_and_redo_give_back_the_same_bytes_and_permissions(project):
    before, after = many_kinds(project)
    index = (project.root / ".git/index").read_bytes()

    shown = project.specflow("undo", "--dry-run").stdout
    assert (
        "  remove new/deep/pic.bin\n" in shown and "  create key.pem\n" in shown and "is not taken back: work." in shown
    )
    assert state_of(project.root) == after
    assert "counts as that node's change" in project.specflow("undo").stdout
    assert state_of(project.root) == before and not (project.root / "new").exists()
    assert all("taken back" in project.specflow(name).stdout for name in ("status", "report"))

    project.write({"code.txt": LINES.replace("line 3\n", "changed\n")})
    assert "nothing to undo" in project.specflow("undo").stdout and "changed" in project.read("code.txt")
    project.write({"code.txt": LINES})
    project.specflow("redo")
    assert state_of(project.root) == after
    assert "nothing to redo" in project.specflow("redo").stdout
    assert (project.root / ".git/index").read_bytes() == index


def test_the_diff_of_a_run_is_a_patch_that_git_applies(project):
    _, after = many_kinds(project)
    patch = subprocess.run(
        [SPECFLOW, "diff", "--binary"], cwd=project.root, env=project.env, capture_output=True
    ).stdout
    assert b"rename from old.txt" in patch and b"new mode 100755" in patch
    assert (
        "--binary includes them"
        in project.specflow("diff", "--stat").output
        + subprocess.run([SPECFLOW, "diff"], cwd=project.root, env=project.env, capture_output=True).stderr.decode()
    )
    assert " code.txt " in project.specflow("diff", project.folder().id, "--stat").stdout
    assert project.specflow("diff", "work", "--stat").stdout == project.specflow("diff", "--stat").stdout

    project.specflow("undo")
    subprocess.run(["git", "apply"], input=patch, cwd=project.root, env=project.env, check=True)
    applied = state_of(project.root)
    assert applied.pop("run.sh")[1] & 0o100 and after.pop("run.sh")
    assert applied == after


def test_what_the_person_changed_before_between_and_after_stays(project):
    project.use_git({"code.txt": LINES, "old.txt": LINES + "old\n"})
    project.fake_agent(rule("One", sh("sed -i 's/line 4$/one/' code.txt; mv old.txt new.txt"), "Ok."))
    nodes = {"one": step("One.", pauseAfterRun=True), "two": command("sed -i 's/line 12$/two/' code.txt"), "done": END}
    project.workflow(flow(nodes, ["start > one", "one > two", "two > done"]))

    def edit(old, new, name="code.txt"):
        project.write({name: project.read(name).replace(f"{old}\n", f"{new}\n")})

    edit("line 0", "before")
    project.specflow("run", "flow", expect=3)
    edit("line 8", "between")
    project.specflow("play")
    edit("line 16", "after")
    edit("line 2", "in the renamed", "new.txt")
    assert "between" not in project.specflow("diff").stdout

    project.specflow("undo", "--to", "two")
    assert "\none\n" in project.read("code.txt") and "\ntwo\n" not in project.read("code.txt")
    project.specflow("undo")
    mine = LINES.replace("line 0\n", "before\n").replace("line 8\n", "between\n").replace("line 16\n", "after\n")
    assert (project.read("code.txt"), project.read("old.txt")) == (
        mine,
        LINES.replace("line 2\n", "in the renamed\n") + "old\n",
    )
    project.specflow("redo", "--to", "two")
    assert project.read("code.txt") == mine.replace("line 12\n", "two\n")


def test_a_clash_changes_nothing_and_what_force_costs_comes_back(project):
    project.use_git({"code.txt": LINES})
    run_shell(project, "sed -i 's/line 4$/theirs/' code.txt; echo new > new.txt; echo new > other.txt")
    project.write({"code.txt": LINES.replace("line 4\n", "mine\n") + "far away\n", "new.txt": "new\nand mine\n"})
    mine = state_of(project.root)

    said = project.specflow("undo", expect=1).stderr
    assert "code.txt: the same lines have changed since" in said and "new.txt" in said and "other.txt" not in said
    project.specflow("undo", "--dry-run", expect=1)
    assert state_of(project.root) == mine

    project.specflow("undo", "--force")
    assert {name: data for name, (data, _) in state_of(project.root).items()} == {
        "code.txt": f"{LINES}far away\n".encode()
    }
    project.wait_for_runner_exit()
    assert "only copy of what was undone" in project.specflow("runs", "--prune", "--older-than", "0s").output
    project.specflow("redo")
    assert state_of(project.root) == mine


@pytest.mark.parametrize(
    "work", ["sed -i 's/line 3/x/' *.txt *.nb", "rm *.txt *.nb", "for f in *.txt *.nb; do echo x > $f; done"]
)
@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_bytes_that_git_converts_come_back_as_they_were(project, work, autocrlf):
    project.use_git()
    project.git("config", "core.autocrlf", autocrlf)
    project.git("config", "filter.strip.clean", "sed /^OUT/d")
    files = {"crlf.txt": LINES.replace("\n", "\r\n"), "lf.txt": LINES, "x.nb": f"OUT: an hour's work\n{LINES}"}
    project.write(files | {".gitattributes": "*.nb filter=strip\n"})
    project.git("add", ".gitattributes", *files)
    project.git("commit", "-m", "First")
    project.provide("touch")
    subprocess.run(["touch", "-d", "1 hour ago", *files], cwd=project.root, env=project.env, check=True)
    project.git("status")  # so that the index vouches for them
    project.write({"mixed.txt": "one\r\ntwo\nline 3\n"})
    before = state_of(project.root)
    run_shell(project, work)
    after = state_of(project.root)

    project.specflow("undo")
    assert state_of(project.root) == before
    project.specflow("redo")
    assert state_of(project.root) == after


def test_what_no_snapshot_holds_is_named_and_left_alone(project):
    project.use_git({"code.txt": LINES, ".gitignore": "*.log\n"})
    project.provide("truncate")
    own = ".aflow/.specflow/notes.md"
    line = f"truncate -s {LARGE_BYTES + 1} big.bin; echo x > out.log; echo x > {own}; echo x >> code.txt"
    run_shell(project, f"{line}; git commit -qm Work code.txt")
    head = project.git("rev-parse", "HEAD")
    assert "lacks their changes: big.bin" in project.specflow("diff").stderr

    said = project.specflow("undo").stdout
    for words in (
        "10 MB, so they are left alone: big.bin.",
        "alone: out.log.",
        f"alone: {own}.",
        "commits and branches stay",
    ):
        assert words in said
    assert all((project.root / name).exists() for name in ("big.bin", "out.log", own))
    assert (project.read("code.txt"), project.git("rev-parse", "HEAD")) == (LINES, head)


def test_what_a_node_staged_is_named(project):
    project.use_git({"code.txt": LINES, "other.txt": "1\n"})
    project.write({"other.txt": "mine\n"})
    project.git("add", "other.txt")
    run_shell(project, "git mv code.txt moved.txt; echo more >> other.txt")
    assert "what is staged for: code.txt, moved.txt.\n" in project.specflow("undo").stdout


def test_a_merge_that_was_undone_is_made_again(project):
    project.use_git({"code.txt": LINES})
    project.workflow(merged("echo work > new.txt"))
    project.specflow("run", "flow")
    project.specflow("undo")
    assert not (project.root / "new.txt").exists()
    project.specflow("continue", "--from", "land", "--no-restore")
    assert project.read("new.txt") == "work\n"


def test_a_run_on_a_branch_of_its_own_is_undone_there(project):
    project.use_git({"code.txt": LINES})
    project.fake_agent(rule("Work", sh("echo work >> code.txt"), "Ok."))
    project.workflow(one_step(top={"workspace": "worktree"}))
    project.specflow("run", "flow")
    assert "+work" in project.specflow("diff").stdout
    project.specflow("undo")
    assert project.read(".worktrees/flow/code.txt") == LINES
    project.git("worktree", "remove", "--force", ".worktrees/flow")
    assert "git worktree add" in project.specflow("redo", expect=2).stderr


def test_a_run_does_not_go_on_from_work_that_was_undone(project):
    project.use_git({"code.txt": LINES})
    project.fake_agent(rule("Work", sh("echo work > new.txt"), "Ok."))
    project.workflow(one_step(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    project.specflow("undo")
    assert "were taken back" in project.specflow("play", expect=2).stderr
    project.specflow("stop")
    assert "were taken back" in project.specflow("continue", expect=2).stderr
    project.specflow("redo")
    project.specflow("continue", expect=3)


def test_the_work_of_a_runner_that_died_is_undone_and_its_step_goes_on(project):
    project.use_git({"code.txt": LINES})
    agent = project.fake_agent(rule("Work", sh("echo half > half.txt"), {"wait": "go"}, times=1))
    project.workflow(one_step())
    project.start()
    agent.wait_until_at("go")
    assert "is at work" in project.specflow("undo", expect=2).stderr
    assert "is at work" in project.specflow("try", "work", expect=2).stderr
    project.kill_runner()
    project.specflow("undo")
    assert not (project.root / "half.txt").exists()
    project.specflow("play")


def test_without_snapshots_each_command_says_why(project):
    commands = [("undo",), ("redo",), ("diff",), ("try", "build"), ("continue", "--from", "build", "--restore")]
    agent = set_up_three_steps(project)
    project.specflow("run", "flow", "--rehearse")
    for words in commands:
        assert "it was a rehearsal" in project.specflow(*words, expect=2).stderr, words
    (project.root / ".git").rename(project.base / "git")
    project.specflow("run", "flow")
    files, prompts = state_of(project.root), agent.prompts
    for words in commands:
        assert "not in a git repository" in project.specflow(*words, expect=2).stderr, words
        assert (state_of(project.root), agent.prompts) == (files, prompts), words


def test_bad_names_are_refused(project):
    set_up_three_steps(project, rule("Sketch", {"stop": "refusal"}))
    project.specflow("run", "flow", expect=1)
    files, run = state_of(project.root), project.folder().id
    assert "never reached" in project.specflow("undo", "--to", "check", expect=2).stderr
    assert "never reached" in project.specflow("try", "build", expect=2).stderr
    assert '"sketch"?' in project.specflow("undo", "--to", "skech", expect=2).stderr
    assert "1 activation" in project.specflow("undo", "--to", "plan", "--activation", "2", expect=2).stderr
    assert "no attempt 1" in project.specflow("continue", "--attempt", "1", expect=2).stderr
    project.specflow("rm", run)
    project.specflow("run", "flow", "--rehearse")
    assert "There is no run" in project.specflow("undo", run, expect=2).stderr
    assert "There is no run" in project.specflow("diff", run, expect=2).stderr
    assert state_of(project.root) == files
