import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from specflow_ls.engine import events as ev
from specflow_ls.engine.actions import Turn
from specflow_ls.engine.decide import decide
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.git.scratch import ScratchTree
from specflow_ls.workspace.git.snapshots import take_view
from specflow_ls.workspace.git.store import open_store
from tests.support import flows
from tests.support.flows import END, command, flow, gate, rule, sh, step, tagged, verdict
from tests.support.simulation import Simulation

SCRATCH = {"workspace": "scratch"}
NOTHING = ev.Snapshot(tree="t", head="h")


def trees(project):
    return sorted(path for path in (project.base / "home").glob(".local/share/specflow-ls/worktrees/*/*-*"))


def folders(agent):
    return [Path(call["cwd"]) for method in ("session/new", "session/load") for call in agent.calls(method)]


def test_reviewers_write_side_by_side_while_a_person_saves_and_each_round_begins_clean(project):
    project.use_git({"a.txt": "0\n", ".gitignore": ".env\ndeps\n"})
    project.write({".env": "KEY=1\n"})
    clean = "test ! -e notes; test ! -e .env; grep -q built a.txt; git diff | grep -q +built; echo mine > notes"
    agent = project.fake_agent(
        rule("branchId", sh("test -e notes"), '{"branchId": "rework", "reason": "."}', times=1),
        verdict("ok"),
        rule("^Build", sh("echo built >> a.txt"), "Built."),
        rule("^One", sh(f"{clean}; echo spoilt > a.txt; git commit -qam Mine"), {"wait": "one"}, times=1),
        rule("^One", sh(f"{clean}; test -e saved.txt; grep -q up deps"), "Fine."),
        rule("^Two", sh(clean), {"wait": "two"}),
        rule("^Sum", sh(clean), "Summed."),
        rule("^Still", sh("grep -q up deps; test -e saved.txt"), "Yes."),
    )
    nodes = {
        "build": step("Build. <specflow_findings>"),
        "one": step("One.", "one"),
        "two": step("Two.", "two"),
        "sum": step("Sum.", "two"),
        "verdict": gate(ok={}, rework={"maxTraversals": 1}),
        "done": END,
    }
    edges = [
        "start > build",
        "build > one",
        "build > two",
        "one > sum",
        "two > sum",
        "sum > verdict",
        "verdict.ok > done",
    ]
    setup = f"echo up > deps; echo . >> '{project.base}/setups'"
    sessions = {"main": {}, "one": SCRATCH | {"setup": setup}, "two": SCRATCH}
    project.workflow(flow(nodes, [*edges, tagged("verdict.rework > build", "findings")], sessions))
    project.start()
    for name in ("one", "two"):
        agent.wait_until_at(name)
    project.write({"saved.txt": "typed meanwhile\n"})
    places = trees(project)
    for name in ("one", "two"):
        agent.release(name)
    status = project.wait_for("success")

    assert (len(places), trees(project), (project.base / "setups").read_text()) == (2, [], ".\n")
    assert project.git("status", "--porcelain", "--", ":!.aflow").splitlines() == [" M a.txt", "?? saved.txt"]
    assert (project.read("a.txt"), project.git("rev-list", "--count", "--all")) == ("0\nbuilt\nbuilt\n", "1\n")
    assert (status["nodes"]["one"]["changes"], status["worktrees"], status["notices"]) == ([], {}, [])

    assert project.specflow("resume", "last", "one", input="Still there?\n").stdout == "Yes.\n"
    assert folders(agent)[-1] == places[0]
    project.wait_for_runner_exit()
    assert trees(project) == []


def test_play_finds_the_tree_as_it_was_left_and_continue_and_stop_remove_it_again(project):
    project.use_git({"a.txt": "a\n"})
    agent = project.fake_agent(
        rule("Work", sh("echo half > notes"), {"wait": "first"}, times=1),
        rule("Work", sh("test -e notes; grep -q a a.txt"), times=1),
        rule("Work", sh("test ! -e notes; grep -q b a.txt"), {"wait": "last"}),
    )
    project.workflow(flows.one_step(session_fields=SCRATCH))
    first = project.start()
    agent.wait_until_at("first")
    project.kill_runner()
    project.write({"a.txt": "b\n"})
    project.specflow("play", "last", expect=1)  # files are no answer, so the empty turn fails
    assert trees(project) == []

    project.specflow("continue", "last", "--detach")
    agent.wait_until_at("last")
    project.wait_for_runner_exit(first)
    assert "Removed 1 run" in project.specflow("runs", "--prune", "--older-than", "0s").stdout
    assert [*{*folders(agent)}] == trees(project)
    project.specflow("stop", "last")
    project.wait_for_runner_exit()
    assert trees(project) == []


