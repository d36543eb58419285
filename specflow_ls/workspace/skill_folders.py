"""Finds the SKILL.md files in a folder of skills, also in folders that group them, and names each."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

_DEEPEST = 6
_MOST_FOLDERS = 2000  # below the first level. A clone may have a link to the root of the disk


def has_skill_name(path: Path | os.DirEntry[str]) -> bool:
    """As a file system that ignores case would find it."""
    return path.name.lower() == "skill.md"


def holds_skill(folder: Path) -> bool:
    return any(map(has_skill_name, _entries(folder)))


def skill_files(top: Path) -> dict[str, list[Path]]:
    """By name. One that several share is that of the skill at the top, if any, and the others become `group:name`."""
    files = _search(top)[0]
    count = Counter(path.parent.name for path in files)
    named: dict[str, list[Path]] = {}
    for path in files:
        name = path.parent.name if count[path.parent.name] == 1 else ":".join(path.parent.relative_to(top).parts)
        named.setdefault(name, []).append(path)
    shared = [path for path in files if path.parent.name not in named]
    for path in shared:
        named.setdefault(path.parent.name, []).append(path)
    return named


def searched_paths(top: Path) -> list[Path]:
    """A skill cannot come, change or go unless one of them changes."""
    files, folders = _search(top)
    return [top, *folders, *files]


def _search(top: Path) -> tuple[list[Path], list[Path]]:
    """The files, shallow ones first, and the folders searched. What is in a skill's folder is that skill's own."""
    found, folders, seen, left = [], [], set[tuple[str, str]](), _MOST_FOLDERS
    level = _subfolders(_entries(top))
    for _ in range(_DEEPEST):
        below: list[Path] = []
        for folder in level:
            if (identity := (os.path.realpath(folder), folder.name)) in seen:
                continue  # a link has led here before
            seen.add(identity)
            folders.append(folder)
            entries = _entries(folder)
            if file := next(filter(has_skill_name, entries), None):  # the one in capitals sorts first
                found.append(folder / file.name)
            else:
                below += _subfolders(entries)
        level = below[:left]
        left -= len(level)
    return found, folders


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)
    return []


def _subfolders(entries: list[os.DirEntry[str]]) -> list[Path]:
    visible = (entry for entry in entries if not entry.name.startswith(".") and entry.name != "node_modules")
    return [Path(entry) for entry in visible if os.path.isdir(entry)]
