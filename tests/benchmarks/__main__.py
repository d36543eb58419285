"""`make bench`, or `python -m tests.benchmarks NAME…` for some of them. docs/performance.md has the figures."""

import compileall
import importlib
import sys
import tempfile
from pathlib import Path

from tests.support.project import REPOSITORY, Project

BENCHMARKS = [
    "validate",
    "runner",
    "commands",
    "starting",
    "large_reply",
    "following",
    "listing",
    "idle",
    "editing",
    "scaling",
    "expressions",
    "picture",
    "isolation",
    "items",
    "going_back",
    "cases",
    "revising",
    "designing",
]

compileall.compile_dir(REPOSITORY / "specflow_ls", quiet=1)  # as an installed copy is
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder).resolve())
        try:
            importlib.import_module(f"tests.benchmarks.{name}").measure(project)
        finally:
            project.close()
