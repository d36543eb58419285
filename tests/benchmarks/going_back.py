"""Undo, a scratch tree and a snapshot's manifest, on 50,000 files."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import nullcontext
from unittest.mock import patch

from specflow_ls.engine.addresses import MAIN_TREE
from specflow_ls.engine.record import Record
from specflow_ls.runs.observe import open_run
from specflow_ls.runs.trees import RunTrees, trees_of
from specflow_ls.workspace.git.scratch import ScratchTree
from specflow_ls.workspace.git.snapshots import take_view
from tests.benchmarks.large_repository import FILES, commit_many_files, git_status
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.workload import report
from tests.support.going_back import run_shell
from tests.support.project import SPECFLOW

TEN = FILES[::5000]
# Python's start, and the imports of `specflow undo`. It reads no run and starts no git.
START = "from specflow_ls.cli.main import import_quickly; import_quickly('specflow_ls.cli.undo')"


def measure(project):
    project.use_git({"README.md": "Hello.\n"})
    commit_many_files(project)
    run_shell(project, f"sed -i 's/$/ changed/' {' '.join(TEN)}")
    project.wait_for_runner_exit()
    undo(project)
    scratch_tree(project)
    manifest(project)


def undo(project):
    """The whole command, less the time of `START`."""

    def program(*command):
        return timed(
            lambda: subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)
        )

    starts, undos, statuses = [], [], []
    for _ in range(9):
        starts.append(program(sys.executable, "-c", f"{START}; import os; os._exit(0)"))
        undos.append(program(SPECFLOW, "undo"))
        assert "changed" not in project.read(TEN[0])
        program(SPECFLOW, "redo")
        project.git("status")  # which renews the index
        statuses.append(timed(lambda: project.git("status")))
    start, took, status = map(statistics.median, (starts, undos, statuses))
    what = f"undo of 10 files, less Python and imports: ({took:.0f} - {start:.0f}) / {status:.0f} ms"
    report(what, (took - start) / status, "x", 3)


def scratch_tree(project):
    """Without the main tree's snapshot, which comes first and has its own figure."""
    trees, head = trees_of(open_run(project.folder())), project.git("rev-parse", "HEAD").strip()
    tree = ScratchTree(trees.main, trees.store, project.base / "data/worktrees/p/run-review")

    def activation():
        view = take_view(trees.main, trees.store, "").tree
        return timed(lambda: tree.set_to(view, head))

    print(f"a scratch tree's first activation, which copies 50,000 files: {activation():.0f} ms")
    times = []
    for number in range(5):
        project.write(dict.fromkeys(TEN, f"round {number}\n"))
        project.write({tree.path / name: "spoilt\n" for name in (FILES[1], "notes.txt", "src/7/notes.txt")})
        times.append(activation())
        assert (tree.path / TEN[0]).read_text() == f"round {number}\n" and not (tree.path / "notes.txt").exists()
    status = git_status(project)
    for what, took in (("its second", times[0]), ("a later one", statistics.median(times[1:]))):
        report(f"{what}, after 13 files have changed: {took:.0f} / {status:.0f} ms", took / status, "x", 5)


def manifest(project):
    run = open_run(project.folder())

    def snapshot(record, *, has_manifest):
        with nullcontext() if has_manifest else patch.object(RunTrees, "_manifest", return_value=None):
            return timed(lambda: RunTrees(run.folder, record).look(MAIN_TREE))

    for index in ("fresh", "stale"):
        for what, record in (("first", Record(run.header)), ("later", run.record)):
            pairs = [[snapshot(record, has_manifest=one) for one in (True, False)] for _ in range(7)]
            whole, bare = map(statistics.median, zip(*pairs, strict=True))
            what = f"a {what} snapshot with and without its manifest, {index} index: {whole:.0f} / {bare:.0f} ms"
            report(what, whole / bare, "x", 1.25)
        for name in FILES:
            os.utime(project.root / name, (time.time() - 3600,) * 2)
