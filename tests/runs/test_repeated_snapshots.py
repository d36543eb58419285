"""A later snapshot asks git less than the first, and sees the same."""

import mmap
import os

import pytest

from specflow_ls.workspace.git import contents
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
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    store = open_store(repository := find_repository(project.root), "run")
    take_view(repository, store, "")
    return lambda: take_view(repository, store, "")


def settle(project):
    until(lambda: all(contents.is_settled(path.lstat()) for path in project.root.glob("*.txt")))


def test_an_unchanged_tree_costs_two_listings_and_a_reading_of_its_dirty_files(project, look, caplog):
    before = look()
    with caplog.at_level("DEBUG", "specflow_ls"):
        assert look() == before
    assert sorted(message.split()[1] for message in caplog.messages) == ["diff-files,", "ls-files,", "update-index,"]


def test_a_write_through_a_memory_map_is_seen(project, look):
    with (project.root / "new.txt").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:1] = b"1"
        settle(project)
        before = look()
        mapped[:1] = b"2"  # to a page that is dirty already, so the file's times stay
        assert look().tree != before.tree


def test_each_change_is_seen_as_by_a_process_that_remembers_nothing(project, look):
    root, git = project.root, project.git

    def rewrite_with_the_same_size_and_time():
        status = (root / "b.txt").stat()
        project.write({"b.txt": "EDITED\n"})
        os.utime(root / "b.txt", ns=(status.st_atime_ns, status.st_mtime_ns))

    changes = [
        rewrite_with_the_same_size_and_time,
        lambda: git("config", "--global", "core.autocrlf", "input"),
        lambda: git("config", "core.autocrlf", "false"),
        lambda: project.write({"../home/.config/git/attributes": "new.txt text\n"}),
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
