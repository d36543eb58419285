"""Files that are about to change on disk while the editor holds other text for them.

Such a buffer would not reload, and saving it later would bring back what was undone. Saved first, its edits are
merged like any others. Also the files that a gate shows, which the next step reads from disk.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.engine.events import Asked
from specflow_ls.lsp.dialogs import confirm
from specflow_ls.lsp.documents import path_of
from specflow_ls.lsp.server import Server
from specflow_ls.refusal import Refusal
from specflow_ls.runs.observe import Run
from specflow_ls.runs.questions import shown_files
from specflow_ls.runs.restore_report import RestoreReport, changing_paths
from specflow_ls.text import BOM, listed
from specflow_ls.workspace.layout import absolute
from specflow_ls.workspace.reading import read_text

_SAVE, _UNSAVED = "Save and go on", "Go on without saving"


async def check_saved(server: Server, run: Run, report: RestoreReport) -> None:
    _refuse(await _unsaved(server, run, report))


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


async def save_shown(server: Server, run: Run, question: Asked) -> bool:
    """Before an answer, since the person would approve one text and the run would get another. False on a cancel."""
    if not (question.show and server.client_can("experimental", "specflow", "unsaved")):
        return True
    shown = {absolute(file.path): file.name for file in await run_sync(shown_files, run, question)}
    if not (unsaved := _among(await _edited(server), shown)):
        return True
    message = f"The run will not see your unsaved edits in {listed([*unsaved.values()])}."
    if (choice := await confirm(server, message, [], [_SAVE, _UNSAVED])) == _SAVE:
        await server.protocol.send_request_async("specflow/save", {"uris": [*unsaved]})
        _refuse(_among(await _edited(server), shown))
    return choice is not None


def _refuse(unsaved: Mapping[str, str]) -> None:
    if unsaved:
        names = listed([*unsaved.values()])
        raise Refusal(
            f"Nothing was changed, since these files have unsaved edits: {names}. Save or discard them first."
        )


async def _unsaved(server: Server, run: Run, report: RestoreReport) -> dict[str, str]:
    edited = await _edited(server)
    return _among(edited, await run_sync(changing_paths, run, report)) if edited else {}


def _among(edited: Mapping[str, Path | None], names: Mapping[Path, str]) -> dict[str, str]:
    """Their names, by URI."""
    return {uri: names[path] for uri, path in edited.items() if path and path in names}


async def _edited(server: Server) -> Mapping[str, Path | None]:
    if server.client_can("experimental", "specflow", "unsaved"):
        uris = await server.protocol.send_request_async("specflow/unsaved", {})
        return {uri: path_of(uri) for uri in uris or () if isinstance(uri, str)}
    documents = [*server.documents.values()]
    return await run_sync(lambda: {one.uri: one.path for one in documents if not _is_on_disk(one.path, one.text)})


def _is_on_disk(path: Path, text: str) -> bool:
    with suppress(OSError, Refusal):
        return read_text(path, errors="replace").lstrip(BOM).splitlines() == text.lstrip(BOM).splitlines()
    return not path.exists()  # a buffer outlasts the file that an undo has removed
