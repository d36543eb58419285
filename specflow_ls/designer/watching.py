"""Tells which frames a change on disk concerns."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from specflow_ls.designer.projects import MANIFEST, OWN_FOLDER, DesignProject
from specflow_ls.workspace.layout import stamp

_MOST_FILES = 3000


@dataclass(frozen=True)
class Stamps:
    files: dict[Path, object]
    folders: list[Path]  # that were searched

    def of(self, *paths: Path) -> str:
        return hashlib.sha256(ascii([(path, self.files.get(path)) for path in paths]).encode()).hexdigest()[:12]

    @property
    def styles(self) -> str:
        return self.of(*(path for path in self.files if path.suffix == ".css"))

    def shared(self, pages: set[Path], *, with_styles: bool) -> str:
        """Of all that any frame may load, besides these pages."""
        unloaded = (".md", *[".css"] * (not with_styles))
        others = (path for path in self.files if path not in pages and path.suffix not in unloaded)
        return self.of(*(path for path in others if path.name != MANIFEST and path.parent.name != OWN_FOLDER))


def read_stamps(project: DesignProject) -> Stamps:
    files: dict[Path, object] = {}
    folders = []
    for folder, subfolders, names in os.walk(os.path.realpath(project.folder)):
        subfolders[:] = sorted(
            name for name in subfolders if name == OWN_FOLDER or not (name.startswith(".") or name == "node_modules")
        )
        folders.append(Path(folder))
        files |= {(path := Path(folder, name)): stamp(path) for name in sorted(names) if not name.startswith(".")}
        if len(files) > _MOST_FILES:
            break
    return Stamps(files, folders)
