"""Notices a change to the files that an agent may only read. Its shell can make one, whatever their modes are."""

from pathlib import Path

from anyio.to_thread import run_sync

from specflow_ls.agents.turn import Listener
from specflow_ls.text import listed
from specflow_ls.workspace.file_times import changed_since, files_changed_since


async def warn_if_changed(folder: Path, since_ns: int, listener: Listener) -> None:
    if await run_sync(changed_since, folder, since_ns):
        names = await run_sync(sorted, files_changed_since(folder, since_ns))
        listener.warn(
            "The read-only copy that the run was given changed during this turn, and later steps get it as it is now"
            + (f": {listed(names)}." if names else ".")
        )
