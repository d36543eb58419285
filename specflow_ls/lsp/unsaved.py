"""Files that are about to change on disk while the editor holds other text for them.

Such a buffer would not reload, and saving it later would bring back what was undone. Saved first, its edits are
merged like any others.
"""

from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.lsp.dialogs import confirm
from specflow_ls.lsp.documents import path_of
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.restore_report import RestoreReport, changing_paths
from specflow_ls.text import BOM, listed
from specflow_ls.workspace.reading import read_text

_SAVE = "Save and go on"


async def check_saved(server: Server, run: Run, report: RestoreReport) -> None:
    if unsaved := await _unsaved(server, run, report):
        names = listed([*unsaved.values()])
        raise Refusal(
            f"Nothing was changed, since these files have unsaved edits: {names}. Save or discard them first."
        )


async def save_first(server: Server, run: Run, report: RestoreReport) -> bool:
    """False if the person cancels."""
    if server.client_can("experimental", "specflow", "unsaved"):
        if not (unsaved := await _unsaved(server, run, report)):
            return True
        lines = [*unsaved.values(), "", "Saved edits stay, unless they are in conflict and you use force."]
        if not await confirm(server, "Files that are about to change have unsaved edits.", lines, [_SAVE]):
            return False
        await server.protocol.send_request_async("specflow/save", {"uris": [*unsaved]})
    await check_saved(server, run, report)
    return True


async def _unsaved(server: Server, run: Run, report: RestoreReport) -> dict[str, str]:
    """Their names, by URI."""
    if server.client_can("experimental", "specflow", "unsaved"):
        uris = await server.protocol.send_request_async("specflow/unsaved", {})
        edited = {uri: path_of(uri) for uri in uris or () if isinstance(uri, str)}
    else:
        documents = [*server.documents.values()]
        edited = await run_sync(lambda: {one.uri: one.path for one in documents if not _is_on_disk(one.path, one.text)})
    changing = await run_sync(changing_paths, run, report) if edited else {}
    return {uri: changing[path] for uri, path in edited.items() if path in changing}


def _is_on_disk(path: Path, text: str) -> bool:
    with suppress(OSError, Refusal):
        return read_text(path, errors="replace").lstrip(BOM).splitlines() == text.lstrip(BOM).splitlines()
    return not path.exists()  # a buffer outlasts the file that an undo has removed
