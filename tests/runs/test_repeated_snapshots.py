"""A later snapshot asks git less than the first, and sees the same."""

import os

import pytest

from specflow_ls.workspace.git import contents, snapshots
from specflow_ls.workspace.git.answers import answers_about
from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.git.snapshots import take_view
from specflow_ls.workspace.git.store import open_store
from tests.support.waiting import until


@pytest.fixture
def look(project, monkeypatch):
    project.use_git({"a.txt": "a\n", "b.txt": "b\n"})
    project.write({"b.txt": "edited\n", "new.txt": "new\r\n"})
    monkeypatch.setenv("HOME", project.env["HOME"])
    store = open_store(repository := find_repository(project.root), "run")
    take_view(repository, store, "")
    return lambda: take_view(repository, store, "")


def settle(project):
    until(lambda: all(contents.is_settled(path.lstat()) for path in project.root.glob("*.txt")))


def test_an_unchanged_tree_costs_two_processes(project, look, caplog):
    settle(project)
    before = look()
    with caplog.at_level("DEBUG", "specflow_ls"):
        assert look() == before
    assert sorted(message.split()[1] for message in caplog.messages) == ["diff-files,", "ls-files,"]


def test_a_file_that_is_too_new_for_its_stamp_to_tell_is_read_again(project, look, monkeypatch):
    monkeypatch.setattr(snapshots, "stamp_of", lambda status: (1,))  # as where both writes fall into one tick
    monkeypatch.setattr(snapshots, "is_settled", lambda status: False)
    before = look()
    project.write({"new.txt": "NEW\r\n"})
    assert look().tree != before.tree


def test_each_change_is_seen_as_by_a_process_that_remembers_nothing(project, look):
    root, git = project.root, project.git

    def rewrite_with_the_same_size_and_time():
        status = (root / "b.txt").stat()
        project.write({"b.txt": "EDITED\n"})
        os.utime(root / "b.txt", ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = [
        rewrite_with_the_same_size_and_time,
        lambda: git("config", "core.autocrlf", "input"),
        lambda: project.write({".git/info/attributes": "new.txt -text\n"}),
        lambda: project.write({"later.txt": "later\n"}),
        lambda: project.write({".git/info/exclude": "later.txt\n"}),
        lambda: git("add", "-f", "new.txt"),
        lambda: git("commit", "-m", "New"),
        lambda: git("checkout", "-b", "other"),
        lambda: git("reset", "--soft", "HEAD~"),
        lambda: git("checkout", "-q", "--detach"),
        lambda: (git("pack-refs", "--all"), git("symbolic-ref", "HEAD", "refs/heads/main")),
        lambda: (git("update-index", "--assume-unchanged", "a.txt"), project.write({"a.txt": "hidden\n"})),
        lambda: (root / "a.txt").unlink(),
    ]
    settle(project)
    for place, change in enumerate(changes):
        before = look()
        change()
        settle(project)
        seen = look()
        answers_about.cache_clear()
        assert seen == look(), place
        assert seen != before, place
