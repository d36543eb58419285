"""Keeps a copy of each ACP adapter that an agent file starts with npx, at the version that it names.

npx itself would download within the agent's time to start, ask the registry at every start, and keep a download
from which the large program is missing.
"""

import logging
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from specflow_ls.agents.registry.npm import Node, find_node, output_of, programs_of
from specflow_ls.refusal import Refusal
from specflow_ls.system.programs import which
from specflow_ls.workspace.agent_cache import cache_folder
from specflow_ls.workspace.known_agents import ADAPTERS, Adapter, npx_call

# Nothing else: an alias or an address after the name would be another package.
_EXACT_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){2}")


@dataclass(frozen=True)
class Copy:
    adapter: Adapter
    version: str
    args: tuple[str, ...] = ()

    @property
    def spec(self) -> str:
        return f"{self.adapter.program.package}@{self.version}"

    @property
    def folder(self) -> Path:
        return cache_folder().absolute() / "adapters" / f"{self.adapter.program.command}-{self.version}"

    @property
    def is_there(self) -> bool:
        return self.folder.is_dir()

    def check_tools(self) -> Node:
        """Refuses a machine that can neither run it nor fetch it."""
        adapter, node = self.adapter, find_node()
        needs = f"The ACP adapter of {adapter.title} needs Node.js {adapter.node} or newer"
        if node is None or node.major < adapter.node:
            found = f"{node.path} is version {node.version}" if node else "there is no node on PATH"
            raise Refusal(f"{needs}, but {found}. Install it from https://nodejs.org, and try again.")
        if not self.is_there and which("npm") is None:
            raise Refusal(f"{needs} with npm, but there is no npm on PATH. Install npm, and try again.")
        return node

    def command(self) -> list[str]:
        """Downloads it the first time."""
        node = self.check_tools()
        if not self.is_there:
            try:
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{self.folder}.lock"):
                    if not self.is_there:
                        self._install(node)
            except (OSError, Refusal) as error:
                raise Refusal(f"{self.spec} could not be installed. {error}", "unavailable") from error
        return [node.path, self._script_in(self.folder), *self.args]

    def _install(self, node: Node) -> None:
        """`folder` appears whole or not at all."""
        logging.getLogger(__name__).warning("Downloading %s with npm. This happens once.", self.spec)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            (fresh := Path(scratch, "adapter")).mkdir()
            flags = ["--ignore-scripts", "--include=optional", "--no-audit", "--no-fund", "--loglevel=error"]
            npm = which("npm") or "npm"
            output_of([npm, "install", f"--prefix={fresh}", *flags, self.spec], "npm", timeout=None)
            # The agent's program is an optional package, and npm passes over one that it fails to fetch.
            probe = [node.path, self._script_in(fresh), self.adapter.own_interface, self.adapter.version_flag]
            output_of(probe, f"Its copy of {self.adapter.title}")
            fresh.rename(self.folder)

    def _script_in(self, folder: Path) -> str:
        package = folder / "node_modules" / self.adapter.program.package
        if (script := programs_of(package).get(self.adapter.program.command)) is None:
            raise Refusal(f"{folder} lacks the program of {self.spec}. Delete that folder, and try again.")
        return str(package / script)


def copy_for(argv: Sequence[str], env: Mapping[str, str]) -> Copy | None:
    """None leaves the entry to npx: it has its own Node.js or npm settings, or a version older than the tested one."""
    has_own_tools = any(name.upper() == "PATH" or name.lower().startswith("npm_config_") for name in env)
    if has_own_tools or argv[0] not in ("npx", which("npx")) or (call := npx_call(argv[1:])) is None:
        return None
    adapter = next((one for one in ADAPTERS if one.program.package == call.package), None)
    if adapter and _EXACT_VERSION.fullmatch(call.version) and _numbers(call.version) >= _numbers(adapter.version):
        return Copy(adapter, call.version, call.args)
    return None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
