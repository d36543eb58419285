"""A repository of 50,000 files, and the `git status` that its figures are held against."""

import statistics
import time

from tests.benchmarks.lsp_client import timed

FILES = [f"src/{number // 100}/{number}.txt" for number in range(50_000)]


def commit_many_files(project):
    project.write({name: f"{number}\n" for number, name in enumerate(FILES)})
    project.git("add", "-A")
    project.git("-c", "gc.auto=0", "commit", "-qm", "Many")
    time.sleep(2)  # git reads again what is as new as its index
    project.git("status")


def git_status(project):
    """In milliseconds."""
    return statistics.median(timed(lambda: project.git("status")) for _ in range(9))
