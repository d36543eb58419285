"""Runs Node.js and npm, away from any project, whose files could otherwise choose their version or settings."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import startable, which
from specflow_ls.text import one_line
from specflow_ls.workspace.reading import read_bytes

_ANSWER_SECONDS = 120


class Node(NamedTuple):
    path: str  # past any version manager's launcher, which would choose by the agent's folder
    version: str

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])


def find_node() -> Node | None:
    if (node := which("node")) is None:
        return None
    said = output_of([node, "-p", "process.versions.node + ' ' + process.execPath"], "node")
    version, _, path = said.rpartition("\n")[2].partition(" ")
    if not version.partition(".")[0].isdecimal():
        raise Refusal(f"{node} does not answer as Node.js does. It said: {one_line(said)}")
    return Node(path, version)


def output_of(argv: list[str], name: str, *, timeout: float | None = _ANSWER_SECONDS) -> str:
    nowhere = Path(Path.cwd().anchor)
    try:
        result = subprocess.run(
            startable([os.path.abspath(argv[0]), *argv[1:]], nowhere),
            cwd=nowhere,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except OSError as error:
        raise Refusal(f"{name} could not be started: {error.strerror}.", "unavailable") from error
    except subprocess.TimeoutExpired as error:
        raise Refusal(f"{name} did not answer within {timeout} s.", "unavailable") from error
    if result.returncode:
        raise Refusal(f"{name} exited with code {result.returncode}: {one_line(result.stderr or result.stdout, 600)}")
    return result.stdout.strip()


def manifest_of(folder: Path) -> dict[str, Any]:
    """Empty if there is none that npm could read."""
    try:
        manifest = json.loads(read_bytes(folder / "package.json"))
    except (OSError, ValueError, RecursionError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def programs_of(package: Path) -> dict[str, str]:
    """Each program's file in an installed package, by the program's name."""
    programs = manifest_of(package).get("bin")
    return {package.name: programs} if isinstance(programs, str) else programs if isinstance(programs, dict) else {}
