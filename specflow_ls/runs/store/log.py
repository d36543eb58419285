"""`run-logs/<id>.jsonl`: prompts, streamed text, tool calls and what agents print. A run's state never needs it.

An entry has `at` and `kind`. Within a turn it also has `node`, `session` and `purpose`.
"""

import io
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from specflow_ls.workspace.local_files import open_private
from specflow_ls.workspace.reading import MB, read_lines

Entry = dict[str, Any]

_LONGEST_PIECE = 32_000  # characters of text in one entry, so that no follower needs much memory
_LARGEST = 4096 * MB


def _open_to_append(path: Path) -> io.FileIO:
    return io.FileIO(path, "a+", opener=open_private)


class LogWriter:
    def __init__(self, path: Path, after_write: Callable[[], None] = lambda: None) -> None:
        self._after_write = after_write
        self._file = _open_to_append(path)
        self._torn = self._file.tell() > 0  # an earlier runner may have died inside a line

    def restore(self, path: Path) -> None:
        """Writes a deleted log anew, from the handle that is still open."""
        with self._file as deleted:
            self._file = _open_to_append(path)
            deleted.seek(0)
            shutil.copyfileobj(deleted, self._file)

    def close(self) -> None:
        self._file.close()

    def write(self, kind: str, /, **fields: Any) -> None:
        text = fields.get("text", "")
        if kind != "prompt" and len(text) > _LONGEST_PIECE:
            for start in range(0, len(text), _LONGEST_PIECE):
                self.write(kind, **fields | {"text": text[start : start + _LONGEST_PIECE]})
            return
        entry = json.dumps({"at": round(time.time(), 3), "kind": kind, **fields}, ensure_ascii=False)
        line = (b"\n" if self._torn else b"") + entry.encode("utf-8", "replace") + b"\n"
        self._torn = True
        with suppress(OSError):  # on a full disk, the turn matters more than its log
            self._torn = self._file.write(line) != len(line)
        self._after_write()


class LogReader:
    def __init__(self, path: Path, *, from_end: bool = False, offset: int = 0) -> None:
        self._path = path
        self.offset = path.stat().st_size if from_end and os.path.exists(path) else offset
        self._is_unreadable = False

    def read(self) -> Iterator[Entry]:
        """The entries added since the last call."""
        try:
            for line in read_lines(self._path, self.offset, _LARGEST):
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                try:
                    entry = json.loads(line) if line.startswith(b"{") else {}
                except (ValueError, RecursionError):
                    continue
                if "kind" in entry:
                    yield entry
        except FileNotFoundError:
            pass
        except OSError as error:
            if not self._is_unreadable:  # a follower hears of it once
                self._is_unreadable = True
                yield {"at": time.time(), "kind": "notice", "text": f"{self._path} cannot be read: {error.strerror}."}


def exchanges(path: Path, session: str, *, only: str | None = None) -> list[tuple[str, str]]:
    """The prompts and replies of a session's present conversation, without gates and handoffs. `only` is a purpose."""
    turns: list[tuple[str, list[str]]] = []
    for entry in conversation(path, session):
        if entry["kind"] == "begun":
            turns.clear()
        elif only not in (None, entry["purpose"]):
            continue
        elif entry["kind"] == "prompt":
            turns.append((entry["text"], []))
        elif entry["kind"] == "text" and turns:
            turns[-1][1].append(entry["text"])
        elif turns:
            take_back(turns[-1][1], entry)
    return [(prompt, "".join(reply)) for prompt, reply in turns]


def take_back(pieces: list[str], entry: Entry) -> None:
    """Drops a message that the agent begins again, if the entry says so, from the pieces of a reply."""
    if count := entry.get("takes_back"):
        pieces[:] = ["".join(pieces)[:-count]]


def conversation(path: Path, session: str) -> Iterator[Entry]:
    entries = LogReader(path).read()
    return (entry for entry in entries if entry.get("session") == session and entry.get("purpose") in ("step", "chat"))
