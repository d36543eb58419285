"""A further goal for a branch that Compose has delivered."""

import os
from itertools import chain, count
from pathlib import Path, PurePosixPath

from specflow_ls.recipes.compose.workflow import GOAL
from specflow_ls.runs.observe import list_runs
from specflow_ls.syntax.tree import text_at
from specflow_ls.workflow.front_matter import FrontMatter
from specflow_ls.workflow.spec_document import SpecDocument
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.command import git
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.layout import Workspace


def is_delivered(workspace: Workspace, repository: Repository, branch: str, folder: str) -> bool:
    """Its spec says so, or else the run that made it. Any other branch of that name is somebody's own."""
    if branch in branches.TRUNKS or not branches.commit_of(repository, f"refs/heads/{branch}"):
        return False
    front = SpecDocument(_spec_on(repository, branch, folder, branch) or "").front
    if isinstance(front, FrontMatter) and text_at(front.root, "status") == "delivered":
        return True
    runs = (run for run in list_runs(workspace) if run.status == "success" and GOAL in run.header.variables)
    return any(run.header.checkout and run.header.checkout.branch == branch for run in runs)


def next_spec(repository: Repository, branch: str, folder: str, top: Path | None) -> str:
    """The first name that no spec has, on the branch or in the tree at `top`."""
    return next(
        name
        for name in chain([branch], (f"{branch}-{number}" for number in count(2)))
        if _spec_on(repository, branch, folder, name) is None
        and not (top and os.path.lexists(top / repository.prefix / folder / f"{name}.md"))
    )


def is_in_head(repository: Repository, branch: str) -> bool:
    return not git(
        repository.top, "merge-base", "--is-ancestor", f"refs/heads/{branch}", "HEAD", codes=(0, 1)
    ).returncode


def _spec_on(repository: Repository, branch: str, folder: str, name: str) -> str | None:
    path = PurePosixPath(repository.prefix, Path(folder).as_posix(), f"{name}.md")
    found = git(repository.top, "cat-file", "blob", f"refs/heads/{branch}:{path}", codes=(0, 128))
    return None if found.returncode else found.stdout.decode("utf-8-sig", "replace")
