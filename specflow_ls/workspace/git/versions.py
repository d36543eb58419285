"""The real bytes and permissions that a snapshot's files had. Git's view has them filtered, and knows one mode bit.

Copying every file would cost too much. So a *manifest* has those that git could not give back: the uncommitted ones,
and those behind a filter. Any other is as git checks it out, with the line ends that its size in the index shows.
"""

import json
import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from specflow_ls.workspace.git.command import fields, git, said
from specflow_ls.workspace.git.contents import LINK, Disk, placeholders, real_files
from specflow_ls.workspace.git.repository import GITLINK, Repository
from specflow_ls.workspace.git.store import Entry, Files, Store

_INDEXED = re.compile(r"\d{6} ([0-9a-f]+) 0\t([^\0]*)\0[^\0]*?size: (\d+)")
_MOST_NAMED = 100  # on one command line


class Version(NamedTuple):
    mode: str
    oid: str
    permissions: int | None = None

    @property
    def entry(self) -> Entry:
        return Entry(self.mode, self.oid)


Manifest = dict[str, Version]  # by path from the top


def versions_on_disk(store: Store, top: Path, paths: Iterable[str], stored: Manifest) -> Manifest:
    """Their bytes are put into the store, but a large file has a placeholder."""
    files, disk = real_files(store, top, paths, {path: one.entry for path, one in stored.items()}), Disk(top)
    return {path: Version(*entry, _permissions(disk, path)) for path, entry in sorted(files.items())}


def _permissions(disk: Disk, path: str) -> int | None:
    with suppress(PermissionError):
        if (status := disk.status(path)) and stat.S_ISREG(status.st_mode) and os.name == "posix":
            return stat.S_IMODE(status.st_mode)
    return None


def put_manifest(store: Store, manifest: Manifest) -> str | None:
    return store.put(json.dumps(manifest).encode()) if manifest else None


def read_manifest(store: Store, oid: str | None) -> Manifest:
    return {path: Version(*one) for path, one in json.loads(store.blob(oid)).items()} if oid else {}


def behind_filters(repository: Repository) -> list[str]:
    """A filter may drop a part of a file, as nbstripout does. Git LFS does not."""
    return fields(git(repository.top, "ls-files", "-z", "--", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)"))


def first_index(store: Store) -> Path:
    """Of the main tree's first snapshot."""
    return store.path / "first-index"


def checked_out(main: Repository, store: Store, path: str, entry: Entry) -> Entry:
    if entry.mode in (GITLINK, LINK) or entry.oid in placeholders(store):
        return entry
    content = store.attach(main).git("cat-file", "--filters", f"--path={path}", entry.oid).stdout
    return Entry(entry.mode, store.put(content))


def unconverted(main: Repository, store: Store, wanted: Collection[tuple[str, Entry]]) -> dict[tuple[str, Entry], str]:
    """The blob with the real bytes, for entries of a view that no manifest has."""
    if not wanted:
        return {}
    on_disk, found = _sizes_on_disk(store, {path for path, _ in wanted}), {}
    asked = "".join(f"{entry.oid}\n" for _, entry in wanted).encode()
    sizes = said(store.git("cat-file", "--batch-check=%(objectsize)", input=asked)).split("\n")
    for (path, entry), size in zip(wanted, sizes, strict=True):
        if entry.mode in (LINK, GITLINK) or (real_size := on_disk.get((path, entry.oid))) == size:
            found[path, entry] = entry.oid
            continue
        found[path, entry] = oid = checked_out(main, store, path, entry).oid
        if real_size and str(len(content := store.blob(oid))) != real_size:
            with_crlf = re.sub(rb"\r?\n", b"\r\n", content)
            found[path, entry] = store.put(with_crlf) if str(len(with_crlf)) == real_size else oid
    return found


def resized(store: Store, view: str, sizes: Mapping[str, int]) -> Files:
    """The view's entries for the files that had another size at the first snapshot, and yet the same blob."""
    first = _sizes_on_disk(store, sizes) if sizes else {}
    other = {(path, oid) for (path, oid), size in first.items() if path in sizes and int(size) not in (0, sizes[path])}
    seen = store.files(view) if other else {}
    return {path: seen[path] for path, oid in other if path in seen and seen[path].oid == oid}


def _sizes_on_disk(store: Store, paths: Collection[str]) -> dict[tuple[str, str], str]:
    """By path and blob."""
    if not first_index(store).exists():
        return {}
    asked = (
        "--literal-pathspecs",
        "ls-files",
        "--stage",
        "--debug",
        "-z",
        "--",
        *(paths if len(paths) <= _MOST_NAMED else ()),
    )
    listing = os.fsdecode(store.git(*asked, env={"GIT_INDEX_FILE": str(first_index(store))}).stdout)
    return {(path, oid): size for oid, path, size in _INDEXED.findall(listing)}
