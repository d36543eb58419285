"""Whether a run has a live runner, and how to reach it.

The lock says that it lives. `runner.json`, which only the user can read, says where it listens.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass

from specflow_ls.runs.durable import write_whole
from specflow_ls.runs.folder import RunFolder

_ENDPOINT_BYTES = 1024


@dataclass(frozen=True)
class Endpoint:
    pid: int
    port: int
    token: str
    trouble: str | None = None  # why the journal cannot be written, which the journal cannot say


def announce(folder: RunFolder, endpoint: Endpoint) -> None:
    write_whole(folder.endpoint, _encode(endpoint), 0o600)


def amend(folder: RunFolder, endpoint: Endpoint) -> None:
    """Overwrites in place, which works on a full disk."""
    with suppress(OSError), folder.endpoint.open("r+b", buffering=0) as file:
        file.write(_encode(endpoint))


def announced(folder: RunFolder) -> Endpoint | None:
    """A runner that was killed leaves this behind."""
    try:
        return Endpoint(**json.loads(folder.endpoint.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def is_alive(folder: RunFolder, endpoint: Endpoint) -> bool:
    # Most runs have no endpoint, and so never pay for these imports.
    import psutil
    from filelock import FileLock, Timeout

    if not psutil.pid_exists(endpoint.pid):
        return False  # and the lock is left alone, where another observer could take our probe for a runner
    try:
        with FileLock(folder.lock, timeout=0):
            return False
    except Timeout:
        return True
    except OSError:
        return False


def has_lost_its_files(folder: RunFolder, pid: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        is_running = psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        return is_running and not all(path.exists() for path in (folder.journal, folder.endpoint, folder.lock))
    return False


def _encode(endpoint: Endpoint) -> bytes:
    return json.dumps(asdict(endpoint)).encode().ljust(_ENDPOINT_BYTES)
