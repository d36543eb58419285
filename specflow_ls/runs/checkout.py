"""Chooses the branch and the linked worktree of a run whose workflow says `workspace: worktree`."""

import os
from itertools import chain, count
from pathlib import Path

from specflow_ls.engine.events import Checkout
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import list_runs
from specflow_ls.runs.trees import repository_of
from specflow_ls.text import quoted
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.layout import Workspace
from specflow_ls.workspace.writing import check_writable


def choose_checkout(workspace: Workspace, branch: str | None, stem: str) -> Checkout:
    """Changes nothing. Without `branch`: the linked worktree that the workspace is in, or a new branch like `stem`."""
    repository = repository_of(workspace)
    if branch is None:
        here = branches.worktree_around(repository, repository.top)
        branch = here.branch if here and here.branch and here.may_be_reused else _free_branch(repository, stem)
    if not branches.is_branch_name(repository, branch):
        raise Refusal(f"{quoted(branch)} cannot name a branch.", "invalid-input")
    if branch in branches.TRUNKS:
        raise Refusal(
            f"A run with a worktree of its own never works on {branch}. Name another branch.", "invalid-input"
        )
    holder = next((one for one in branches.worktrees_of(repository) if one.branch == branch), None)
    if holder and not holder.is_linked:
        raise Refusal(f"The branch {quoted(branch)} is in your main checkout. Name another.", "invalid-input")
    is_new = holder is None or not holder.path.exists()
    path = holder.path if holder and not is_new else branches.folder_for(repository, branch)
    if is_new:
        check_writable(repository.top, path.parent)
    if is_new and os.path.lexists(path):
        raise Refusal(f"{path} is in the way of the branch {quoted(branch)}. Name another branch.", "invalid-input")
    tip = branches.commit_of(repository, f"refs/heads/{branch}")
    if (base := tip or branches.commit_of(repository, "HEAD")) is None:
        raise Refusal("The repository has no commit yet, and a branch needs one to begin at.")
    # Relative, so that it survives a move of the project.
    stored = Path(os.path.relpath(path, workspace.root)) if path.is_relative_to(repository.top) else path
    return Checkout(path=stored.as_posix(), branch=branch, base=base, is_new=is_new, is_branch_new=tip is None)


def check_may_restore(workspace: Workspace, checkout: Checkout) -> None:
    """A run's branch may be in a worktree that a person has made, and works in."""
    top = (workspace.root / checkout.path).resolve()
    if workspace.root.resolve().is_relative_to(top) or top.parent.name != branches.FOLDER:
        raise Refusal(
            f'The branch {quoted(checkout.branch)} is in your own worktree, where "restore" could take back what you '
            "save meanwhile. Remove that key, or start the run on another branch.",
            "invalid-input",
        )


def reserve(workspace: Workspace, checkout: Checkout) -> None:
    """The runner makes the worktree itself, since its `setup` may take long."""
    repository = repository_of(workspace)
    if checkout.is_new:
        branches.ignore_folder(repository)
        if branches.commit_of(repository, f"refs/heads/{checkout.branch}") is None:
            branches.create_branch(repository, checkout.branch, checkout.base)


def check_vacant(workspace: Workspace, checkout: Checkout, leaving: str | None = None) -> None:
    """Two runs on one branch would each take the other's work for its own. `leaving` is about to be stopped."""
    for run in (one for one in list_runs(workspace) if one.id != leaving):
        if run.header.checkout and run.header.checkout.branch == checkout.branch and not run.finished:
            raise Refusal(
                f"Run {run.id} works on the branch {quoted(checkout.branch)}, and is {run.status}. "
                "Finish or stop it first."
            )


def _free_branch(repository: Repository, stem: str) -> str:
    stem = stem if branches.is_branch_name(repository, stem) else "run"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if branches.is_free(repository, name))
