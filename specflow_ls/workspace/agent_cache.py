"""The per-user cache of what agents offer. The editor reads it, since opening a file starts no agent."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from specflow_ls.system.files import write_atomically
from specflow_ls.workflow.agent_capabilities import AgentCapabilities
from specflow_ls.workflow.agent_file import AgentEntry
from specflow_ls.workspace.layout import FOLDER


def cache_folder() -> Path:
    """Beside the original Specflow's files, in a folder of our own."""
    return Path(os.environ.get("SPECFLOW_AGENT_CACHE_DIR") or Path.home() / FOLDER / "cache" / "agents", "specflow-ls")


def offer_file(root: Path, entry: AgentEntry) -> Path:
    """An agent's modes and models depend on its entry and on the project, so a change of either is a miss."""
    key = hashlib.sha256(os.fsencode(root) + ascii(entry.model_dump(exclude_defaults=True)).encode()).hexdigest()
    return cache_folder() / "offers" / f"{key[:32]}.json"


def read_offer(file: Path) -> AgentCapabilities | None:
    with suppress(OSError, ValueError):
        return AgentCapabilities.model_validate_json(file.read_bytes())
    return None


def store_offer(file: Path, offer: AgentCapabilities) -> None:
    """A cache that cannot be written is no reason to fail."""
    if read_offer(file) != offer:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, offer.model_dump_json().encode(), sync=False)


def has_counted_tokens(offer: Path, model: str | None) -> bool:
    """In any earlier run of the agent with that offer file, since a usage limit may be in force from a run's start."""
    return _counting_mark(offer, model).exists()


def note_counted_tokens(offer: Path, model: str | None) -> None:
    with suppress(OSError):
        (mark := _counting_mark(offer, model)).parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def _counting_mark(offer: Path, model: str | None) -> Path:
    return cache_folder() / "counting" / f"{offer.stem}-{hashlib.sha256(ascii(model).encode()).hexdigest()[:16]}"
