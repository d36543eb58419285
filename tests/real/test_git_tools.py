"""Real filters in a worktree, a merge and on the way back, and the git of Ubuntu 22.04."""

import json
import sys
from itertools import pairwise

import pytest

from specflow_ls.workspace.git.contents import LARGE_BYTES
from tests.real.conftest import TOOLS
from tests.support import composing as c
from tests.support.flows import command, flow, merged, one_step, rule, sh
from tests.support.going_back import LINES, state_of


def notebook(first, output):
    printed = [{"name": "stdout", "output_type": "stream", "text": [output]}]
    cells = [
        {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": outputs, "source": [source]}
        for source, outputs in ((first, []), ("train()", printed))
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1) + "\n"


def use_lfs(project, more=()):
    project.use_git()
    (project.base / "bin/git-lfs").symlink_to(TOOLS / "lfs/bin/git-lfs")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.write({"edited.bin": b"\0one", "same.bin": b"\0two", **dict(more)})
    project.git("add", "-A")
    project.git("commit", "-m", "First")


def use_nbstripout(project):
    project.use_git()
    project.env["PYTHONPATH"] = str(TOOLS / "nbstripout")
    project.git("config", "filter.nbstripout.clean", f"'{sys.executable}' -m nbstripout")
    project.write({".git/info/attributes": "*.ipynb filter=nbstripout\n", "x.ipynb": notebook("load()", "one hour")})
    project.git("add", "x.ipynb")
    project.git("commit", "-m", "First")
    assert "hour" not in project.git("show", "HEAD:x.ipynb")


def use_old_git(project):
    (project.base / "bin/git").unlink()
    (project.base / "bin/git").symlink_to(TOOLS / "old-git/bin/git")


def go_back_in_each_way(project, work, better):
    """Undo, redo, try with adoption and rewind, of a step whose shell line is `work` and then `better`."""
    project.provide("cp")
    seen, before = project.base / "seen", state_of(project.root)
    project.fake_agent(rule("Work", sh(work), "Ok."))
    project.workflow(one_step())
    project.specflow("run", "flow")
    first, after = project.folder().id, state_of(project.root)
    project.specflow("undo")
    assert state_of(project.root) == before != after
    project.specflow("redo")
    assert state_of(project.root) == after

    project.fake_agent(rule("Work", sh(f"cp -a . '{seen}'; {better}"), "Ok."))
    project.specflow("try", "work")
    assert (state_of(seen), state_of(project.root)) == (before, after)
    project.specflow("continue", "--attempt", "1")
    adopted = state_of(project.root)
    project.fake_agent(rule("Work", sh(better), "Ok."))
    project.specflow("continue", first, "--from", "work", "--restore")
    assert state_of(project.root) == adopted != before
    project.specflow("undo")
    assert state_of(project.root) == before


@pytest.mark.needs("lfs/bin/git-lfs")
def test_files_of_git_lfs_are_whole_in_a_worktree_and_after_a_merge(project):
    use_lfs(project)
    work = (
        'test -z "$(git status -s)" && cat same.bin >> edited.bin; cat same.bin > new.bin; git add -A; git commit -qm W'
    )
    project.workflow(merged(work))
    project.specflow("run", "flow")
    assert [project.read(f"{name}.bin") for name in ("edited", "same", "new")] == ["\0one\0two", "\0two", "\0two"]
    assert project.git("status", "--short", "*.bin") == " M edited.bin\n?? new.bin\n"

    project.workflow(flow({"look": command("cat same.bin")}, ["start > look"], (), workspace="worktree"))
    project.specflow("run", "flow")
    assert project.status()["nodes"]["look"]["output"] == "\0two"


@pytest.mark.needs("nbstripout/nbstripout")
def test_outputs_that_nbstripout_hides_from_git_survive_a_merge(project):
    use_nbstripout(project)
    meanwhile = f"sed -i 's/one hour/three hours/' '{project.root}/x.ipynb'"
    project.workflow(merged(f"sed -i s/load/load_all/ x.ipynb; {meanwhile}"))
    project.specflow("run", "flow")
    assert project.read("x.ipynb") == notebook("load_all()", "three hours")


@pytest.mark.needs("old-git/bin/git")
def test_git_2_34_runs_compose_and_worktrees_and_a_merge_is_refused_at_the_start(project, forked_nodes):
    project.use_git(c.FILES | {".gitignore": ".env\n"})
    use_old_git(project)
    project.fake_agent(*c.smooth())
    assert "Delivered on add-a-farewell" in project.specflow("compose", c.GOAL, "--no-spec", "--no-detect").stdout

    project.write({"new/.env": "", "new/b": ""})
    nodes = {"work": command("echo 1 > a", session="own"), "here": command(": > .gitignore")}
    project.workflow(flow(nodes, ["start > work", "work > here"], {"own": {"workspace": "worktree"}}))
    assert "merges and commits: new/.env." in project.specflow("run", "flow").stdout
    assert "+1\n" in project.specflow("diff", "last", "work").stdout
    project.workflow(merged("true"))
    assert "A merge needs git 2.38" in project.specflow("run", "flow", expect=2).stderr


@pytest.mark.needs("lfs/bin/git-lfs")
def test_files_of_git_lfs_come_back_whole(project):
    use_lfs(project, {"gone.bin": b"\0three", "large.bin": b"\0" * (LARGE_BYTES + 1)})
    work = "cat same.bin >> edited.bin; rm gone.bin; cat same.bin > new.bin; echo more >> large.bin"
    go_back_in_each_way(project, work, "echo better >> same.bin")


@pytest.mark.needs("nbstripout/nbstripout")
@pytest.mark.parametrize("work", ["sed -i 's/one hour/a minute/' x.ipynb", "rm x.ipynb"])
def test_outputs_that_nbstripout_hides_from_git_come_back(project, work):
    use_nbstripout(project)
    go_back_in_each_way(project, work, "sed -i 's/load/load_all/; s/one hour/a day/' x.ipynb")


@pytest.mark.needs("old-git/bin/git")
def test_git_2_34_goes_back_and_sets_a_scratch_tree_again(project):
    project.use_git({"code.txt": LINES, "win.txt": "one\r\n", "old.txt": LINES + "old\n"})
    use_old_git(project)
    project.write({".git/info/attributes": "win.txt text\n", "mine.txt": "never committed\n"})
    go_back_in_each_way(project, "echo x >> code.txt; mv old.txt new.txt; rm win.txt mine.txt", "echo y >> win.txt")

    spoil = "grep -q $(cat turn) code.txt && test ! -e notes && echo x > notes && echo x > code.txt"
    nodes = {}
    for turn in ("first", "second"):
        nodes[turn] = command(f"echo {turn} > turn; sed -i '1i {turn}' code.txt")
        nodes[f"{turn}-look"] = command(spoil, session="aside")
    edges = [f"{origin} > {target}" for origin, target in pairwise(["start", *nodes])]
    project.workflow(flow(nodes, edges, {"aside": {"workspace": "scratch"}}))
    project.specflow("run", "flow")
    project.write({"code.txt": project.read("code.txt") + "mine\n"})
    project.specflow("undo")
    assert project.read("code.txt") == LINES + "mine\n"
