"""The history of `run.dir`: what the runner sees change there, and the folder as some of those changes leave it."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from specflow_ls.workspace.git.contents import LINK, placeholders
from specflow_ls.workspace.git.ignored import is_disposable_folder
from specflow_ls.workspace.git.store import Store
from specflow_ls.workspace.git.versions import Manifest, Version, versions_on_disk

Changes = Mapping[str, Version | None]

# A folder's path ends in a slash. One of dependencies or caches is not looked into.
_FOLDER, _UNSEEN = Version("040000", ""), Version("040000", "unseen")


def look(store: Store, folder: Path, known: Manifest) -> Manifest:
    found = dict(_walk(folder, ""))
    files = versions_on_disk(store, folder, (path for path, kind in found.items() if kind is None), known)
    return {path: kind for path, kind in found.items() if kind} | files


def _walk(top: Path, start: str) -> Iterator[tuple[str, Version | None]]:
    try:
        entries = list(os.scandir(top / start))
    except OSError:
        return
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield start + entry.name, None
        elif is_disposable_folder(Path(entry)):
            yield f"{start}{entry.name}/", _UNSEEN
        else:
            yield f"{start}{entry.name}/", _FOLDER
            yield from _walk(top, f"{start}{entry.name}/")


def put_changes(store: Store, changes: Changes) -> str:
    return store.put(json.dumps(changes, sort_keys=True).encode())


def after_changes(store: Store, blobs: Iterable[str]) -> Manifest:
    changes = {path: one for blob in blobs for path, one in json.loads(store.blob(blob)).items()}
    return {path: Version(*one) for path, one in changes.items() if one}


def write_folder(store: Store, files: Manifest, folder: Path, source: Path, unchanged: Manifest) -> None:
    """What the store lacks, and what is as in `unchanged`, is taken as `source` has it now, with a person's edits."""
    stand_ins = placeholders(store)
    for path, version in sorted(files.items()):
        old, new = source / path, folder / path
        if any(os.path.islink(one) or one.is_file() for one in (new, *new.parents) if one.is_relative_to(folder)):
            continue  # two nodes side by side have used one name
        new.parent.mkdir(parents=True, exist_ok=True)
        if version == _UNSEEN and old.is_dir():
            shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
        elif path.endswith("/"):
            new.mkdir(exist_ok=True)
        elif (version.oid in stand_ins or unchanged.get(path) == version) and old.is_file():
            shutil.copy2(old, new, follow_symlinks=False)
        elif version.mode == LINK:
            os.symlink(store.blob(version.oid), new)
        elif version.oid not in stand_ins:
            new.write_bytes(store.blob(version.oid))
            new.chmod(version.permissions or 0o600)