def test_in_a_run_on_a_branch_a_command_loads_the_scratch_trees_code_and_carries_the_runs_diff(project):
    project.use_git({"src/words.py": "WORD = 'old'\n", ".gitignore": "__pycache__\n"})
    project.env["PYTHONPATH"] = str(project.root / "src")
    agent = project.fake_agent()
    nodes = {
        "build": command("echo \"WORD = 'new'\" > src/words.py"),
        "test": command([sys.executable, "-c", "import words; print(words.WORD, words.__file__)"], session="aside"),
        "read": step("Read. <specflow_diff>"),
    }
    edges = ["start > build", "build > test", tagged("test > read", "diff", carry="diff")]
    project.workflow(flow(nodes, edges, {"main": {}, "aside": SCRATCH}, workspace="worktree"))
    project.specflow("run", "flow")
    output = project.status()["nodes"]["test"]["output"]
    assert output.startswith("new ") and output.endswith("-aside/src/words.py\n")
    assert "-WORD = 'old'\n+WORD = 'new'\n" in agent.prompts[0]


@pytest.mark.parametrize("has_git", [True, False])
def test_with_no_commit_or_no_git_it_is_read_only_and_says_so(project, has_git):
    if has_git:
        project.use_git()
    project.write({"a.txt": "a\n"})
    agent = project.fake_agent(rule("Work", sh("echo b > a.txt"), "Done."))
    project.workflow(flows.one_step(session_fields=SCRATCH | {"setup": "exit 1"}, paths=["a.txt"]))
    output = project.specflow("run", "flow", expect=int(has_git)).output
    assert f"has no scratch tree, since {'the repository has no commit' if has_git else 'this is no git'}" in output
    assert ("These changed while it worked: a.txt." in output, folders(agent)) == (has_git, [project.root])


def test_whatever_is_done_to_a_scratch_tree_it_is_set_right_and_only_what_differs_is_written(project):
    project.use_git({"same": "s", "edited": "e", "folder/in": "i", "file": "f", "gone/x": "x", "run.sh": "r"})
    main = find_repository(project.root)
    tree = ScratchTree(main, store := open_store(main, "run"), project.base / "data/worktrees/p/run-review")
    top = tree.path

    def refresh():
        tree.set_to(view := take_view(main, store, "").tree, project.git("rev-parse", "HEAD").strip())
        return view

    view = refresh()
    project.write({top / "made/by-setup": "kept"})
    tree.note_setup(view)
    stamp = (top / "same").stat().st_ctime_ns
    script = f"""rm -r folder file .git; ln -s '{project.root}/gone' folder; mkdir -p file/x .git closed node_modules
        echo x > edited; echo x > made/note; echo x > closed/x; echo x > node_modules/x; chmod 300 closed"""
    assert os.system(f"cd '{top}' && {script}") == 0
    (project.root / "gone/x").rename(project.root / "gone/y")
    (project.root / "run.sh").chmod(0o755)
    refresh()

    found = {str(path.relative_to(top)): path.read_text() for path in top.rglob("[!.]*") if path.is_file()}
    copied = {"same": "s", "edited": "e", "folder/in": "i", "file": "f", "gone/y": "x", "run.sh": "r"}
    assert found == copied | {"made/by-setup": "kept", "node_modules/x": "x\n"}
    assert (os.listdir(project.root / "gone"), (top / "same").stat().st_ctime_ns) == (["y"], stamp)
    assert project.git("-C", top, "diff") == project.git("diff") != ""


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_that_is_set_again_looks_only_at_what_changed_and_misses_nothing(project, seed, monkeypatch):
    names = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "c/") for name in ("x.txt", "y.nb")]
    project.use_git()
    project.git("config", "filter.strip.clean", "sed /^OUT/d")
    project.write(dict.fromkeys([*names, "calm/z.txt"], "text\nOUT 00\n") | {".gitattributes": "*.nb filter=strip\n"})
    project.git("add", "-A")
    project.git("commit", "-m", "First")
    main, rng = find_repository(project.root), random.Random(seed)
    tree = ScratchTree(main, store := open_store(main, "run"), project.base / "data/worktrees/p/run-review")
    by_both = (
        "sed -i 's/OUT ../OUT $N/' $F",
        "printf 'text\\nOUT $N\\n' 1<> $F",  # in place, with the same size
        "rm -f $F",
        "chmod +x $F",
        "mkdir -p $D/new; echo $N > $D/new/$N",
        "rm -rf $F; ln -s nowhere $F",
        "rm -rf $F; mkdir $F; echo $N > $F/in",
    )
    by_person = (*by_both, "git add -A", "git commit -qam More", "git update-index --assume-unchanged $F")
    by_agent = (*by_both, "mkdir $D/.git $D/empty", "rm -rf a; ln -s c a", "git commit -qam Mine", "git rm -q $F")
    monkeypatch.setattr("specflow_ls.workspace.git.clearing.is_settled", lambda _: True)  # git's calls take a tick
    compared, is_same = [], ScratchTree._is_same
    monkeypatch.setattr(ScratchTree, "_is_same", lambda self, path: compared.append(path) or is_same(self, path))

    def found(top):
        paths = (path for path in top.rglob("*") if path.relative_to(top).parts[0] not in (".git", ".aflow"))
        return {
            str(path.relative_to(top)): path.is_symlink() or (path.read_bytes(), path.stat().st_mode & 0o100)
            for path in paths
            if path.is_symlink() or path.is_file()
        }

    for _ in range(8):
        tree.set_to(take_view(main, store, "").tree, project.git("rev-parse", "HEAD").strip())
        assert found(tree.path) == found(project.root)
        assert not [*tree.path.rglob("empty"), *tree.path.glob("*/**/.git")]
        for top, lines in ((project.root, by_person), (tree.path, by_agent)):
            for line in rng.choices(lines, k=3):
                name = rng.choice(names)
                line = line.replace("$N", str(rng.randrange(10, 99))).replace("$F", name)
                line = line.replace("$D", os.path.dirname(name) or "c")
                subprocess.run(["sh", "-c", line], cwd=top, env=project.env, capture_output=True)
    assert compared and "calm/z.txt" not in compared


