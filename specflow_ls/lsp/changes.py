"""Shows what a run or one activation changed."""

from pathlib import Path
from typing import Any

from anyio.to_thread import run_sync
from pydantic import Field, StrictBool

from specflow_ls.engine.addresses import Address
from specflow_ls.engine.naming import shown_address
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.changes import Which, all_changes, changes_of, patch_of, text_of
from specflow_ls.runs.observe import Run
from specflow_ls.runs.status import describe_change
from specflow_ls.runs.trees import trees_of
from specflow_ls.service.arguments import OfRun
from specflow_ls.workspace.local_files import PRIVATE_FILE
from specflow_ls.workspace.writing import replace_file


class ShowChanges(OfRun):
    """Without a node, of the whole run."""

    node: Address | None = None
    activation: int | None = None
    total: StrictBool = False
    pick: StrictBool = False


class FileVersion(OfRun):
    blob: str = Field(pattern=r"^(clean|[0-9a-f]{40,64})$")


async def show_changes(server: Server, run: Run, argument: ShowChanges) -> dict[str, Any]:
    node, activation = argument.node or (run.header.attempt.node if run.header.attempt else None), argument.activation
    if argument.pick and node and activation is None and not run.record.is_container(node):
        argument = argument.model_copy(update={"total": True})  # as the lens of a step outside any call
    which: Which = activation
    if argument.total and (node is None or activation is not None):
        raise Refusal('"total" is for all the activations of a node. Name a node, and no activation.', "invalid-input")
    if node is not None:
        count = run.node_called(node).activations
        which = "all" if argument.total and count > 1 else activation
        changes = await run_sync(changes_of, run, node, which)
        activation = None if which == "all" else activation or count
    elif activation is None:
        changes = await run_sync(all_changes, run)
    else:
        raise Refusal("An activation needs its node. Name that too.", "invalid-input")
    if not server.client_can("experimental", "specflow", "diff"):
        patch = await run_sync(patch_of, run, node, which)
        name = f"{node.replace('/', '.')}.{activation or 'all'}.diff" if node else "run.diff"
        show_text(server, run, name, patch.text)
    shown = node and shown_address(run.record, node)
    return {"runId": run.id, "nodeId": shown, "activation": activation, "changes": list(map(describe_change, changes))}


async def file_version(run: Run, argument: FileVersion) -> str:
    run.check_has_snapshots()
    return await run_sync(lambda: text_of(trees_of(run).history, argument.blob))


def show_text(server: Server, run: Run, name: str, text: str) -> Path:
    """In a file that is kept with the run."""
    replace_file(run.folder.workspace.root, path := run.folder.path / name, text.encode(), mode=PRIVATE_FILE)
    server.spawn(server.show_file(path))
    return path
