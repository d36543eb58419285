"""Gives a new run its own copies of an earlier run's log and `run.dir`, so that it is whole when that one is pruned."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from math import inf

from specflow_ls.engine import events as ev
from specflow_ls.engine.rewinding import Division
from specflow_ls.runs.observe import Run
from specflow_ls.runs.run_dir import after_changes, write_folder
from specflow_ls.runs.store.folder import RunFolder
from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.runs.trees import trees_of
from specflow_ls.workspace.local_files import open_private


def copy_whole(earlier: RunFolder, folder: RunFolder) -> None:
    with suppress(FileNotFoundError):
        shutil.copy(earlier.log, folder.log)
    with suppress(FileNotFoundError):
        shutil.copytree(earlier.rehearsal_sessions, folder.rehearsal_sessions)
    with suppress(FileNotFoundError):
        shutil.copytree(earlier.artifacts, folder.artifacts, symlinks=True, dirs_exist_ok=True)


def copy_log(run: Run, folder: RunFolder, division: Division, *, with_beside: bool) -> None:
    """A new conversation is told what the log holds, so that must have no word of what is taken back."""
    spans = _spans(division.kept if with_beside else division.before, inf if with_beside else division.at)

    def stands(entry: Entry) -> bool:
        if (node := entry.get("node")) is None:
            return bool(entry["at"] < division.at)
        return any(start <= entry["at"] <= end for start, end in spans[node])

    _append(folder, filter(stands, LogReader(run.folder.log).read()))


def copy_run_dir(source: Run, folder: RunFolder, changes: list[str], *, with_persons_edits: bool) -> None:
    """As these changes leave it."""
    store = trees_of(source).store
    last = after_changes(store, source.record.evidence.run_dir if with_persons_edits else ())
    write_folder(store, after_changes(store, changes), folder.artifacts, source.folder.artifacts, last)


def add_attempts_log(attempt: Run, folder: RunFolder) -> None:
    _append(
        folder, (entry for entry in LogReader(attempt.folder.log).read() if entry["at"] >= attempt.header.created_at)
    )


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
