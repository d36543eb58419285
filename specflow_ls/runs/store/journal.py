"""`journal.jsonl`: a header, then one numbered event a line.

It has one writer, who holds the run's lock and only appends. An event is synced before anything acts on it, so each
whole line is a fact, and any prefix of them is a checkpoint. A torn last line was never acted on, and is ignored.
Damage anywhere else is reported, and never repaired.
"""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter, ValidationError

from specflow_ls.engine.events import Event, Header
from specflow_ls.refusal import Refusal
from specflow_ls.runs.store.upgrade import upgraded_event, upgraded_header
from specflow_ls.system.files import sync_folder
from specflow_ls.workspace.local_files import write_private
from specflow_ls.workspace.reading import MB, read_lines

FORMAT = 2
_LARGEST = 1024 * MB
_PIECE = MB  # characters
_BEGINNING = re.compile(rb'\{"n":\d+,"at":[\d.]+,"type":"([a-z-]+)"')
_KINDS: dict[bytes, type[Event]] = {
    kind.model_fields["type"].default.encode(): kind for kind in get_args(get_args(Event)[0])
}


class JournalError(Refusal):
    """The journal is damaged or too new. The file is never changed."""

    code = "damaged"


@cache
def _any_event() -> Callable[[bytes], Event]:
    return TypeAdapter(Event).validator.validate_json


def _event_in(line: bytes) -> Event:
    """A journal has few kinds of event, and building the reader for all of them takes longer than most folds."""
    if (named := _BEGINNING.match(line)) and (kind := _KINDS.get(named[1])):
        with suppress(ValidationError):
            return kind.model_validate_json(line)
    return _any_event()(line)


class JournalReader:
    """Reads what has been added since the last call. A torn last line is not an event yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0
        try:
            line = next(read_lines(path, 0, _LARGEST), b"")
        except OSError as error:
            raise self._unreadable(error) from error
        self._is_format_1 = (header := self._header(line)).format == 1
        self.header = upgraded_header(header) if self._is_format_1 else header
        self.offset = len(line)

    def read(self) -> Iterator[Event]:
        for line in (lines := self._lines()):
            if not line.endswith(b"\n"):
                return
            try:
                event = _event_in(line[:-1])
            except ValidationError as invalid:
                fault = invalid.errors()[0]["type"]
                is_torn = b"\0" in line or "EOF while parsing" in invalid.errors()[0]["msg"]
                if is_torn and next(lines, None) is None:
                    return
                unknown = "it holds an event that this release does not know"
                raise self.damage(unknown if fault == "union_tag_invalid" else "it is not a whole event") from None
            if event.n != self.count + 1:
                raise self.damage(f"it holds event {event.n} where {self.count + 1} belongs")
            yield upgraded_event(event, self.header) if self._is_format_1 else event
            self.count += 1
            self.offset += len(line)

    def _lines(self) -> Iterator[bytes]:
        try:
            yield from read_lines(self.path, self.offset, _LARGEST)
        except OSError as error:
            raise self._unreadable(error) from error

    def damage(self, fault: str) -> JournalError:
        line = self.count + 2
        return JournalError(
            f"The journal {self.path} is damaged at line {line}: {fault}. It was left as it is. "
            f"To go on from the last sound event, keep a copy and delete line {line} and all after it."
        )

    def _header(self, line: bytes) -> Header:
        with suppress(ValidationError):
            header = Header.model_validate_json(line)
            if header.format <= FORMAT and line.endswith(b"\n"):
                return header
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            if (version := json.loads(line)["format"]) > FORMAT:
                raise JournalError(
                    f"The journal {self.path} has the newer format {version}, and this release reads up to "
                    f"{FORMAT}. Upgrade Specflow LS to open it."
                )
        raise JournalError(f"The journal {self.path} is damaged at line 1: it has no header. It was left as it is.")

    def _unreadable(self, error: OSError) -> JournalError:
        return JournalError(f"The journal {self.path} cannot be read: {error.strerror}.")


def journal_bytes(header: Header, events: Iterable[Event] = ()) -> bytes:
    """The beginning of a journal."""
    lines = (_line(event.model_copy(update={"n": number})) for number, event in enumerate(events, 1))
    return _json(header.model_dump()) + b"\n" + b"".join(lines)


def create_journal(path: Path, beginning: bytes) -> None:
    write_private(path, beginning)
    sync_folder(path.parent.parent)


def _line(event: Event) -> bytes:
    return _json(event.model_dump(exclude_none=True)) + b"\n"


def _json(value: object) -> bytes:
    """A message may quote a path that is no UTF-8, which must not cost the event."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _parts(event: Event) -> Iterator[bytes | str]:
    """Of its line. A long text stays as it is, for `_pieces`, since a reply's JSON would be two more copies of it."""
    if not any(map(_is_long, vars(event).values())):
        yield _line(event)
        return
    for place, (key, value) in enumerate(event.model_dump(exclude_none=True).items()):
        yield (b"," if place else b"{") + _json(key) + b":"
        yield value if _is_long(value) else _json(value)
    yield b"}\n"


def _is_long(value: object) -> bool:
    return isinstance(value, str) and len(value) > _PIECE


def _pieces(parts: list[bytes | str]) -> Iterator[bytes]:
    """Short lines go together, in one write."""
    held: list[bytes] = []
    for part in parts:
        if isinstance(part, bytes):
            held.append(part)
            continue
        yield b"".join([*held, b'"'])
        yield from (_json(part[start : start + _PIECE])[1:-1] for start in range(0, len(part), _PIECE))
        held = [b'"']
    yield b"".join(held)


class JournalWriter:
    """Takes over from a reader that has read to the end."""

    def __init__(self, reader: JournalReader) -> None:
        self._file = reader.path.open("r+b", buffering=0)
        self._count = reader.count
        self._written = reader.offset
        self._pending: list[bytes | str] = []
        self._file.truncate(self._written)  # a torn last line

    def restore(self, path: Path) -> None:
        """Writes a deleted journal anew, from the handle that is still open."""
        self._file.seek(0)
        write_private(path, self._file.readall()[: self._written])
        self._file.close()
        self._file = path.open("r+b", buffering=0)

    def close(self) -> None:
        self._file.close()

    def add(self, event: Event) -> Event:
        self._count += 1
        event = event.model_copy(update={"n": self._count, "at": round(time.time(), 3)})
        self._pending += [*_parts(event)]
        return event

    def commit(self) -> None:
        """After an OSError the events are still pending, and the next commit writes them again in place."""
        if not self._pending:
            return
        self._file.seek(self._written)
        for piece in _pieces(self._pending):
            sent = 0
            while sent < len(piece):
                sent += self._file.write(piece[sent:])
        os.fsync(self._file.fileno())
        self._written = self._file.tell()
        self._pending.clear()
