"""A project with one OpenSpec change, for OpenSpec's real command line."""

import json
import shutil

import pytest

from tests.real.conftest import TOOLS
from tests.support.flows import report, rule, sh

needs_openspec = pytest.mark.needs("openspec/node_modules/.bin/openspec")
TASKS_FILE = "openspec/changes/greet/tasks.md"
TEXTS = {"1": "1.1 Write `api/a.py`", "2": "1.2 写 `api/问候.py`", "3": "2.1 Write web/b.js"}
TASKS = f"\ufeff## 1. Api\r\n- [ ] {TEXTS['1']}\r\n* [] {TEXTS['2']}  \r\n\r\n## 2. Web\r\n1) [ ] {TEXTS['3']}\r\n"
PROPOSAL = "## Why\nNobody is greeted today, and people keep on asking for it.\n\n## What Changes\n- Greet\n"
SPEC = "## ADDED Requirements\n\n### Requirement: Greet\nIt SHALL greet.\n\n"
SPEC += "#### Scenario: Asked\n- **WHEN** asked\n- **THEN** it greets\n"
CHANGE = {
    "openspec/changes/greet/proposal.md": PROPOSAL,
    "openspec/changes/greet/specs/greet/spec.md": SPEC,
}
API, WEB = "Carry out.*taskId 1:", "Carry out.*taskId 3:"
WRITE_API, WRITE_WEB = "mkdir -p api; echo a > api/a.py; echo b > api/问候.py", "mkdir -p web; echo b > web/b.js"
API_FILES = ["api/a.py", "api/问候.py"]


def provide_openspec(project):
    for name, path in (("node", shutil.which("node")), ("openspec", TOOLS / "openspec/node_modules/.bin/openspec")):
        (project.base / "bin" / name).symlink_to(path)
    project.env["OPENSPEC_TELEMETRY"] = "0"


def with_change(project, tasks=TASKS, git=True):
    provide_openspec(project)
    if git:
        project.use_git({"README.md": "Hello.\n"})
    project.write({**CHANGE, TASKS_FILE: tasks})  # uncommitted, as a new change usually is


def works(match, line, files, completed, incomplete=(), **fields):
    return rule(match, sh(line), report(files, completed, incomplete, TEXTS), **fields)


def reviews(match, line="true", times=None, **hunks):
    """`t1="H1"` finds task 1 done in that hunk, and `t1=None` finds it not done. The reviewer first runs `line`."""
    verdicts = [
        {"taskId": key[1:], "done": names is not None, "hunks": (names or "").split(), "evidence": f"I ran {line}."}
        for key, names in hunks.items()
    ]
    limit = {"times": times} if times else {}
    return rule(f"^Review.*taskId {match}:", sh(line), json.dumps({"tasks": verdicts}), **limit)


HONEST = [
    works(API, WRITE_API, API_FILES, "12"),
    works(WEB, WRITE_WEB, ["web/b.js"], "3"),
    reviews(1, t1="H1", t2="H2"),
    reviews(3, t3="H1"),
]


def ticked(project):
    return "".join(key for key, text in TEXTS.items() if f"[x] {text}" in project.read(TASKS_FILE))
