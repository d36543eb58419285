"""Changes to a YAML text, said by path. `rewriting.rewrite` turns them into text edits."""

from dataclasses import dataclass

from specflow_ls.syntax.tree import KeyPath, Span


@dataclass(frozen=True)
class Put:
    """Sets a value, and makes the maps on the way to it. A new key goes last, or next to a named sibling."""

    path: KeyPath
    value: object
    after: str | None = None
    before: str | None = None


@dataclass(frozen=True)
class Append:
    """Adds an item to a list, last or after the one at an index. -1 puts it first."""

    path: KeyPath
    value: object
    after: int | None = None


@dataclass(frozen=True)
class Remove:
    """Comments inside the entry stay. What is not there is no fault."""

    path: KeyPath


@dataclass(frozen=True)
class RenameKey:
    path: KeyPath
    name: str


@dataclass(frozen=True)
class AddText:
    """Adds words to the end of a text."""

    path: KeyPath
    text: str


@dataclass(frozen=True)
class PutBlock:
    """Sets a text of several lines as a `|` block, where the text and its place allow one."""

    path: KeyPath
    text: str


@dataclass(frozen=True)
class Move:
    """Takes an entry, with its comments, from one top-level section to another, which may be new."""

    path: tuple[str, str]
    section: str
    before: str | None = None


@dataclass(frozen=True)
class Edit:
    span: Span
    text: str


Change = Put | Append | Remove | RenameKey | AddText | PutBlock | Move | Edit