def test_a_scratch_tree_follows_the_cone_of_a_sparse_checkout(project):
    project.use_git({"one/a": "a", "two/b": "b"})
    main, head = find_repository(project.root), project.git("rev-parse", "HEAD").strip()
    tree = ScratchTree(main, store := open_store(main, "run"), project.base / "data/worktrees/p/run-review")
    for cone, file in (("one", "a"), ("two", "b"), ("one", "a")):
        project.git("sparse-checkout", "set", "--sparse-index", cone)
        tree.set_to(take_view(main, store, "").tree, head)
        assert [*tree.path.glob("*/?")] == [tree.path / cone / file]
        assert project.git("-C", tree.path, "status", "--short") == ""


def test_after_a_failure_halfway_every_file_of_a_scratch_tree_is_compared(project, monkeypatch):
    project.use_git({"a.txt": "old\n", "b.txt": "same\n"})
    main, head = find_repository(project.root), project.git("rev-parse", "HEAD").strip()
    tree = ScratchTree(main, store := open_store(main, "run"), project.base / "data/worktrees/p/run-review")
    tree.set_to(view := take_view(main, store, "").tree, head)
    project.write({"a.txt": "saved after the view\n"})
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr("specflow_ls.workspace.git.scratch.copy_entry", lambda *_: 1 / 0)
        tree.set_to(view, head)
    project.write({tree.path / "a.txt": "half"})
    tree.set_to(view, head)
    assert (tree.path / "a.txt").read_text() == "saved after the view\n"
    assert "size: 0" not in project.git("-C", tree.path, "ls-files", "--debug", ":!a.txt")


def begin_all(run):
    while decision := decide(run.state):
        run.add(decision.started if isinstance(decision, Turn) else decision)
    return [turn.node for turn in run.record.turns]


def test_a_writer_of_the_main_tree_waits_only_until_the_scratch_tree_is_copied():
    nodes, sessions = {"review": step("", "aside"), "write": step()}, {"main": {}, "aside": SCRATCH}
    run = Simulation(flow(nodes, ["start > review", "start > write"], sessions), git=True, jobs=2)
    assert begin_all(run) == ["review"]
    run.add(ev.ScratchSet(node="review", session="aside", path="p", snapshot=NOTHING))
    assert begin_all(run) == ["review", "write"]

    run = Simulation(flow(nodes, ["start > write", "start > review"], sessions), git=True, jobs=2)
    assert begin_all(run) == ["write"]


def test_of_read_only_steps_side_by_side_none_is_blamed_for_what_any_may_have_written():
    names = ["early", "one", "two"]
    sessions = {name: {"workspace": "read-only"} for name in names}
    edges = [f"start > {name}" for name in names]
    run = Simulation(flow({name: step("", name) for name in names}, edges, sessions), git=True, jobs=3)
    for name in begin_all(run):
        run.add(ev.TreeBefore(node=name, tree="", snapshot=NOTHING))
    for name in names:
        changes = [ev.FileChange(path="notes", after="b")] * (name != "early")
        run.add(ev.TurnEnded(node=name, text="Read."))
        run.add(ev.TreeAfter(node=name, snapshot=NOTHING, changes=changes))
        begin_all(run)
    assert run.status("early") == "success"
    assert run.record.ending.error.startswith(
        'These changed while the read-only nodes "one", "two" worked side by side, so it is not known who changed them'
    )
