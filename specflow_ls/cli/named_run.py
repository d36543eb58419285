"""The run that a command line names."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from specflow_ls.cli.parser import LAST
from specflow_ls.cli.workspace import current_workspace
from specflow_ls.engine.addresses import Address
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


def run_and_node(arguments: Namespace, *, expects_node: bool = False) -> tuple[Run, Address | None]:
    """One word is a run, or else a node of the last run. `expects_node`: so is a word that is neither."""
    word, folder = arguments.run, None
    if arguments.node is not None or word == LAST:
        run = named_run(arguments)
        return run, None if arguments.node is None else run.address(arguments.node)
    with suppress(Refusal):
        folder = named_folder(arguments)
    if folder and len(word) >= SHORTEST_TELLING_PREFIX:
        return open_run(folder), None
    last = open_run(find_among(workspaces_with_runs(), LAST))
    is_like_an_id = len(word) >= SHORTEST_TELLING_PREFIX and not word.strip("0123456789abcdef-")
    if word in last.record.nodes or "/" in word or (expects_node and not folder and not is_like_an_id):
        return last, last.address(word)
    return named_run(arguments), None
