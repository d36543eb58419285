"""The paths that an agent may use: its own folders, and to read, whatever its prompts send it to."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from specflow_ls.agents.json_fields import field, items
from specflow_ls.agents.program import Program
from specflow_ls.workspace.skill_folders import holds_skill


class Reach:
    """Links are followed before a path is judged."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._skills: set[Path] = set()
        self._attached: set[Path] = set()
        self._reads: set[tuple[str, str]] = set()  # the open tool calls that only read, by session and id

    def let_read(self, skill_folders: Iterable[str], attached: Iterable[Path]) -> None:
        # A link to some other folder may have taken a skill's place since the run began.
        self._skills.update(filter(holds_skill, map(_real, skill_folders)))
        self._attached.update(map(_real, attached))

    @property
    def cwd(self) -> Path:
        return self._program.cwd

    @property
    def given(self) -> set[Path]:
        return self._skills | self._attached

    def path(self, name: str, *, to_write: bool, also: Iterable[Path] = ()) -> Path | None:
        """None if it is out of reach. `also` has more folders, as real paths."""
        path = _real(self._program.cwd / name)
        own = (*map(_real, (self._program.cwd, *self._program.additional_directories)), *also)
        folders = own if to_write else (*own, *self.given)
        return path if any(map(path.is_relative_to, folders)) else None

    def is_fixed(self, real: Path) -> bool:
        return (folder := self._program.fixed_folder) is not None and real.is_relative_to(_real(folder))

    def note_update(self, session: str, update: Any) -> None:
        """OpenCode's request for permission does not say that its call only reads, but the call's updates do."""
        key, kind = (session, str(field(update, "toolCallId"))), field(update, "kind")
        if field(update, "status") in ("completed", "failed"):
            self._reads.discard(key)
        elif kind or field(update, "sessionUpdate") == "tool_call":
            (self._reads.add if kind == "read" else self._reads.discard)(key)

    def allow_skill_read(self, params: Any) -> dict[str, Any] | None:
        """The answer to a request for permission, if it is only to read files of a skill that the agent was given."""
        call = field(params, "toolCall")
        key, kind = (str(field(params, "sessionId")), str(field(call, "toolCallId"))), field(call, "kind")
        only_reads = kind == "read" or (kind in (None, "other") and key in self._reads)
        paths = [Path(str(location.get("path"))) for location in items(call, "locations")]
        once = next((option for option in items(params, "options") if option.get("kind") == "allow_once"), None)
        if once and only_reads and paths and all(map(self._is_of_skill, paths)):
            return {"outcome": {"outcome": "selected", "optionId": once.get("optionId")}}
        return None

    def _is_of_skill(self, path: Path) -> bool:
        """Not a hidden file, such as the `.env` in which a skill's scripts find their keys."""
        if not _is_plain(path):
            return False
        real = _real(path)
        inside = (real.relative_to(folder).parts for folder in self._skills if real.is_relative_to(folder))
        return any(not any(part.startswith(".") for part in parts) for parts in inside)


def really_inside(names: Collection[str], folders: Collection[Path]) -> bool:
    """Whether there are paths, and each leads into one of these real folders."""
    paths = map(Path, names)
    return bool(names) and all(_is_plain(path) and any(map(_real(path).is_relative_to, folders)) for path in paths)


def _is_plain(path: Path) -> bool:
    """Otherwise the agent may take it to mean another file than we do."""
    return path.is_absolute() and ".." not in path.parts and "\0" not in str(path)


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
