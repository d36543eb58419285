"""The quick form of the rule in going_back.py, and the faults that its long form has found."""

import os

import pytest

from specflow_ls.runs.observe import open_run
from specflow_ls.runs.restore_report import Clash
from specflow_ls.service.options import UndoOptions
from specflow_ls.service.undoing import undo
from specflow_ls.workspace.git import writer
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.git.snapshots import take_view
from specflow_ls.workspace.git.store import open_store
from tests.safety.cases import contents
from tests.safety.quick import check_seeds
from tests.support.flows import merged, one_step, rule, sh, two_steps
from tests.support.going_back import LINES, run_shell, set_up_three_steps, state_of


def test_nothing_is_lost_by_going_back():
    check_seeds("going_back", 4, 9, "undo", "redo", "continue", "kills", "saves")


def test_the_next_call_names_what_an_undo_has_replaced_since_that_may_have_been_killed(project):
    project.use_git({"code.txt": LINES})
    run_shell(project, "echo more >> code.txt")
    assert "replaced earlier" not in project.specflow("undo").stdout
    kept = f".git/specflow/runs/{project.folder().id}/kept"
    assert f"replaced earlier are in {kept}." in project.specflow("undo").stdout
    assert contents(project.root / kept) == {"undo-1/code.txt": f"{LINES}more\n".encode()}


def test_a_file_whose_place_a_save_has_taken_is_named_by_the_clash_and_by_play(project, monkeypatch):
    project.use_git({"code.txt": LINES})
    project.fake_agent(rule("First", sh("echo more >> code.txt"), "Ok."))
    project.workflow(two_steps(pauseAfterRun=True))
    project.specflow("run", "flow", expect=3)
    monkeypatch.setattr(writer, "_make_folders", lambda *_: project.write({"code.txt": "saved just then\n"}))
    with pytest.raises(Clash, match=r"The replaced files are in \.git/\S+/kept/undo-1"):
        undo(open_run(project.folder()), UndoOptions())
    assert "an undo that was cut off are in .git/" in project.specflow("play").output


def test_the_files_that_an_adopted_attempt_replaces_are_named(project):
    set_up_three_steps(project)
    project.specflow("run", "flow")
    project.specflow("try", "build")
    assert "the attempt replaced are in .git/specflow/" in project.specflow("continue", "--attempt", "1").output


def test_an_attempt_is_adopted_in_an_ignored_file_that_the_rewind_has_brought_back(project):
    project.use_git({"kept.log": "committed\n"})
    project.write({".gitignore": "*.log\n"})
    work = sh("git rm -q kept.log; git commit -qm Work")
    project.fake_agent(rule("Work", work, "Ok."))
    project.workflow(one_step())
    project.specflow("run", "flow")
    project.fake_agent(rule("Work", sh("echo better > kept.log"), "Ok."))
    project.specflow("try", "work")
    project.specflow("continue", "--attempt", "1")
    assert project.read("kept.log") == "better\n"


def test_a_file_that_undo_removes_is_not_said_to_be_left_alone(project):
    project.use_git({".gitignore": "*.log\n"})
    project.workflow(merged("echo x > forced.log; git add -f forced.log"))
    project.specflow("run", "flow")
    said = project.specflow("undo").stdout
    assert "remove forced.log" in said and "left alone" not in said


def test_a_deleted_file_with_skip_worktree_comes_back_with_its_local_edits(project):
    project.use_git({"settings": "shared\n", "other": "shared\n"})
    project.git("update-index", "--skip-worktree", "settings", "other")
    project.write({"settings": "mine\n"})
    before = state_of(project.root)
    run_shell(project, "rm settings other")
    assert [change["status"] for change in project.status()["nodes"]["work"]["changes"]] == ["deleted"] * 2
    project.specflow("undo")
    assert state_of(project.root) == before


def test_line_ends_that_a_node_has_changed_unseen_by_git_come_back(project):
    project.use_git({".gitattributes": "* text=auto\n", "lf.txt": LINES, "mixed.txt": "one\r\ntwo\n"})
    project.provide("touch")
    before = state_of(project.root)
    project.fake_agent(rule("Work", sh(r"sed -i 's/$/\r/' lf.txt; touch -d tomorrow mixed.txt"), "Ok."))
    project.workflow(one_step())
    project.specflow("run", "flow")
    project.fake_agent(rule("Work", sh(f"cat lf.txt > '{project.base}/seen'"), "Ok."))
    project.specflow("try", "work")
    assert (project.base / "seen").read_bytes() == LINES.encode()
    project.specflow("undo")
    assert state_of(project.root) == before


def test_a_run_is_undone_in_a_repository_with_a_split_index(project):
    project.use_git({"code.txt": LINES})
    project.workflow(one_step())
    project.fake_agent(rule("Work", sh("echo more >> code.txt"), "Ok."))
    project.git("config", "core.splitIndex", "true")
    project.git("add", "-A")
    project.git("commit", "-m", "All, so that the first snapshot has nothing to add")
    project.specflow("run", "flow")
    project.specflow("undo")
    assert project.read("code.txt") == LINES


def test_files_that_were_only_touched_do_not_fill_the_manifest(project):
    project.use_git(files := {f"{number}.txt": "same\n" for number in range(1100)})
    project.write({"7.txt": "else\n"})
    for name in files:
        os.utime(project.root / name, (1e9, 1e9))
    main = find_repository(project.root)
    assert take_view(main, open_store(main, "run"), "").dirty == {"7.txt"}
