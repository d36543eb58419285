"""Changes to a YAML text, said by path. `rewriting.rewrite` turns them into text edits."""

from dataclasses import dataclass

from specflow_ls.syntax.tree import KeyPath, Span


@dataclass(frozen=True)
class Verbatim:
    """A value that is written as it is spelt here, such as `1.50`, `null` or `{}`."""

    text: str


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
    """What is not there is no fault. The comments inside the entry and right above it stay, unless they are to go."""

    path: KeyPath
    with_comments: bool = False


@dataclass(frozen=True)
class Reorder:
    """Puts some keys of a map, with their comments, in this order. They take each other's places."""

    path: KeyPath
    keys: tuple[str, ...]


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


Change = Put | Append | Remove | Reorder | RenameKey | AddText | PutBlock | Move | Edit
