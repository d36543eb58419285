"""Whether a run has a live runner, and how to reach it.

The lock says that it lives. `runner.json`, which only the user can read, says where it listens.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass

from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.syntax.json_text import load_json
from specflow_ls.system.files import remove_file
from specflow_ls.workspace.local_files import write_private
from specflow_ls.workspace.reading import read_text
from specflow_ls.workspace.writing import check_writable

_ENDPOINT_BYTES = 1024


@dataclass(frozen=True)
class Endpoint:
    pid: int
    port: int
    token: str
    trouble: str | None = None  # why the journal cannot be written, which the journal cannot say


def herald(folder: RunFolder) -> None:
    """Before a runner is started. A change that observers see puts them on the alert for its first events."""
    with suppress(OSError, Refusal):
        os.utime(check_writable(folder.workspace.root, folder.runner_stderr))


def announce(folder: RunFolder, endpoint: Endpoint) -> None:
    write_private(folder.endpoint, _encode(endpoint))


def amend(folder: RunFolder, endpoint: Endpoint) -> None:
    """Overwrites in place, which works on a full disk."""
    with suppress(OSError), folder.endpoint.open("r+b", buffering=0) as file:
        file.write(_encode(endpoint))


def withdraw(folder: RunFolder) -> None:
    remove_file(folder.endpoint)


def announced(folder: RunFolder) -> Endpoint | None:
    """A runner that was killed leaves this behind."""
    try:
        endpoint = Endpoint(**load_json(read_text(folder.endpoint)))
        is_sound = (
            isinstance(endpoint.pid, int) and 0 < endpoint.pid < 2**31 and isinstance(endpoint.trouble, str | None)
        )
    except (OSError, ValueError, TypeError):
        return None
    return endpoint if is_sound else None


def is_alive(folder: RunFolder, endpoint: Endpoint) -> bool:
    # Most runs have no endpoint, and so never pay for these imports.
    import psutil
    from filelock import FileLock, Timeout

    if not psutil.pid_exists(endpoint.pid):
        return False  # and the lock is left alone, where another observer could take our probe for a runner
    try:
        with FileLock(check_writable(folder.workspace.root, folder.lock), timeout=0):
            return False
    except Timeout:
        return True
    except (OSError, Refusal):
        return False


def has_lost_its_files(folder: RunFolder, pid: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        is_running = psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        return is_running and not all(path.exists() for path in (folder.journal, folder.endpoint, folder.lock))
    return False


def _encode(endpoint: Endpoint) -> bytes:
    return json.dumps(asdict(endpoint)).encode().ljust(_ENDPOINT_BYTES)
