"""Four isolated steps against one, each with its merge, and a snapshot against `git status`."""

import statistics

from specflow_ls.workspace.git.repository import find_repository
from specflow_ls.workspace.git.snapshots import take_view
from specflow_ls.workspace.git.store import open_store
from tests.benchmarks.large_repository import commit_many_files, git_status
from tests.benchmarks.lsp_client import timed
from tests.benchmarks.workload import report
from tests.runs.test_worktrees import merging
from tests.support.flows import rule, sh


def measure(project):
    project.use_git({"README.md": "Hello.\n"})
    project.fake_agent(rule("", {"sleep": 5}, sh("echo $$ > made-$$")))
    times = []
    for names in ("a", "abcd"):
        project.workflow(merging(*names))
        times.append(statistics.median(timed(lambda: project.specflow("run", "flow")) for _ in range(3)))
    report(f"four isolated 5 s steps over one: {times[1]:.0f} / {times[0]:.0f} ms", times[1] / times[0], "x", 1.3)

    commit_many_files(project)
    status = git_status(project)

    repository = find_repository(project.root)

    def snapshot(run):
        return timed(lambda: take_view(repository, open_store(repository, f"run-{run}"), ""))

    took = snapshot("first")
    print(f"a repository's first snapshot, which copies its 50,000 committed files: {took:.0f} ms")
    for what in ("a run's first snapshot", "a later snapshot"):
        took = statistics.median(snapshot(run) for run in range(9))
        report(f"{what} of 50,000 files: {took:.0f} / {status:.0f} ms", took / status, "x", 3)
