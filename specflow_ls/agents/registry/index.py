"""The ACP registry: its index, kept for offline use, and how to start one of its agents."""

import hashlib
import os
import platform
import sys
import time
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from specflow_ls.agents.registry.download import download, install_archive
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import which
from specflow_ls.text import listed, quoted, suggestion
from specflow_ls.workspace.agent_cache import cache_folder

_INDEX_URL = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
_FRESH_SECONDS = 24 * 3600
_LARGEST_INDEX = 16 * 1024 * 1024


class _Way(BaseModel):
    args: list[str] = []
    env: dict[str, str] = {}


class _Package(_Way):
    package: str


class _Binary(_Way):
    archive: str
    cmd: str
    sha256: str | None = None


class _Distribution(BaseModel):
    npx: _Package | None = None
    uvx: _Package | None = None
    binary: dict[str, _Binary] = {}


class Listing(BaseModel):
    id: str
    name: str = ""
    version: str = ""
    description: str = ""
    distribution: _Distribution


class _Index(BaseModel):
    agents: list[Any]


def listings(*, max_age: float = _FRESH_SECONDS) -> dict[str, Listing]:
    """Fetches the index if the kept one is older than `max_age` seconds. If that fails, the kept one serves."""
    url = os.environ.get("SPECFLOW_REGISTRY_URL") or _INDEX_URL
    kept = cache_folder() / f"registry-{_digest(url)}.json"
    index = None
    with suppress(OSError, ValidationError):
        index = _Index.model_validate_json(kept.read_bytes())
    if index is None or time.time() - kept.stat().st_mtime > max_age:
        try:
            with download(url, kept.parent, _LARGEST_INDEX) as file:
                index = _Index.model_validate_json(file.read_bytes())
                file.replace(kept)
        except (Refusal, ValidationError) as error:
            if index is None:
                cause = error if isinstance(error, Refusal) else f"{url} did not give a registry index."
                raise Refusal(f"The ACP registry is out of reach, and no copy is kept. {cause}") from None
    found = {}
    for entry in index.agents:
        with suppress(ValidationError):  # one odd entry must not hide the rest
            listing = Listing.model_validate(entry)
            found[listing.id] = listing
    return found


def find_listing(registry_id: str, *, may_update: bool = True) -> Listing:
    known = listings(max_age=_FRESH_SECONDS if may_update else float("inf"))
    if registry_id not in known:
        known = listings(max_age=0)  # it may be new
    if registry_id not in known:
        raise Refusal(f"The ACP registry has no agent {quoted(registry_id)}. {suggestion(registry_id, known)}")
    return known[registry_id]


def usable_command(registry_id: str, *, may_update: bool) -> tuple[list[str], dict[str, str]]:
    """That of the listed version, or of the last one that worked if the listed one cannot be had."""
    last_used = cache_folder() / "used" / f"{_digest(registry_id)}.json"
    listing = find_listing(registry_id, may_update=may_update)
    try:
        command = command_of(listing)
    except Refusal:
        with suppress(OSError, ValidationError):
            return command_of(Listing.model_validate_json(last_used.read_bytes()))
        raise
    with suppress(OSError):
        last_used.parent.mkdir(exist_ok=True)
        last_used.write_text(listing.model_dump_json(), "utf-8")
    return command


def command_of(listing: Listing) -> tuple[list[str], dict[str, str]]:
    """The command line and environment. A binary is downloaded the first time."""
    ways = listing.distribution
    if binary := ways.binary.get(_platform()):
        folder = (
            cache_folder() / "binaries" / _digest(f"{listing.id} {listing.version} {binary.archive} {binary.sha256}")
        )
        return [str(install_archive(binary.archive, binary.sha256, binary.cmd, folder)), *binary.args], binary.env
    launchers = {name: way for name, way in (("npx", ways.npx), ("uvx", ways.uvx)) if way}
    for name, way in launchers.items():
        if program := which(name):
            return [program, *(["--yes"] if name == "npx" else []), way.package, *way.args], way.env
    if launchers:
        raise Refusal(f"Agent {quoted(listing.id)} is started with {' or '.join(launchers)}, which is not on PATH.")
    others = f" It has builds for {listed(ways.binary)}." if ways.binary else ""
    raise Refusal(f"The registry has no build of {quoted(listing.id)} for {_platform()}.{others}")


def origin_of(listing: Listing) -> str:
    """For people: where `command_of` gets it."""
    ways = listing.distribution
    if binary := ways.binary.get(_platform()):
        return binary.archive
    packages = [f"{place} ({way.package})" for place, way in (("npm", ways.npx), ("PyPI", ways.uvx)) if way]
    return " or ".join(packages) or "the registry"


def _platform() -> str:
    machine = platform.machine().lower()
    system = "windows" if sys.platform == "win32" else sys.platform
    return f"{system}-{ {'amd64': 'x86_64', 'arm64': 'aarch64'}.get(machine, machine) }"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
