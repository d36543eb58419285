"""The part of a log that a page shows, a portion at a time."""

from pathlib import Path
from typing import Annotated, Literal, TypedDict

from pydantic import Field

from specflow_ls.runs.store.log import Entry, LogReader
from specflow_ls.service.arguments import OfRun

_PORTION_BYTES = 1_000_000
_SHOWN = ("prompt", "text", "thought", "tool", "plan", "notice")


class LogPart(OfRun):
    """The turns of a node between two times, or else the conversation of a session."""

    node: str | None = None
    session: str | None = None
    since: float = 0
    until: float | None = None
    offset: int = Field(0, ge=0)


class LogEntry(TypedDict):
    """Of these keys, an entry has those that its kind needs."""

    kind: str
    purpose: str
    text: str
    id: str
    title: str
    status: str
    detail: str
    unfinished: bool  # of a notice: the turn before it has no result
    entries: list[dict[Literal["content", "status"], str]]


class LogPortion(TypedDict):
    """`offset` is where to go on from, and `more` whether that is worth doing at once."""

    entries: list[Annotated[Entry, LogEntry]]
    offset: int
    more: bool


def read_log(log: Path, part: LogPart) -> LogPortion:
    reader, entries = LogReader(log, offset=part.offset), list[Entry]()
    offset = first = part.offset
    for entry in reader.read():
        if part.until is not None and entry["at"] > part.until:
            break
        if entry["kind"] in _SHOWN and entry["at"] >= part.since and _belongs(entry, part):
            first = first if entries else offset
            entries.append(entry)
        offset = reader.offset
        if entries and offset - first > _PORTION_BYTES:
            return {"entries": entries, "offset": offset, "more": True}
    return {"entries": entries, "offset": offset, "more": False}


def _belongs(entry: Entry, part: LogPart) -> bool:
    if part.node is not None:
        return entry.get("node") == part.node
    return entry.get("session") == part.session and entry.get("purpose") in ("step", "chat")
