"""The run that a command line names."""

from argparse import Namespace
from pathlib import Path

from specflow_ls.cli.workspace import current_workspace
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run, find_among, open_run
from specflow_ls.runs.owners import owners_of
from specflow_ls.runs.store.folder import RunFolder, run_ids
from specflow_ls.text import quoted
from specflow_ls.workspace.layout import Workspace

SHORTEST_TELLING_PREFIX = 4  # "1" or "add" may well begin a run's id by chance


def workspaces_with_runs() -> list[Workspace]:
    """The owner of a worktree comes last, so that a search that fails names it."""
    here = current_workspace()
    return list(dict.fromkeys([here, *owners_of(Path.cwd(), here)]))


def named_folder(arguments: Namespace) -> RunFolder:
    workspaces = workspaces_with_runs()
    word, missing = getattr(arguments, "in_place_of_run", None) or ("", "")
    ids = (run_id for workspace in workspaces for run_id in run_ids(workspace))
    if len(word) >= SHORTEST_TELLING_PREFIX and any(run_id.startswith(word) for run_id in ids):
        raise Refusal(
            f'{quoted(word)} names a run, so {missing} is missing. If it is the {missing}, put "last" before it.'
        )
    return find_among(workspaces, arguments.run)


def named_run(arguments: Namespace) -> Run:
    return open_run(named_folder(arguments))
