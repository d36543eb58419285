"""The files that make up a design: all that its frames can load, and what a React project needs to run."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from specflow_ls.designer.projects import OWN_FOLDER, DesignProject
from specflow_ls.designer.skipping import HIDDEN, PACKAGES, SPECIAL
from specflow_ls.refusal import Refusal
from specflow_ls.text import quoted
from specflow_ls.workspace.reading import MB, read_bytes

_MOST_FILES, _MOST_BYTES = 20_000, 1024 * MB
_LEADS_OUT = "A link out of the design, or to a hidden file"
_LOOP = "A link to a folder that holds it"
_BUILT = "Build output"
# Hidden, but a build may read them, and they are no place for a key. `.env` and `.npmrc` are.
_SETTINGS = re.compile(r"\.(?:(?:babel|postcss|swc|browserslist|nvm)rc(?:\.\w+)?|node-version|gitignore)")
_PACKAGE = re.compile(rb"node_modules/((?:@\w[\w.-]*/)?\w[\w.-]*)")
_MAY_LOAD = (".html", ".htm", ".css", ".js", ".mjs")


@dataclass
class Contents:
    """Names are from the project's top. A link that stays inside the design stands for what it leads to."""

    files: dict[str, Path] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # with the reason
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)


def read_contents(project: DesignProject) -> Contents:
    reader = _Reader(project)
    try:
        reader.add_folder("", (project.file(""),))
        if not project.is_react:
            reader.add_loaded_packages()
    except OSError as error:
        raise Refusal(
            f"The design cannot be copied whole, since {quoted(str(error.filename))} cannot be read: {error.strerror}."
        ) from error
    return reader.found


class _Reader:
    def __init__(self, project: DesignProject) -> None:
        self.found = Contents()
        self._project = project
        self._has_build = project.is_react
        self._entries = self._bytes = 0

    def add_folder(self, prefix: str, way: tuple[Path, ...]) -> None:
        """`way` has the real folders that lead to it, and itself."""
        for path in sorted(way[-1].iterdir()):
            name = prefix + path.name
            if path.name == ".git" or name == OWN_FOLDER:
                continue
            if _SETTINGS.fullmatch(path.name) and path.is_file() and not path.is_symlink():
                self._add_file(name, path)
            elif path.name.startswith("."):
                self._skip(name, path, HIDDEN)
            elif path.name == "node_modules":
                self._skip(name, path, PACKAGES)
            elif name == "dist" and self._has_build:
                self._skip(name, path, _BUILT)
            else:
                self._add(name, path, way)

    def add_loaded_packages(self) -> None:
        """Nothing installs an HTML project's packages again, so those that its files name are a part of it."""
        top = self._project.file("")
        if not (top / "node_modules").is_dir():
            return
        texts = (read_bytes(path, _MOST_BYTES) for path in self.found.files.values() if path.suffix in _MAY_LOAD)
        for name in sorted({f"node_modules/{name.decode()}" for text in texts for name in _PACKAGE.findall(text)}):
            if os.path.exists(top / name):
                self._add(name, top / name, (top,))
                self.found.skipped["node_modules/"] = f"{PACKAGES}, except those that the design loads"

    def _add(self, name: str, path: Path, way: tuple[Path, ...]) -> None:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(way[0]) or any(part[0] == "." for part in real.relative_to(way[0]).parts):
            self._skip(name, path, _LEADS_OUT)
        elif any(folder.is_relative_to(real) for folder in way):
            self._skip(name, path, _LOOP)
        elif real.is_dir():
            self._count(0)
            self.add_folder(f"{name}/", (*way, real))
        elif real.is_file():
            self._add_file(name, real)
        else:
            self._skip(name, path, SPECIAL)

    def _add_file(self, name: str, real: Path) -> None:
        self._count((status := real.stat()).st_size)
        self.found.files[name], self.found.stamps[name] = real, (status.st_mtime_ns, status.st_size)

    def _skip(self, name: str, path: Path, why: str) -> None:
        self.found.skipped[name + "/" * os.path.isdir(path)] = why

    def _count(self, size: int) -> None:
        self._entries, self._bytes = self._entries + 1, self._bytes + size
        if self._entries > _MOST_FILES or self._bytes > _MOST_BYTES:
            raise Refusal(
                f"The design is larger than a hand-over's limit of {_MOST_FILES:,} files and folders, or 1 GB. "
                "Move what it does not need out of its folder."
            )
