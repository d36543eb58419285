"""Tells the user's own runs from those that came with a clone, whose journals could name any command or path.

Specflow has git ignore every run, so one that git tracks was put there by a commit. Nothing is stored to tell them
apart: a clone could bring that too, and it would not survive a new folder name or a new home.
"""

import shlex
from contextlib import suppress

from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import RunFolder, prepare_folder, run_ids
from specflow_ls.workspace.git.command import GitError
from specflow_ls.workspace.git.enclosing import tracked_names
from specflow_ls.workspace.layout import Workspace


def own_run_ids(workspace: Workspace) -> list[str]:
    ids, tracked = run_ids(workspace), set[str]()
    with suppress(GitError):  # they can be looked at all the same, and `claim` has git's words
        tracked = tracked_names(workspace.runs) if ids else tracked
    return [run_id for run_id in ids if run_id.casefold() not in tracked]


def claim(folder: RunFolder) -> None:
    """Call before acting on a stored run. It refuses one that is not the user's, and makes the others fit to write."""
    if folder.owner.id.casefold() in tracked_names(folder.workspace.runs):
        raise Refusal(
            f"Run {folder.id} came with the repository: git tracks its files. It could run any command, so it can "
            "only be looked at. If it is yours, or you have read and trust it, take it out of git first: "
            f"git rm -r --cached {shlex.quote(str(folder.owner.path))}",
            "untrusted",
        )
    try:
        prepare_folder(folder)
    except OSError as error:
        raise Refusal(
            f"Run {folder.id} cannot be stored in {folder.workspace.runs}: {error.strerror}.", "storage"
        ) from error
