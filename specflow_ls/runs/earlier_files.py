"""Gives a new run its own copies of an earlier run's log and `run.dir`, so that it is whole when that one is pruned."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from math import inf

from specflow_ls.engine import events as ev
from specflow_ls.engine.rewinding import Division
from specflow_ls.runs.observe import Run
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.runs.trees import trees_of
from specflow_ls.workspace.git.contents import LINK, placeholders
from specflow_ls.workspace.git.ignored import walk
from specflow_ls.workspace.git.versions import read_manifest
from specflow_ls.workspace.local_files import open_private


def copy_whole(earlier: RunFolder, folder: RunFolder) -> None:
    with suppress(FileNotFoundError):
        shutil.copy(earlier.log, folder.log)
    with suppress(FileNotFoundError):
        shutil.copytree(earlier.rehearsal_sessions, folder.rehearsal_sessions)
    with suppress(FileNotFoundError):
        shutil.copytree(earlier.artifacts, folder.artifacts, symlinks=True, dirs_exist_ok=True)


def copy_as_before(run: Run, folder: RunFolder, division: Division, *, with_beside: bool) -> None:
    """A new conversation is told what the log holds, so that must have no word of what is taken back."""
    spans = _spans(division.kept if with_beside else division.before, inf if with_beside else division.at)

    def stands(entry: Entry) -> bool:
        if (node := entry.get("node")) is None:
            return bool(entry["at"] < division.at)
        return any(start <= entry["at"] <= end for start, end in spans[node])

    _append(folder, filter(stands, LogReader(run.folder.log).read()))
    first = next((one for one in division.dropped if isinstance(one, ev.TreeBefore | ev.ScratchSet)), None)
    if first is None:
        return _copy_files(run.folder, folder, walk(run.folder.artifacts))
    _write_run_dir(run, folder, first)
    # Only their times tell which files the nodes beside it have written since.
    until = max((one.at for one in division.beside if isinstance(one, ev.NodeFinished)), default=0) * with_beside
    return _copy_files(run.folder, folder, _written(run.folder, first.at, until))


def add_attempt(attempt: Run, folder: RunFolder) -> None:
    since = attempt.header.created_at
    _append(folder, (entry for entry in LogReader(attempt.folder.log).read() if entry["at"] >= since))
    _copy_files(attempt.folder, folder, _written(attempt.folder, since, inf))


def _spans(events: list[ev.Event], open_until: float) -> defaultdict[str, list[tuple[float, float]]]:
    """Of each node's activations."""
    spans = defaultdict[str, list[tuple[float, float]]](list)
    for event in events:
        if isinstance(event, ev.NodeStarted):
            spans[event.node].append((event.at, open_until))
        elif isinstance(event, ev.NodeFinished) and spans[event.node]:
            spans[event.node][-1] = (spans[event.node][-1][0], event.at)
    return spans


def _append(folder: RunFolder, entries: Iterable[Entry]) -> None:
    with open(folder.log, "ab", opener=open_private) as log:
        log.writelines(json.dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n" for entry in entries)


def _write_run_dir(run: Run, folder: RunFolder, seen: ev.TreeBefore | ev.ScratchSet) -> None:
    """What is too large for a snapshot is taken as it is now."""
    store = trees_of(run).store
    files, stand_ins = read_manifest(store, seen.run_dir), placeholders(store)
    _copy_files(run.folder, folder, (path for path, one in files.items() if one.oid in stand_ins))
    for path, version in ((path, one) for path, one in files.items() if one.oid not in stand_ins):
        (file := folder.artifacts / path).parent.mkdir(parents=True, exist_ok=True)
        if version.mode == LINK:
            os.symlink(store.blob(version.oid), file)
        else:
            file.write_bytes(store.blob(version.oid))
            file.chmod(version.permissions or 0o600)
            os.utime(file, (seen.at, seen.at))


def _written(folder: RunFolder, since: float, until: float) -> list[str]:
    return [path for path in walk(folder.artifacts) if since <= os.lstat(folder.artifacts / path).st_mtime <= until]


def _copy_files(source: RunFolder, folder: RunFolder, paths: Iterable[str]) -> None:
    for path in paths:
        old, new = source.artifacts / path, folder.artifacts / path
        new.parent.mkdir(parents=True, exist_ok=True)
        if path.endswith("/"):
            shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True)
        elif os.path.lexists(old):
            new.unlink(missing_ok=True)
            shutil.copy2(old, new, follow_symlinks=False)
