"""The pieces of what a person is asked about, kept apart so that each can be shown as what it is."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

PartKind = Literal["text", "command", "diff"]


class Part(BaseModel):
    """A diff's `title` is its file, and its `text` has the hunks."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: PartKind
    title: str = ""
    text: str


def as_detail(parts: Iterable[Part]) -> str:
    """One text, for a program that reads a status."""
    return "\n".join(_heading(part) + part.text for part in parts)


def _heading(part: Part) -> str:
    if part.kind == "diff":
        return f"--- {part.title}\n+++ {part.title}\n"
    return f"{part.title}:\n" if part.title else ""
