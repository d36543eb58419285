"""What an agent may have written into the person's checkout, which lies around its worktree."""

import os
from collections.abc import Iterator
from pathlib import Path

from specflow_ls.engine import events as ev
from specflow_ls.runs.journal import JournalReader
from specflow_ls.runs.observe import Run
from specflow_ls.runs.trees import main_tree_of, repository_of
from specflow_ls.workspace.git.repository import fields, git
from specflow_ls.workspace.layout import FOLDER


def changed_outside(run: Run) -> list[str]:
    """Uncommitted changes that date from a step. They fail nothing, since the person may work there meanwhile."""
    home = repository_of(run.folder.workspace)
    if main_tree_of(run.folder.workspace, run.header).top == home.top:
        return []
    listing = ("status", "--porcelain", "-z", "-uall", "--no-renames")
    status = git(home.top, "--no-optional-locks", *listing, "--", ".", f":(exclude,literal){home.prefix}{FOLDER}")
    steps = list(_steps(run))
    return [entry[3:] for entry in fields(status) if any(_may_date_from(home.top / entry[3:], *step) for step in steps)]


def _steps(run: Run) -> Iterator[tuple[float, float]]:
    began: dict[str, float] = {}
    for event in JournalReader(run.folder.journal).read():
        if isinstance(event, ev.TreeBefore) and run.header.nodes[event.node].kind == "step":
            began.setdefault(event.node, event.at)
        elif isinstance(event, ev.TreeAfter) and event.node in began:
            yield began.pop(event.node), event.at


def _may_date_from(path: Path, began: float, ended: float) -> bool:
    """Of a file that is gone, its folder tells only the latest that it can have been."""
    witness = next(one for one in (path, *path.parents) if os.path.lexists(one))
    return began <= (at := witness.lstat().st_ctime) and (at <= ended or witness != path)
