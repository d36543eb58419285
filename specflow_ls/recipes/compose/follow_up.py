"""A further goal for a branch that Compose has delivered."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath

from specflow_ls.recipes.compose.progress import Progress
from specflow_ls.recipes.compose.workflow import GOAL
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, list_runs
from specflow_ls.runs.trees import trees_of
from specflow_ls.syntax.tree import text_at
from specflow_ls.workflow.front_matter import FrontMatter
from specflow_ls.workflow.spec_document import SpecDocument
from specflow_ls.workspace.git import branches
from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.repository import Repository
from specflow_ls.workspace.layout import Workspace


def delivered_branch(workspace: Workspace, repository: Repository, names: list[str], folder: str) -> str | None:
    """The first of these that is a branch, if it was delivered. Any other branch of that name is somebody's own."""
    listing = git(repository.top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").stdout
    present = os.fsdecode(listing).split("\n")
    branch = next((name for name in names if name in present), None)
    if branch is None or branch in branches.TRUNKS:
        return None
    by_runs = (run.header.checkout.branch for run in _deliveries(workspace) if run.header.checkout)
    return branch if _spec_says_delivered(repository, branch, folder) or branch in by_runs else None


def next_spec(repository: Repository, branch: str, stem: str, folder: str, top: Path | None) -> str:
    """The first name that no spec has, on the branch or in the tree at `top`."""
    return next(
        name
        for name in chain([stem], (f"{stem}-{number}" for number in count(2)))
        if _text_on(repository, branch, path := _spec_path(repository, folder, name)) is None
        and not (top and os.path.lexists(top / path))
    )


def is_in_head(repository: Repository, branch: str) -> bool:
    return not git(
        repository.top, "merge-base", "--is-ancestor", f"refs/heads/{branch}", "HEAD", codes=(0, 1)
    ).returncode


def left_by_delivery(workspace: Workspace, tree: Repository) -> set[str]:
    """What the last delivery from this tree left out of its commit. A tracked file that has changed since is work."""
    with suppress(Refusal):  # its snapshots may be gone
        if run := next((run for run in _deliveries(workspace) if trees_of(run).main.top == tree.top), None):
            progress = Progress(run)
            tracked = fields(git(tree.top, "ls-files", "-z"))
            changed = fields(progress.repository.git("diff", "--name-only", "--no-renames", "-z", progress.now, "--"))
            return {*progress.left_behind} - {*tracked}.intersection(changed)
    return set()


def _deliveries(workspace: Workspace) -> Iterator[Run]:
    """Newest first. Other workflows have a goal too."""
    for run in list_runs(workspace):
        is_compose = GOAL in run.header.variables and {"compare", "review"} <= {*run.header.nodes}
        if is_compose and run.status == "success" and not run.header.rehearsal:
            yield run


def _spec_says_delivered(repository: Repository, branch: str, folder: str) -> bool:
    """In a worktree that the person made, the spec is named after its goal and not after the branch."""
    ref, own = f"refs/heads/{branch}", _spec_path(repository, folder, branch)
    place = _spec_path(repository, folder, "any").parent.as_posix()
    search = ("--literal-pathspecs", "grep", "-lzF", "--no-color", "-e", branch, ref, "--", place)
    naming = (found.removeprefix(f"{ref}:") for found in fields(git(repository.top, *search, codes=(0, 1))))
    for path in chain([own], map(PurePosixPath, naming)):
        front = SpecDocument(_text_on(repository, branch, path) or "").front
        if not isinstance(front, FrontMatter) or text_at(front.root, "status") != "delivered":
            continue
        if path == own or text_at(front.root, "branch") == branch:
            return True
    return False


def _spec_path(repository: Repository, folder: str, name: str) -> PurePosixPath:
    return PurePosixPath(repository.prefix, Path(folder).as_posix(), f"{name}.md")


def _text_on(repository: Repository, branch: str, path: PurePosixPath) -> str | None:
    found = git(repository.top, "cat-file", "blob", f"refs/heads/{branch}:{path}", codes=(0, 128))
    return None if found.returncode else found.stdout.decode("utf-8-sig", "replace")
