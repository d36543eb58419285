"""Ignored files: which were there at the start, and which can be made again."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from specflow_ls.workspace.git.command import fields, git
from specflow_ls.workspace.git.contents import folders_above
from specflow_ls.workspace.git.store import Store

# Only names that nobody gives to a folder of source. Virtual environments and Cargo's output mark themselves.
_DISPOSABLE_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache"),
    *(".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
    *(".cache", ".gradle", ".dart_tool", ".stack-work", ".zig-cache"),
}
_DISPOSABLE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
_OUTPUT_FOLDERS = {"build", "_build", "dist", "out", "target", "obj", "coverage", "htmlcov", "deps", "vendor", "Pods"}
_OUTPUT_ENDINGS = (".log", ".o", ".pyc", ".class", ".tsbuildinfo", ".coverage", ".DS_Store")
_MOST_LISTED = 10_000  # a folder with more counts as a whole


def is_disposable_folder(folder: Path) -> bool:
    return folder.name in _DISPOSABLE_FOLDERS or any(os.path.exists(folder / name) for name in _DISPOSABLE_MARKERS)


def is_in_disposable_folder(top: Path, path: str) -> bool:
    return any(is_disposable_folder(top / folder) for folder in PurePosixPath(f"{path}x").parents[:-1])


def looks_generated(path: str) -> bool:
    """A guess, so it never decides whether a file is kept: only whether it holds an old run back from pruning."""
    folders = PurePosixPath(path).parts[:-1]
    return path.endswith(_OUTPUT_ENDINGS) or any(name in _OUTPUT_FOLDERS or ".egg-info" in name for name in folders)


def walk(top: Path, start: str = "") -> Iterator[str]:
    """Every file and link on disk. A folder that is disposable or cannot be read comes whole, with a slash."""
    try:
        with os.scandir(top / start) as found:
            entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in found]
    except (FileNotFoundError, NotADirectoryError):
        return
    except PermissionError:
        yield start
        return
    for name, is_folder in entries:
        if not is_folder:
            yield start + name
        elif is_disposable_folder(top / start / name):
            yield f"{start}{name}/"
        else:
            yield from walk(top, f"{start}{name}/")


@dataclass(frozen=True)
class Beginning:
    """A tree's first snapshot, and what was untracked and ignored then. A folder ends in a slash."""

    tree: str
    ignored: frozenset[str]

    def withholds(self, path: str) -> bool:
        return path in self.ignored or any(f"{folder}/" in self.ignored for folder in (path, *folders_above(path)))


def read_beginning(store: Store, name: str) -> Beginning | None:
    if not (note := store.note("beginnings", f"tree-{name}")).exists():
        return None
    tree, ignored = json.loads(note.read_bytes())
    return Beginning(tree, frozenset(ignored))


def ignored_now(top: Path, except_during: tuple[float, float] | None) -> set[str]:
    """The untracked and ignored paths, but for those that were last changed between two times."""
    ignored = set[str]()
    for path in fields(git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")):
        is_whole = not path.endswith("/") or is_disposable_folder(top / path) or os.path.exists(top / path / ".git")
        inside = [] if is_whole else list(islice(walk(top, path), _MOST_LISTED + 1))
        ignored.update([path] if is_whole or len(inside) > _MOST_LISTED else inside)
    if except_during is None:
        return ignored
    return {path for path in ignored if not except_during[0] <= _changed_at(top / path) <= except_during[1]}


def record_beginning(store: Store, name: str, beginning: Beginning) -> None:
    note = store.note("beginnings", f"tree-{name}")
    store.write(note, json.dumps([beginning.tree, sorted(beginning.ignored)]).encode())


def forget_beginning(store: Store, name: str) -> None:
    store.note("beginnings", f"tree-{name}").unlink(missing_ok=True)


def _changed_at(path: Path) -> float:
    with suppress(OSError):
        return path.lstat().st_ctime
    return 0
